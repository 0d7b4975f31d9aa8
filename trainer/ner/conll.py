"""Reading tagged sentences from CoNLL files and JSON Lines, as they really come."""

import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.corpus.compression import compression_of, inflate
from pipeline.corpus.decoding import decode, find_encoding, whole_lines
from pipeline.corpus.json_rows import json_lines
from pipeline.corpus.problems import BadRow, BrokenStream
from trainer.ner.columns import find_columns
from trainer.ner.options import ConllOptions
from trainer.ner.tags import PREFIXED_TAG, Span, find_scheme, spans_of


@dataclass(frozen=True)
class Sentence:
    words: list[str]
    tags: list[str]
    lines: list[int]  # Of each word.

    @cached_property
    def spans(self) -> list[Span]:
        return spans_of(self.tags)


@dataclass(frozen=True)
class TaggedFile:
    path: str
    form: str
    sentences: list[Sentence]

    @cached_property
    def scheme(self) -> str:
        return find_scheme([sentence.tags for sentence in self.sentences])

    @cached_property
    def types(self) -> dict[str, int]:
        return dict(sorted(Counter(span.type for s in self.sentences for span in s.spans).items()))

    def counts(self) -> dict[str, Any]:
        return {
            "form": self.form,
            "sentences": len(self.sentences),
            "words": sum(len(sentence.words) for sentence in self.sentences),
            "longest_sentence": max(len(sentence.words) for sentence in self.sentences),
            "entities": sum(self.types.values()),
            "scheme": self.scheme,
            "types": self.types,
        }

    def fingerprint(self) -> str:
        checksum = zlib.crc32(ascii([(s.words, s.spans) for s in self.sentences]).encode())
        return f"{len(self.sentences)} sentences with checksum {checksum:08x}"


def _good(rows: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    for row in rows:
        if isinstance(row, BadRow):
            raise row
        yield row


def _cells(line: str) -> list[str]:
    """Only tabs and ASCII spaces part columns: a word may be any other blank."""
    line = line.rstrip(" \t\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def _is_comment(line: str, cells: list[str], width: int, tags: set[str], in_sentence: bool) -> bool:
    """A word may start with # too. Its row then has a tag."""
    if not line.startswith("#") or re.match(r"# ?[\w. ]+ = ", line):
        return line.startswith("#")
    if len(cells) == width or in_sentence:
        return line.startswith("# ") and not any(
            cell in tags or PREFIXED_TAG.fullmatch(cell) for cell in cells
        )
    return True


def _read_conll(path: str, text: str, options: ConllOptions) -> tuple[str, list[Sentence]]:
    lines = [(number, line.lstrip("\ufeff")) for number, line in _good(whole_lines(io.StringIO(text)))]
    rows = [
        (n, line, [] if line.isspace() or line.startswith("-DOCSTART-") else _cells(line))
        for n, line in lines
    ]
    plain = [cells for _, line, cells in rows if cells and not line.startswith("#")]
    plain = plain or [cells for _, _, cells in rows if cells and PREFIXED_TAG.fullmatch(cells[-1])]
    if not plain:
        return "", []
    widths = Counter(map(len, plain))
    width = max(widths, key=lambda count: (widths[count], count > 1))
    word, tag = find_columns(path, [cells for cells in plain if len(cells) == width], options)

    tags = {cells[tag] for cells in plain if len(cells) == width}
    sentences = [Sentence([], [], [])]
    for number, line, cells in rows:
        sentence = sentences[-1]
        if not cells:
            sentences.append(Sentence([], [], []))
        elif not _is_comment(line, cells, width, tags, bool(sentence.words)):
            if len(cells) != width:
                raise BadRow(
                    number, f"{len(cells)} columns where the other rows have {width}. Mend the row", line
                )
            sentence.words.append(cells[word])
            sentence.tags.append(cells[tag])
            sentence.lines.append(number)
    return f"CoNLL, words in column {word + 1} and tags in column {tag + 1} of {width}", sentences


def _read_json(text: str, options: ConllOptions) -> Iterator[Sentence]:
    names = (
        dict(enumerate(name.strip() for name in options.tag_names.split(","))) if options.tag_names else {}
    )
    for number, row in _good(json_lines(io.StringIO(text))):
        row = row if isinstance(row, dict) else {}
        words, tags = row.get("tokens"), row.get("ner_tags", row.get("tags"))
        if not isinstance(words, list) or not isinstance(tags, list):
            raise BadRow(number, "the row needs the lists `tokens` and `ner_tags` or `tags`. Mend it")
        if len(words) != len(tags):
            raise BadRow(number, f"{len(words)} tokens but {len(tags)} tags. Mend the row")
        tags = [names.get(tag, tag) if isinstance(tag, int) else tag for tag in tags]
        if any(isinstance(tag, int) for tag in tags):
            raise BadRow(number, "the tags are numbers. Name them all, as in --tag-names O,B-PER,I-PER")
        if not all(isinstance(value, str) for value in words + tags):
            raise BadRow(number, "tokens and tags must be strings. Mend the row")
        yield Sentence(words, tags, [number] * len(words))


def _check_tags(sentences: Sequence[Sentence]) -> None:
    """Either every tag has a prefix or none has."""
    tags = {tag for sentence in sentences for tag in sentence.tags} - {"O"}
    odd = {tag for tag in tags if not PREFIXED_TAG.fullmatch(tag)}
    if odd == tags:
        odd = {tag for tag in tags if not re.fullmatch(r"(?![A-Za-z][-_]|.*[-_][BIES]$)[^\W\d]\S*", tag)}
    for sentence in sentences if odd else []:
        for tag, line in zip(sentence.tags, sentence.lines, strict=True):
            if tag in odd:
                raise BadRow(line, f"{tag!r} is not a tag. Use O, or a prefix and a type, as in B-PER")


def _read_text(path: str, encoding: str | None) -> str:
    if not storage.is_url(path) and (os.path.isdir(path) or not os.access(path, os.R_OK)):
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    content = storage.read_bytes(path)
    if compression := compression_of(content):
        try:
            content = b"".join(inflate(io.BytesIO(content), compression))
        except BrokenStream as error:
            raise InputError(f"{path}: {error}.") from None
    return decode(iter([content]), find_encoding(content, encoding)).read()


def read_tagged(path: str, options: ConllOptions) -> TaggedFile:
    try:
        text = _read_text(path, options.encoding)
        if re.match(r'\s*\{\s*"\w+"\s*:', text):
            form, sentences = "JSON Lines", list(_read_json(text, options))
        else:
            form, sentences = _read_conll(path, text, options)
        _check_tags(sentences)
    except BadRow as bad:
        raise InputError(bad.describe(path)) from None
    if not (sentences := [sentence for sentence in sentences if sentence.words]):
        raise InputError(f"{path} holds no sentence. It needs a word and its tag on each line.")
    return TaggedFile(path, form, sentences)


def check_labels(train: TaggedFile, dev: TaggedFile) -> None:
    for data in (train, dev):
        if not data.types:
            raise InputError(f"{data.path} has no entities. Check it with `maskmill-train ner-check`.")
    for sentence in dev.sentences:
        for kind, start, _ in sentence.spans:
            if kind not in train.types:
                raise InputError(
                    f"{dev.path}, line {sentence.lines[start]}: the label {sentence.tags[start]} is of a "
                    f"type that {train.path} lacks. Mend it, or add examples of it to the training file."
                )
