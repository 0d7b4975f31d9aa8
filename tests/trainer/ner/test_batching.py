"""From a tagged file to examples, and on to packed batches."""

import math

import numpy as np
import pytest
from maskmill.ner.units import Units

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span, iob2_labels
from maskmill.ner.predictor import TaggerSettings
from maskmill.tokenizer.files import load_tokenizer
from tests import toy
from tests.maskmill.ner.small_tokenizers import TOKENIZERS
from trainer.ner.batching import Batching
from trainer.ner.examples import Examples, choose_units, make_examples
from trainer.training.options import TrainingOptions

LABELS = iob2_labels(["X"])


def file_of(text, *mentions):
    spans = [Span("X", text.index(mention), text.index(mention) + len(mention)) for mention in mentions]
    return AnnotatedFile("file", "made up", [[Passage(text, spans)]], {})


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (file_of("a b c d e f g h i j", "e f g"), ["OOOO", "BIIOOO"]),
        (file_of("a b c d e f g h", "a b c d e f g h"), ["BIIIII", "BI"]),
        (file_of("the! A b\n\nthe! C", "the! A"), ["BIIO", "OO", "O"]),
    ],
)
def test_long_documents_are_cut_between_entities(data, expected):
    examples = make_examples(data, TOKENIZERS["cased"], TaggerSettings(LABELS, 8, "words"))
    found = [
        "".join(LABELS[tag][0] for tag in examples.tags[first:end]) for *_, first, end in examples.windows
    ]
    assert found == expected


def test_words_are_divided_only_where_the_entities_call_for_it():
    assert choose_units(file_of("서울에서 the", "the"), TOKENIZERS["cased"]) == "words"
    assert choose_units(file_of("서울에서 the", "서울"), TOKENIZERS["cased"]) == "tokens"


@pytest.fixture
def batching(vocab):
    """Each of 1,001 sentences repeats a token of its own, which is also its tag."""
    lengths = np.random.default_rng(0).integers(1, 60, 1001)
    edges, ids = np.append(0, np.cumsum(lengths)), np.repeat(5 + np.arange(1001), lengths)
    units = Units(ids, np.arange(len(ids) + 1), *[None] * 5)
    examples = Examples(units, ids, np.stack([edges[:-1], edges[1:]] * 2, 1), "mean")
    special = load_tokenizer(str(vocab)).special
    return lambda parts, rate=0: Batching(examples, special, 3, TrainingOptions(16), parts, rate)


def parts_of(batching, start, parts):
    for batch in batching.arrays(start, 0, 16):
        for number in range(parts):
            flat = {name: rows.reshape(parts, -1)[number] for name, rows in batch.items()}
            yield {
                name: flat[name][: math.prod(shape)].reshape(shape) for name, shape in batching.shapes.items()
            }


@pytest.mark.parametrize("parts", [1, 4])
def test_batches_hold_each_sentence_once_an_epoch_and_little_padding(batching, parts):
    found = list(parts_of(batching(parts), batching(parts).steps_in_epoch, parts))
    seen = np.concatenate([part["tags"][part["tags"][:, 0] > 0, 0] for part in found]).reshape(2, -1)
    assert all(sorted(epoch) == list(range(5, 1006)) for epoch in seen) and (seen[0] != seen[1]).any()
    assert np.mean([part["documents"] > 0 for part in found]) > 0.8
    for part in found:
        real, read = part["tags"] > 0, part["cells"] < part["tags"].size
        assert part["cells"][read].tolist() == np.flatnonzero(real).tolist()
        assert (part["ids"].ravel()[part["at"][read]] == part["tags"][real]).all()
        for number, tags in enumerate(part["tags"][real[:, 0]], 1):
            assert part["ids"][part["documents"] == number].tolist() == [toy.CLS, *tags[tags > 0], toy.SEP]


def test_a_step_has_the_same_sentences_and_masks_however_it_is_shared_out_or_resumed(batching):
    whole = list(batching(1, 0.2).arrays(0, 0, 16))[70]["ids"]
    hosts = np.concatenate([next(batching(4, 0.2).arrays(70, first, 8))["ids"] for first in (0, 8)])
    assert sorted(whole[whole > 0]) == sorted(hosts[hosts > 0])
    assert 0.1 < np.mean(whole[whole >= toy.MASK] == toy.MASK) < 0.3
