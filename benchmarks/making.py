"""What `maskmill make` reaches from few labels and raw text, and how long it takes beside its plan.

python -m benchmarks.making DATA WORK_FOLDER {bc5cdr,bc5cdr_and_terms,restaurant} [--minutes X]
"""

import argparse
import time
from pathlib import Path
from typing import Any

import maskmill
from benchmarks.bc5cdr import Bc5cdr, write_conll, write_text
from benchmarks.restaurant import Restaurant
from maskmill.base.terminal import as_command


def bc5cdr(data: Path, folder: Path) -> dict[str, Any]:
    corpus = Bc5cdr(data)
    return {
        "labels": write_conll(folder / "tenth.tsv", corpus.tenth),
        "test": corpus.path("test"),
        "text": [write_text(folder / "raw.txt", corpus.raw), data / "clinical", data / "biomedical"],
    }


def bc5cdr_and_terms(data: Path, folder: Path) -> dict[str, Any]:
    return bc5cdr(data, folder) | {"terms": Bc5cdr(data).terms}


def restaurant(data: Path, folder: Path) -> dict[str, Any]:
    corpus = Restaurant(data)
    return {
        "labels": write_conll(folder / "300.tsv", corpus.few),
        "test": corpus.path("test"),
        "text": write_text(folder / "queries.txt", corpus.raw),
    }


def main() -> None:
    tasks = {task.__name__: task for task in (bc5cdr, bc5cdr_and_terms, restaurant)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--minutes", type=float, default=60)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    inputs = tasks[args.task](args.data, args.folder)

    began = time.perf_counter()
    with as_command():
        result = maskmill.make(args.folder / "made", minutes=args.minutes, **inputs)
    print(f"{(time.perf_counter() - began) / 60:.1f} of {args.minutes:g} minutes")
    for name, tagger in result["taggers"].items():
        chosen = ", exported" if name == result["chosen"] else ""
        print(f"{name:<12} test F1 {tagger['f1']:.3f}, dev {tagger['dev_f1']:.3f}{chosen}")


if __name__ == "__main__":
    main()
