"""What BERT-tiny learns from a language model's labels beside a few gold ones, as a mean over seeds.

python -m benchmarks.noisy_labels DATA WORK_FOLDER [--split dev] [--only NAME...] [--seeds N...]
"""

import argparse
import random
from pathlib import Path
from statistics import mean
from typing import Any

import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, Sentence, read_sentences, write_conll
from benchmarks.restaurant import Restaurant
from maskmill.annotations.tags import Span
from trainer.process import keep_freed_memory

_DEV_SENTENCES = 300  # For calibration and the abbreviation rule.
_RANDOM_SHARE = 0.08  # Of the words, each of which becomes a span. That is as many as BC5CDR has.


class Experiments:
    """Each public method returns the arguments of `train_tagger`. Runs that are in the folder are reused."""

    def __init__(self, data: Path, folder: Path) -> None:
        self._data = data
        self._folder = folder
        self._bc5cdr = Bc5cdr(data)
        self._restaurant = Restaurant(data)
        self._chatgpt = data / "noisy/bc5cdr-chatgpt.tsv"
        self._dev = write_conll(folder / "dev.tsv", self._bc5cdr.small_dev[:_DEV_SENTENCES])

    def tenth(self) -> dict[str, Any]:
        return {"train": write_conll(self._folder / "tenth.tsv", self._bc5cdr.tenth), "dev": self._dev}

    def tenth_chatgpt(self) -> dict[str, Any]:
        return self.tenth() | {"noisy": self._chatgpt}

    def hundred_chatgpt(self) -> dict[str, Any]:
        return self.tenth_chatgpt() | {
            "train": write_conll(self._folder / "100.tsv", self._bc5cdr.tenth[:100])
        }

    def tenth_both_and_terms(self) -> dict[str, Any]:
        noisy = [self._chatgpt, self._data / "noisy/bc5cdr-uniner.tsv"]
        return self.tenth() | {"noisy": noisy, "terms": self._bc5cdr.terms}

    def tenth_random(self) -> dict[str, Any]:
        draws = random.Random(0)
        sentences = []
        for words, _ in self._bc5cdr.train:
            starts = [start for start in range(len(words)) if draws.random() < _RANDOM_SHARE]
            sentences.append(
                Sentence(words, [Span(draws.choice(["Chemical", "Disease"]), at, at + 1) for at in starts])
            )
        return self.tenth() | {"noisy": write_conll(self._folder / "random.tsv", sentences)}

    def restaurant_uniner(self) -> dict[str, Any]:
        dev = read_sentences(self._restaurant.path("dev"))[:_DEV_SENTENCES]
        return {
            "train": write_conll(self._folder / "300.tsv", self._restaurant.few),
            "dev": write_conll(self._folder / "300-dev.tsv", dev),
            "noisy": self._data / "noisy/restaurant-uniner.tsv",
        }

    def run(self, name: str, seed: int, split: str) -> float:
        output = self._folder / f"{name}-{seed}"
        trainer.train_tagger(model=TINY, output=output, seed=seed, **getattr(self, name)())
        scored = self._bc5cdr.path("devel" if split == "dev" else split)
        if name.startswith("restaurant"):
            scored = self._restaurant.path(split)
        return trainer.evaluate_tagger(scored, output)["f1"]


NAMES = [
    "tenth",
    "tenth_chatgpt",
    "hundred_chatgpt",
    "restaurant_uniner",
    "tenth_both_and_terms",
    "tenth_random",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", default=NAMES, choices=NAMES)
    args = parser.parse_args()
    keep_freed_memory()
    args.folder.mkdir(exist_ok=True)
    experiments = Experiments(args.data, args.folder)
    for name in args.only:
        scores = [experiments.run(name, seed, args.split) for seed in args.seeds]
        print(f"{name:<22} F1 {mean(scores):.3f}, of", *(f"{each:.3f}" for each in scores), flush=True)


if __name__ == "__main__":
    main()
