"""The sample of --max-words."""

import random

import pytest

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document
from maskmill.corpus.sample import Sample, count_words
from tests import toy

TEXTS = toy.documents(80, lengths=(0, 30)) + toy.documents(20, lengths=(0, 30))


def sampled(texts, max_words):
    documents = [Document(str(number), text) for number, text in enumerate(texts)]
    sample = Sample.choose(documents, max_words)
    return sorted(document.text for document in documents if document in sample)


def test_a_sample_fills_its_budget_contains_the_smaller_ones_and_ignores_the_order():
    smaller = []
    for max_words in range(100, 1400, 37):
        texts = sampled(TEXTS, max_words)
        assert max_words - 60 < len(" ".join(texts).split()) <= max_words
        assert set(smaller) <= set(texts)
        assert sampled(random.Random(max_words).sample(TEXTS, len(TEXTS)), max_words) == texts
        smaller = texts
    assert sampled(TEXTS, 10_000) == sampled(TEXTS, None) == sorted(TEXTS)


def test_a_budget_that_no_document_fits_is_refused():
    with pytest.raises(InputError, match="--max-words 2 is too few"):
        sampled(["one two three"], 2)


def test_text_without_spaces_is_not_one_word():
    assert count_words("東京 is 大きい") == 6
