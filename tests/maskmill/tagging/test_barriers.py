"""Entities cross the edge of a cell or the end of a line only if their type may."""

import numpy as np
import pytest

from maskmill.annotations.tags import iob2_labels
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.span_decoding import SCORES_PER_TYPE
from maskmill.tagging.viterbi import CrfScores
from tests.maskmill.words.small_tokenizers import TOKENIZERS

CRF = CrfScores(np.zeros((5, 5)), np.zeros(5), np.zeros(5))


def found(text, word_scores, crf=None, **settings):
    """Returns the entities of a tagger that gives every word these scores."""
    settings = TaggerSettings(iob2_labels("AB"), 32, "words", **{"rules_version": 2} | settings)
    tagger = Predictor(
        TOKENIZERS["cased"],
        settings,
        lambda text, *_: np.tile(np.float32(word_scores), (text.word_count, 1)),
        crf,
    )
    return [entity.text for entity in tagger.annotate([text])[0]]


@pytest.mark.parametrize("crf", [CRF, None], ids=["crf", "softmax"])
@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Ann Wu\tBo Li", "cell"),
        ("Ann Wu     Bo Li", "cell"),
        ("| Ann Wu | Bo Li |", "cell"),
        ("Ann Wu\rBo Li", "line"),
        ("Ann Wu\n\nBo Li", "paragraph"),
    ],
)
def test_a_tagger_that_would_join_everything_joins_only_what_its_type_may(text, kind, crf):
    inside_a = [0, 5, 9, 0, 0]
    assert found(text, inside_a, crf) == ["Ann Wu", "Bo Li"]
    assert found(text, inside_a, crf, crossings={kind: ("B",)}) == ["Ann Wu", "Bo Li"]
    assert found(text, inside_a, crf, crossings={kind: ("A",)}) == [text.strip("| ")]


def test_a_released_tagger_sees_no_cells():
    assert found("Ann\tBo", [0, 5, 9, 0, 0], CRF, rules_version=1) == ["Ann\tBo"]


@pytest.mark.parametrize(("types", "expected"), [((), ["x", "y"]), (("A",), ["x\ty", "x", "y"])])
def test_the_span_head_obeys_them_too(types, expected):
    scores = np.zeros(2 * SCORES_PER_TYPE)
    scores[SCORES_PER_TYPE - 2] = 9  # Each word inside a span of A adds this.
    assert found("x\ty", scores, longest_span=4, crossings={"cell": types}) == expected


def test_the_span_threshold_is_the_taggers_own():
    scores = np.zeros(2 * SCORES_PER_TYPE)
    scores[SCORES_PER_TYPE - 2] = 5  # A probability of a half.
    assert found("x", scores, longest_span=1, span_threshold=0.4) == ["x"]
    assert found("x", scores, longest_span=1, span_threshold=0.6) == []


@pytest.mark.parametrize("text", ["Seen today.\nName", "Seen today. Name"])
def test_a_stop_makes_no_entity_of_an_inside_score_that_the_crf_never_had_to_train(text):
    assert found(text, [6, -30, 7, -30, -30], CRF, crossings={"stop": ("B",)}) == []
