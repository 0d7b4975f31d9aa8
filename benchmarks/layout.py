"""The rules for layout: sentence ends in prose, spans that can't be found, and names in a table's cells.

python -m benchmarks.layout CORPORA [--train FOLDER]
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.bc5cdr import TINY
from benchmarks.ner_raw_text import as_typed
from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.text.released_sentences import released_sentence_starts
from maskmill.text.sentences import sentence_starts
from trainer import Tagger, evaluate_tagger, train_tagger
from trainer.ner.data.findability import count_unfindable

CELLS_IN_ROW = 4
DOCUMENT_MARK = "-DOCSTART- O\n"


def read(path: Path) -> AnnotatedFile:
    return read_annotations(str(path), AnnotationOptions())


def score_stops(data: AnnotatedFile, find_starts: Callable[[str], list[int]]) -> str:
    """Join each document's sentences as they would be typed, and compare the ends that a rule finds."""
    stops = missed = false = 0
    for document in data.documents:
        sentences = [as_typed(passage, has_spaces=True)[0] for passage in document]
        text = " ".join(sentences)
        ends = [end - 1 for end in accumulate(len(sentence) + 1 for sentence in sentences)]
        after_stops = {end for end in ends[:-1] if text[end - 1] == "."}
        found = set(find_starts(text))
        stops += len(after_stops)
        missed += len(after_stops - found)
        false += len(found.difference(ends))
    return f"{missed} of {stops:,} stops missed ({missed / stops:.1%}), {false} false ends"


def found_in_rows(tagger: Tagger, data: AnnotatedFile, separator: str) -> float:
    """Returns the share of a file's entities that are found, with their type, when they are set in rows."""
    names = [
        (type, passage.text[start:end]) for passage in data.passages for type, start, end in passage.spans
    ]
    random.Random(0).shuffle(names)
    rows = [names[start : start + CELLS_IN_ROW] for start in range(0, len(names), CELLS_IN_ROW)]
    tagged = tagger.tag_all(separator.join(text for _, text in row) for row in rows)
    found = ({(entity.type, entity.text) for entity in entities} for entities in tagged)
    return sum(name in some for row, some in zip(rows, found, strict=True) for name in row) / len(names)


def learn_prose(data: Path, folder: Path) -> None:
    """Train on wikigold's documents, split 7 to 1 to 2, and set the test part's entities in rows."""
    documents = [
        each for each in (data / "ner/wikigold.conll.txt").read_text().split(DOCUMENT_MARK) if each.strip()
    ]
    for part, tenths in {"test": (0, 1), "dev": (2,), "train": range(3, 10)}.items():
        chosen = (document for number, document in enumerate(documents) if number % 10 in tenths)
        (folder / part).write_text("".join(document + DOCUMENT_MARK for document in chosen))
    train_tagger(folder / "train", TINY, folder / "wikigold", dev=folder / "dev")
    print(f"wikigold: F1 {evaluate_tagger(folder / 'test', folder / 'wikigold')['f1']:.3f}")
    tagger = Tagger(folder / "wikigold")
    for separator in (", ", "\t", "    ", " | "):
        print(f"Found between {separator!r}: {found_in_rows(tagger, read(folder / 'test'), separator):.1%}")


def learn_forms(data: Path, folder: Path) -> None:
    """Train on every tenth of MEDDOCAN's cases, each of which starts with a form."""
    cases = (data / "privacy/meddocan/train.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "tenth.jsonl").write_bytes(b"".join(cases[::10]))
    train_tagger(folder / "tenth.jsonl", TINY, folder / "meddocan")
    scores = evaluate_tagger(data / "privacy/meddocan/test.jsonl", folder / "meddocan")
    print(f"MEDDOCAN: F1 {scores['f1']:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", type=Path, metavar="FOLDER", help="also train two taggers there")
    args = parser.parse_args()

    for name in ("wikigold.conll.txt", "en_ewt-ud-dev.iob2", "bc5cdr/train.tsv"):
        data = read(args.data / "ner" / name)
        print(
            f"{name}, version 1: {score_stops(data, partial(released_sentence_starts, non_final_words=()))}"
        )
        print(f"{name}, version 2: {score_stops(data, sentence_starts)}")

    synthetic = read(args.data / "privacy/presidio-synth.json")
    unfindable = count_unfindable(synthetic.passages)
    print(f"Of Presidio's {sum(synthetic.types.values()):,} spans, these are unfindable: {unfindable}")

    if args.train:
        args.train.mkdir(exist_ok=True)
        learn_prose(args.data, args.train)
        learn_forms(args.data, args.train)


if __name__ == "__main__":
    main()
