"""What each source of labels adds to BERT-tiny on BC5CDR, as the mean F1 of several seeds.

python -m benchmarks.few_labels DATA WORK_FOLDER [--split devel] [--only NAME...]
"""

import argparse
import random
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Any

import pipeline
import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, write_conll, write_text
from trainer.process import keep_freed_memory

TEACHER = "distilbert/distilbert-base-uncased"
_TEACHER_DEV = 300  # Sentences. Scoring more after each epoch would take longer than the training.


class Experiments:
    """Each public method returns the arguments of `train_tagger`. Whatever is in the folder is reused."""

    def __init__(self, data: Path, folder: Path, model: str) -> None:
        self._data = data
        self._folder = folder
        self._model = model
        self._bc5cdr = Bc5cdr(data)
        self._tenth = write_conll(folder / "tenth.tsv", self._bc5cdr.tenth)
        self._dev = write_conll(folder / "dev.tsv", self._bc5cdr.small_dev)
        self._raw = write_text(folder / "raw.txt", self._bc5cdr.raw)
        self._terms = self._bc5cdr.terms

    @cached_property
    def _teacher(self) -> Path:
        export = self._folder / "teacher-export"
        if not export.exists():
            dev = write_conll(self._folder / "teacher-dev.tsv", self._bc5cdr.small_dev[:_TEACHER_DEV])
            trainer.train_tagger(self._tenth, TEACHER, self._folder / "teacher", dev=dev)
            trainer.export(self._folder / "teacher", export, int8=True)
        return export

    @cached_property
    def _half_terms(self) -> Path:
        rows = self._terms.read_text().splitlines()
        random.Random(0).shuffle(rows)
        path = self._folder / "half-terms.tsv"
        path.write_text("\n".join(rows[: len(rows) // 2]))
        return path

    def _labelled(self, name: str, **flags: Any) -> Path:
        output = self._folder / f"labelled-{name}"
        if not (output / "manifest.json").exists():
            pipeline.label_corpus(
                self._raw, output, self._model, decontaminate=self._bc5cdr.path("test"), **flags
            )
        return output

    def tenth(self) -> dict[str, Any]:
        return {"train": self._tenth}

    def with_ncbi(self) -> dict[str, Any]:
        return {"train": [self._tenth, self._data / "ner/ncbi-disease/train.tsv"]}

    def with_terms(self) -> dict[str, Any]:
        return {"train": [self._tenth, self._labelled("terms", terms=self._terms)], "terms": self._terms}

    def with_half_terms(self) -> dict[str, Any]:
        terms = self._half_terms
        return {"train": [self._tenth, self._labelled("half-terms", terms=terms)], "terms": terms}

    def terms_alone(self) -> dict[str, Any]:
        return {"train": self._labelled("terms", terms=self._terms), "terms": self._terms, "dev": None}

    def student(self) -> dict[str, Any]:
        return {"train": [self._tenth, self._labelled("teacher", model=self._teacher)]}

    def student_with_terms(self) -> dict[str, Any]:
        labelled = self._labelled("both", model=self._teacher, terms=self._terms)
        return {"train": [self._tenth, labelled], "terms": self._terms}

    def run(self, name: str, seed: int, split: str) -> dict[str, float]:
        """Returns the overall F1, and that of each type."""
        output = self._folder / f"{name}-{seed}"
        trainer.train_tagger(
            model=self._model, output=output, seed=seed, **{"dev": self._dev} | getattr(self, name)()
        )
        scores = trainer.evaluate_tagger(self._bc5cdr.path(split), output)
        return {"F1": scores["f1"]} | {type: each["f1"] for type, each in scores["types"].items()}


NAMES = [
    "tenth",
    "with_ncbi",
    "with_terms",
    "with_half_terms",
    "terms_alone",
    "student",
    "student_with_terms",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=TINY)
    parser.add_argument("--split", default="test", choices=["devel", "test"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=NAMES, choices=NAMES)
    args = parser.parse_args()
    keep_freed_memory()
    args.folder.mkdir(exist_ok=True)
    experiments = Experiments(args.data, args.folder, args.model)
    for name in args.only:
        runs = [experiments.run(name, seed, args.split) for seed in range(args.seeds)]
        print(f"{name:<20}", *(f"{key} {mean(run[key] for run in runs):.3f}" for key in runs[0]), flush=True)


if __name__ == "__main__":
    main()
