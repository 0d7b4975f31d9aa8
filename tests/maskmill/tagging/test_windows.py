"""What the encoder sees of a document."""

import numpy as np
import pytest

from maskmill.annotations.passage import Passage
from maskmill.tagging.windows import make_windows
from maskmill.words.tokenization import tokenize
from tests.maskmill.words.small_tokenizers import TOKENIZERS


def tokenize_texts(documents):
    return tokenize([list(map(Passage, texts)) for texts in documents], TOKENIZERS["cased"], "words")


@pytest.mark.parametrize("seed", range(20))
def test_windows_tag_each_unit_once_at_its_first_token(seed):
    rng = np.random.default_rng(seed)

    def sentence():
        return " ".join("x" * size for size in rng.choice([1, 1, 2, 3, 40], rng.integers(0, 30)))

    tokenized = tokenize_texts([[sentence() for _ in range(3)] for _ in range(3)])
    max_length = rng.integers(8, 90)
    windows = np.transpose(make_windows(tokenized, max_length, seed % 3))
    assert [word for *_, first, end in windows for word in range(first, end)] == [
        *range(tokenized.word_count)
    ]
    first_token = tokenized.first_token
    for start, end, first_word, end_word in windows:
        assert start <= first_token[first_word] <= first_token[end_word - 1] < end <= start + max_length - 2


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
    tokenized = tokenize_texts([["aaa", "bb", "", "ccc", "d"], [], ["ee"]])
    letters = "".join(TOKENIZERS["cased"].pieces[token][-1] for token in tokenized.token_ids)
    windows = np.transpose(make_windows(tokenized, max_length, context))
    assert [letters[start:end] for start, end, *_ in windows] == seen.split()
