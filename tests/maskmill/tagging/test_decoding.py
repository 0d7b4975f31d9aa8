"""Decoders, against the enumeration of every tag sequence, and with perfect scores in every script."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span, covering, iob2_labels, spans_of, tags_of
from maskmill.tagging.decoding import TagDecoder, calibrate
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores, allowed_transitions
from tests.maskmill.words.small_tokenizers import TOKENIZERS

LABELS = iob2_labels(["A", "B"])
CALIBRATED = TaggerSettings(LABELS, 32, "words", calibration=(1.0, 0.0))


def entity_probabilities(scores, crf):
    """Sums the probabilities of all the tag sequences that spell each span."""
    may_follow, may_start = allowed_transitions(LABELS)
    weights = Counter()
    for path in itertools.product(range(len(LABELS)), repeat=len(scores)):
        score = scores[np.arange(len(path)), path].sum()
        if crf:
            if not (may_start[path[0]] and may_follow[path[:-1], path[1:]].all()):
                continue
            score += crf.start[path[0]] + crf.transitions[path[:-1], path[1:]].sum() + crf.end[path[-1]]
        for span in [None, *spans_of([LABELS[tag] for tag in path])]:
            weights[span] += np.exp(score)
    return {span: weight / weights[None] for span, weight in weights.items()}


@pytest.mark.parametrize("has_crf", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_a_score_is_the_probability_of_that_exact_entity(seed, has_crf):
    rng = np.random.default_rng(seed)
    crf = CrfScores(rng.normal(size=(5, 5)), *rng.normal(size=(2, 5))) if has_crf else None
    scores = rng.normal(size=(8, 5)) * 2
    decoded = TagDecoder(CALIBRATED, crf).decode(scores, np.array([0, 4, 8]))
    expected = [entity_probabilities(scores[start : start + 4], crf) for start in (0, 4)]
    assert decoded.spans
    for (type, start, end), score in zip(decoded.spans.to_spans("AB"), decoded.scores, strict=True):
        offset = start // 4 * 4
        assert score == pytest.approx(expected[start // 4][Span(type, start - offset, end - offset)])


def test_calibrating_keeps_the_order_and_the_entities():
    probabilities = np.linspace(0, 1, 50)
    assert (np.diff(calibrate(probabilities, (0.4, -1.0))) > 0).all()
    scores = np.random.default_rng(0).normal(size=(40, 5))
    old, new = (TagDecoder(replace(CALIBRATED, calibration=each), None) for each in (None, (0.4, -1.0)))
    old_spans, new_spans = (list(each.decode(scores, np.array([0, 40])).spans.rows()) for each in (old, new))
    assert old_spans == new_spans


NAMES = [
    "Velm Assoc. Holdings",
    "Bravo! Records",
    "U.N.",
    "ミナト",
    "東京",
    "กรุงเทพ",
    "서울",
    "O'Neil",
    "e\u0301té",
]


@pytest.mark.parametrize("tokenizer", TOKENIZERS.values(), ids=TOKENIZERS)
def test_with_perfect_scores_the_gold_entities_come_back_in_every_script(tokenizer):
    rng = random.Random(0)
    text = ""
    gold = []
    for _ in range(60):
        name = rng.choice(NAMES)
        gold.append(Span(rng.choice("AB"), len(text), len(text) + len(name)))
        text += name + rng.choice([" ", ", the ", " ends. ", "\n", " 👩‍👩‍👧 ", "\r\n\r\n"])
    passage = Passage(text, gold)
    settings = replace(CALIBRATED, rules_version=2, crossings={"stop": ("A", "B")})

    class Oracle(Predictor):
        def word_scores(self, tokenized):
            in_words = covering(gold, tokenized.char_start.tolist(), tokenized.char_end.tolist())
            return 20.0 * np.eye(5)[list(map(LABELS.index, tags_of(in_words, tokenized.word_count)))]

    crf = CrfScores(np.zeros((5, 5)), np.zeros(5), np.zeros(5))
    (prediction,) = Oracle(tokenizer, settings, None, crf).predict([[passage]])
    assert [entity.span for entity in prediction.entities] == gold
