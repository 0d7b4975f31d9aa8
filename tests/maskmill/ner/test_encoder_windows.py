"""What the encoder sees of a document."""

import numpy as np
import pytest
from maskmill.ner.encoder_windows import to_windows
from maskmill.ner.units import to_units

from maskmill.annotations.passage import Passage
from tests.maskmill.ner.small_tokenizers import TOKENIZERS


def units_of(documents):
    return to_units([list(map(Passage, texts)) for texts in documents], TOKENIZERS["cased"], "words")


@pytest.mark.parametrize("seed", range(20))
def test_windows_tag_each_unit_once_at_its_first_token(seed):
    rng = np.random.default_rng(seed)

    def sentence():
        return " ".join("x" * size for size in rng.choice([1, 1, 2, 3, 40], rng.integers(0, 30)))

    units, max_length = units_of([[sentence() for _ in range(3)] for _ in range(3)]), rng.integers(8, 90)
    windows = to_windows(units, max_length, seed % 3)
    assert [unit for w in windows for unit in range(w.first_unit, w.end_unit)] == [*range(len(units.starts))]
    for start, end, first_unit, end_unit in windows:
        assert start <= units.firsts[first_unit] <= units.firsts[end_unit - 1] < end <= start + max_length - 2


@pytest.mark.parametrize(
    ("context", "max_length", "seen"),
    [
        (0, 99, "aaa bb ccc d ee"),
        (1, 99, "aaabb aaabbccc bbcccd cccd ee"),
        (5, 99, "aaabbcccd aaabbcccd aaabbcccd aaabbcccd ee"),
        (5, 8, "aaabbc aabbcc bbcccd bbcccd ee"),
    ],
)
def test_context_is_as_many_neighbours_in_the_document_as_fit(context, max_length, seen):
    units = units_of([["aaa", "bb", "", "ccc", "d"], [], ["ee"]])
    letters = "".join(TOKENIZERS["cased"].pieces[token][-1] for token in units.ids)
    assert [letters[w.start : w.end] for w in to_windows(units, max_length, context)] == seen.split()
