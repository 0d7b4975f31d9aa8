"""Scoring the concepts of predicted entities against the ids of annotations."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from maskmill.annotations.passage import Documents
from maskmill.linking.ids import IdTable, split_ids
from maskmill.linking.linker import Linker
from maskmill.tagging.entity import Entity


def is_right(concept: str | None, gold_ids: Sequence[str], linker: Linker | None) -> bool:
    """Return whether a concept has any of these ids, as its main id or as another."""
    if concept is None:
        return False
    listed = [target.id for target in linker.targets_by_id.all(gold_ids)] if linker else []
    right_ids = IdTable((id, True) for id in [*gold_ids, *listed])
    return any(map(right_ids.get, [concept, *split_ids(concept)]))


def _share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def score_links(
    documents: Documents,
    predicted: Iterable[Sequence[Entity]],
    linker: Linker | None,
    types: Sequence[str] = (),
) -> dict[str, Any]:
    """Return `linking` of `ner-eval`, given the entities of each passage. No concept counts as a wrong one.

    Only the linker knows other ids of a concept, and which mentions it has seen. `types` limits the score.
    """
    by_seen: dict[bool, list[bool]] = {True: [], False: []}
    unlinked = 0
    are_wanted: list[bool] = []  # For each predicted concept of each document.
    are_found: list[bool] = []  # For each gold one.
    remaining = iter(predicted)
    for document in documents:
        gold_ids: set[str] = set()
        concepts: set[str] = set()
        for passage, entities in zip(document, islice(remaining, len(document)), strict=True):
            spans = [span for span in passage.spans if not types or span.type in types]
            ids_of = {span: split_ids(passage.concepts.get(span, "")) for span in spans}
            gold_ids.update(*ids_of.values())
            for entity in entities:
                if entity.concept and (not types or entity.type in types):
                    concepts.add(entity.concept)
                if ids := ids_of.get(entity.span):
                    is_seen = linker is not None and linker.has_seen(entity.text)
                    by_seen[is_seen].append(is_right(entity.concept, ids, linker))
                    unlinked += entity.concept is None
        are_wanted += [is_right(concept, sorted(gold_ids), linker) for concept in concepts]
        are_found += [any(is_right(concept, [id], linker) for concept in concepts) for id in gold_ids]

    precision = _share(are_wanted) or 0
    recall = _share(are_found) or 0
    return {
        "accuracy": _share(by_seen[True] + by_seen[False]),
        "seen": _share(by_seen[True]),
        "unseen": _share(by_seen[False]) if linker else None,
        "document_f1": 2 * precision * recall / (precision + recall) if precision else 0.0,
        "spans": len(by_seen[True]) + len(by_seen[False]),
        "seen_spans": len(by_seen[True]),
        "unlinked_spans": unlinked,
    }


def describe_linking(scores: dict[str, Any]) -> str:
    """Return the scores of `score_links` as a sentence or two."""
    documents = f"By each document's set of concepts, F1 is {scores['document_f1']:.2f}."
    if scores["accuracy"] is None:
        return documents
    parts = [f"{scores[name]:.2f} of those {name}" for name in ("seen", "unseen") if scores[name] is not None]
    apart = f" ({' and '.join(parts)} by the linker)" if parts else ""
    return f"Of {scores['spans']:,} spans found, {scores['accuracy']:.2f} have a right id{apart}. {documents}"
