"""Word features."""

import pytest

from maskmill.annotations.passage import Passage
from maskmill.tagging.features import SPELLING_FEATURES, word_features
from maskmill.tagging.settings import TaggerSettings
from maskmill.text.sentences import SentenceRules
from maskmill.words.tokenization import tokenize
from tests.maskmill.words.small_tokenizers import TOKENIZERS


def features(text, **crossings):
    tokenized = tokenize([[Passage(text)]], TOKENIZERS["uncased"], "words", SentenceRules(2, crossings))
    settings = TaggerSettings(["O"], 16, features=(*SPELLING_FEATURES, "gap_ids"), crossings=crossings)
    return {name: ids.tolist() for name, ids in word_features(tokenized, settings, None).items()}


def test_the_ids_that_stored_taggers_depend_on():
    found = features("the NATO Velm mRNA 42 B12 , interferons")
    assert found["case_ids"] == [1, 2, 3, 4, 0, 2, 0, 1]
    assert found["shape_ids"] == [10, 11, 11, 11, 16, 24, 1, 14]


@pytest.mark.parametrize("text", ["ann met bo", "ANN MET BO", "東京 서울"])
def test_case_says_nothing_where_all_words_have_the_same(text):
    assert not any(features(text)["case_ids"])


def test_gaps_tell_only_the_breaks_that_training_had():
    text = "a b-c\td\ne"
    assert features(text)["gap_ids"] == [0, 0, 1, 1, 1, 0, 0]
    assert features(text, cell=(), line=("X",))["gap_ids"] == [0, 0, 1, 1, 2, 0, 3]
