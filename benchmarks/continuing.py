"""What a tagger keeps when it is continued on another field, and what negative examples remove.

python -m benchmarks.continuing DATA WORK_FOLDER [--only NAME...] [--seed N]
"""

import argparse
import shutil
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import trainer
from benchmarks.bc5cdr import TINY, Sentence, read_sentences, write_conll
from trainer.process import keep_freed_memory

_ROUNDS = 3
_SENTENCES_IN_ROUND = 300
_NEGATIVES = 200


class Field(NamedTuple):
    train: Path
    test: Path


class Experiments:
    """Each public method returns its figures. Runs that are in the folder are reused."""

    def __init__(self, data: Path, folder: Path, seed: int) -> None:
        self._data = data
        self._folder = folder
        self._seed = seed
        self._disease = Field(data / "ner/ncbi-disease/train.tsv", data / "ner/ncbi-disease/test.tsv")

    @cached_property
    def _wikigold(self) -> Field:
        """Two documents in ten are held out."""
        mark = "-DOCSTART- O\n"
        documents = (self._data / "ner/wikigold.conll.txt").read_text().split(mark)[:-1]
        field = Field(self._folder / "wikigold-train.conll", self._folder / "wikigold-test.conll")
        for path, is_test in zip(field, (False, True), strict=True):
            path.write_text(
                "".join(each + mark for at, each in enumerate(documents) if (at % 10 < 2) == is_test)
            )
        return field

    def _train(self, name: str, train: Path | list[Path], model: str | Path = TINY, **flags: str) -> Path:
        trainer.train_tagger(
            train, model, self._folder / name, dev=None, tokenizer=None, seed=self._seed, **flags
        )
        return self._folder / name

    def _f1(self, model: Path, field: Field) -> float:
        types = {span.type for sentence in read_sentences(field.test) for span in sentence.spans}
        return trainer.evaluate_tagger(field.test, model, types=types)["f1"]

    def _continue(self, name: str, old: Field, new: Field, keeps_runs: bool = True) -> dict[str, float]:
        sentences = read_sentences(new.train)[: _ROUNDS * _SENTENCES_IN_ROUND]
        first = model = self._train(old.train.stem, old.train)
        for number in range(_ROUNDS):
            part = sentences[number * _SENTENCES_IN_ROUND :][:_SENTENCES_IN_ROUND]
            if not keeps_runs:
                model = shutil.copytree(
                    model / "model", self._folder / f"{name}-{number}-start", dirs_exist_ok=True
                )
            model = self._train(f"{name}-{number}", write_conll(self._folder / "part.tsv", part), model)
        alone = self._train(
            f"{new.train.parent.name}-alone", write_conll(self._folder / "all.tsv", sentences)
        )
        return {
            "old types before": self._f1(first, old),
            "after": self._f1(model, old),
            "new types": self._f1(model, new),
            "on those sentences alone": self._f1(alone, new),
        }

    def wikigold_then_diseases(self) -> dict[str, float]:
        return self._continue("diseases", self._wikigold, self._disease)

    def without_the_runs(self) -> dict[str, float]:
        return self._continue("shipped", self._wikigold, self._disease, keeps_runs=False)

    def restaurants_then_bc5cdr(self) -> dict[str, float]:
        restaurants, bc5cdr = self._data / "ner/restaurant", self._data / "ner/bc5cdr"
        train = write_conll(self._folder / "restaurants.tsv", read_sentences(restaurants / "train.tsv")[::3])
        new = Field(bc5cdr / "train.tsv", bc5cdr / "test.tsv")
        return self._continue("bc5cdr", Field(train, restaurants / "test.tsv"), new)

    def negatives(self) -> dict[str, float]:
        """Every entity that a wikigold tagger finds in abstracts on diseases is taken to be false."""
        old = self._wikigold
        first = self._train(old.train.stem, old.train)
        sentences = read_sentences(self._disease.train)
        rows = [Sentence(each.words, []) for each in sentences[:: len(sentences) // _NEGATIVES][:_NEGATIVES]]
        model = self._train("negatives", write_conll(self._folder / "negatives.tsv", rows), first)
        others = [sentence.text for sentence in read_sentences(self._disease.test)]
        before, after = (sum(map(len, trainer.Tagger(each).tag_all(others))) for each in (first, model))
        return {
            "false entities before": before,
            "false entities after": after,
            "F1 before": self._f1(first, old),
            "F1 after": self._f1(model, old),
        }


NAMES = ["wikigold_then_diseases", "restaurants_then_bc5cdr", "without_the_runs", "negatives"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=NAMES, choices=NAMES)
    args = parser.parse_args()
    keep_freed_memory()
    folder = args.folder / f"seed-{args.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    experiments = Experiments(args.data, folder, args.seed)
    for name in args.only:
        figures = getattr(experiments, name)()
        print(f"{name}:", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
