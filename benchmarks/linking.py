"""How well entities are linked to MEDIC, and what the threshold costs.

    python -m benchmarks.linking DATA                 # Held-out mentions, on which settings are chosen.
    python -m benchmarks.linking DATA --test EXPORT   # The test file: gold mentions, and raw text.

EXPORT is of a tagger that was trained on spans/ncbi-pubtator/train.txt.
"""

import argparse
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.annotations.reading import read_annotations
from maskmill.assembly import assemble_export
from maskmill.linking.building import build_links
from maskmill.linking.ids import split_ids
from maskmill.linking.linker import Linker
from maskmill.linking.links import THRESHOLD
from maskmill.linking.scoring import is_right, score_links
from maskmill.tagging.entity import Entity
from maskmill.tagging.export import Export
from maskmill.terms.concepts import Concept
from maskmill.terms.files import read_lists


class Outcome(NamedTuple):
    score: float
    is_right: bool
    is_removed: bool  # Whether all its concepts were taken out.


def read_ncbi(data: Path, split: str) -> Sequence[Passage]:
    return read_annotations(str(data / f"spans/ncbi-pubtator/{split}.txt"), AnnotationOptions()).passages


def read_medic(data: Path) -> list[Concept]:
    (medic,) = read_lists([str(data / "terms/medic.csv")], needs_types=False)
    return medic.concepts


def gold_entities(passage: Passage) -> list[Entity]:
    return [Entity(type, passage.text[start:end], start, end, 1) for type, start, end in passage.spans]


def link(
    medic: list[Concept], train: Sequence[Passage], scored: Sequence[Passage], third: int | None = None
) -> Iterator[Outcome]:
    """Link gold mentions, with a third of the concepts taken out of the list and the training file."""
    removed = {each.id for each in medic if zlib.crc32(str(each.id).encode()) % 3 == third}
    kept = [each for each in medic if each.id not in removed]
    removed.update(id for each in medic if each.id in removed for id in each.other_ids)
    removed.difference_update(id for each in kept for id in (each.id, *each.other_ids))

    def kept_ids(written: str) -> str:
        return "|".join(id for id in split_ids(written) if id.removeprefix("OMIM:") not in removed)

    train = [
        each._replace(concepts={span: kept_ids(ids) for span, ids in each.concepts.items()}) for each in train
    ]
    linker = Linker(build_links(kept, train))
    for passage in scored:
        matches = linker.best_matches(passage.text, gold_entities(passage))
        for span, (target, score) in zip(passage.spans, matches, strict=True):
            written = passage.concepts[span]
            yield Outcome(
                score,
                is_right(target.id if target else None, split_ids(written), linker),
                not kept_ids(written),
            )


def report(
    name: str,
    medic: list[Concept],
    train: Sequence[Passage],
    scored: Sequence[Passage],
    thresholds: Sequence[float],
) -> None:
    """Print a row for each threshold. Each third of the concepts is removed in turn."""
    scores, right, _ = map(np.array, zip(*link(medic, train, scored), strict=True))
    thirds = [list(link(medic, train, scored, third)) for third in range(3)]
    print(f"{name}: {len(scores):,} mentions")
    for threshold in thresholds:
        nulls = [[each.score < threshold for each in third if each.is_removed] for third in thirds]
        others = [
            each.is_right and each.score >= threshold
            for third in thirds
            for each in third
            if not each.is_removed
        ]
        print(
            f"  threshold {threshold:.2f}: right {np.mean(right & (scores >= threshold)):.1%}, "
            f"null {np.mean(scores < threshold):.1%}; with a third removed, their mentions are null "
            f"{np.mean(np.concatenate(nulls)):.1%} ({', '.join(f'{np.mean(each):.0%}' for each in nulls)}) "
            f"and the others right {np.mean(others):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", metavar="EXPORT")
    args = parser.parse_args()
    medic = read_medic(args.data)
    train = read_ncbi(args.data, "train")
    if not args.test:
        thresholds = [0, THRESHOLD, 0.85]
        report("dev", medic, train, read_ncbi(args.data, "dev"), thresholds)
        rest = [passage for number, passage in enumerate(train) if number % 3]
        report("every third training document", medic, rest, train[::3], thresholds)
        return
    test = read_ncbi(args.data, "test")
    report("test", medic, train, test, [0, THRESHOLD])
    linker = Linker(build_links(medic, train))
    documents = [[passage] for passage in test]
    print(
        "Gold mentions:",
        score_links(documents, [linker(each.text, gold_entities(each)) for each in test], linker),
    )
    recognizer = assemble_export(Export.load(args.test, threads=1))
    recognizer = replace(recognizer, steps=[*recognizer.steps, linker])
    print("Raw text:", score_links(documents, recognizer.annotate([each.text for each in test]), linker))


if __name__ == "__main__":
    main()
