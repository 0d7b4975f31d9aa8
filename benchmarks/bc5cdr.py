"""BC5CDR, and the parts of it that the benchmarks of few labels use."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import Span, tags_of

TINY = "google/bert_uncased_L-2_H-128_A-2"


class Sentence(NamedTuple):
    words: Sequence[str]
    spans: Sequence[Span]  # In words.

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def only(self, type: str) -> "Sentence":
        return Sentence(self.words, [span for span in self.spans if span.type == type])


def read_sentences(path: Path) -> list[Sentence]:
    passages = read_annotations(str(path), AnnotationOptions()).passages
    return [Sentence(passage.words, passage.in_words(passage.spans)) for passage in passages]


def write_conll(path: Path, sentences: Iterable[Sentence]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for words, spans in sentences:
            file.writelines(
                f"{word}\t{tag}\n" for word, tag in zip(words, tags_of(spans, len(words)), strict=True)
            )
            file.write("\n")
    return path


def write_text(path: Path, sentences: Iterable[Sentence]) -> Path:
    path.write_text("".join(f"{sentence.text}\n" for sentence in sentences), encoding="utf-8")
    return path


class Bc5cdr:
    def __init__(self, data: Path) -> None:
        self._folder = data / "ner/bc5cdr"
        self.terms = data / "terms/bc5cdr-core.tsv"
        self.train = read_sentences(self.path("train"))
        dev = read_sentences(self.path("devel"))
        self.tenth = self.train[:456]
        self.small_dev = dev[:1200]
        self.raw = self.train[456:] + dev  # Its labels are never used.

    def path(self, split: str) -> Path:
        return self._folder / f"{split}.tsv"
