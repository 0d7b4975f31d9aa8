"""Precision, recall and F1 by entity."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.base.terminal import printable
from maskmill.ner.predictor import Prediction
from trainer.ner.digest import TrainingDigest
from trainer.ner.mistakes import KINDS, find_mistakes

RULE = "conlleval"
MEASURES = ("precision", "recall", "f1", "support")


def _scores(right: int, found: int, support: int) -> dict[str, Any]:
    return {
        "precision": right / max(1, found),
        "recall": right / max(1, support),
        "f1": 2 * right / max(1, found + support),
        "support": support,
    }


def score_entities(gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]) -> dict[str, Any]:
    """An entity is right when its type and both its ends are. Overall scores are micro-averages."""
    right, found, support = Counter[str](), Counter[str](), Counter[str]()
    for wanted, given in zip(gold, predicted, strict=True):
        support.update(span.type for span in wanted)
        found.update(span.type for span in given)
        right.update(span.type for span in set(wanted) & set(given))
    types = {kind: _scores(right[kind], found[kind], support[kind]) for kind in sorted(support | found)}
    return _scores(right.total(), found.total(), support.total()) | {"types": types, "rule": RULE}


def score_predictions(
    passages: Sequence[Passage], predictions: Sequence[Prediction], digest: TrainingDigest | None
) -> dict[str, Any]:
    """What `ner-eval` prints. Offsets are compared in characters, so this is what a user of raw text gets."""
    gold = [passage.spans for passage in passages]
    predicted = [[entity.span for entity in prediction.entities] for prediction in predictions]
    kinds = Counter(m.kind for pair in zip(passages, predictions, strict=True) for m in find_mistakes(*pair))
    scores = score_entities(gold, predicted) | {"errors": {kind: kinds[kind] for kind in KINDS}}
    if digest is None:
        return scores | {"seen": None, "unseen": None}

    def only(is_seen: bool, spans: Sequence[Sequence[Span]]) -> Iterator[list[Span]]:
        for passage, some in zip(passages, spans, strict=True):
            yield [span for span in some if digest.has_seen(passage.text[span.start : span.end]) == is_seen]

    for name, is_seen in (("seen", True), ("unseen", False)):
        own = score_entities(only(is_seen, gold), only(is_seen, predicted))
        scores[name] = {measure: own[measure] for measure in MEASURES}
    return scores


def table_rows(scores: dict[str, Any]) -> list[tuple[str, ...]]:
    rows = [*scores["types"].items(), ("overall", scores)]
    rows += [(f"{name} in training", scores[name]) for name in ("seen", "unseen") if scores.get(name)]
    return [
        (printable(name), *(f"{row[measure]:.4f}" for measure in MEASURES[:-1]), f"{row['support']:,}")
        for name, row in rows
    ]


def as_table(scores: dict[str, Any]) -> str:
    rows = [("", *MEASURES), *table_rows(scores)]
    width = max(len(name) for name, *_ in rows)
    lines = ["{:{width}}  {:>9}  {:>6}  {:>6}  {:>7}".format(*row, width=width) for row in rows]
    if errors := scores.get("errors"):  # A run that the first release finished has none.
        lines.append(
            "Mistakes: " + ", ".join(f"{n:,} {kind.replace('_', ' ')}" for kind, n in errors.items())
        )
    return "\n".join([*lines, f"Entities are counted by the {RULE} rule."])
