"""MIT's restaurant queries, and the parts of them that the benchmarks of few labels use."""

from pathlib import Path

from benchmarks.bc5cdr import read_sentences

_ONE_IN = 23  # Of the training queries, which makes 300.


class Restaurant:
    def __init__(self, data: Path) -> None:
        self._folder = data / "ner/restaurant"
        train = read_sentences(self.path("train"))
        self.few = train[::_ONE_IN]
        self.raw = [query for number, query in enumerate(train) if number % _ONE_IN]  # Used without labels.

    def path(self, split: str) -> Path:
        return self._folder / f"{split}.tsv"
