"""Outcomes and verdicts made up without a tagger."""

from types import SimpleNamespace

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.tagging.entity import Entity
from trainer.ner.evaluation.outcomes import find_outcomes
from trainer.ner.evaluation.verdicts import Verdict


def prediction(text, spans):
    """Each span is a type, a start, an end and perhaps a score."""
    entities = [
        Entity(kind, text[start:end], start, end, score[0] if score else 0.5)
        for kind, start, end, *score in spans
    ]
    return SimpleNamespace(entities=entities, confidence=lambda span: 0.6)


def outcome(text, gold, predicted, types=None, **passage):
    passages = [Passage(text, [Span(*span) for span in gold], **passage)]
    return find_outcomes(passages, [prediction(text, predicted)], [types])[0]


def verdict(is_gold=True, is_predicted=True, score=0.5, cluster=0):
    return Verdict("A", "", bool(is_gold), bool(is_predicted), float(score), False, cluster)


def random_spans(rng, count, length=30):
    """Spans that nest, cross and share offsets."""
    starts = [rng.randrange(length) for _ in range(count)]
    return sorted({Span(rng.choice("AB"), start, min(length, start + rng.randint(1, 8))) for start in starts})
