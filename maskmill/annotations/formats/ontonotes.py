"""OntoNotes and CoNLL-2012, whose entities are brackets: `(PERSON*` opens one, and `*)` closes it."""

import re
from collections.abc import Iterator

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.numbered_rows import blocks
from maskmill.annotations.options import AnnotationOptions
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow

_WORD_COLUMN = 4
_TAG_COLUMN = 11
_BRACKET = re.compile(r"(?:\((?P<opened>[^\s()*]+)\*?|\*)(?P<closed>\))?")
_FIRST_ROW = re.compile(r"(?:\s*#.*\n)*\s*\S+\s+\d+\s+0[ \t]+(?:\S+[ \t]+){7}[(*]")


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    return bool(_FIRST_ROW.match(file.head_text))


def _sentences(file: InputFile, word: int, tag: int) -> Iterator[TaggedWords | BadRow]:
    for document, rows in blocks(file):
        words = []
        tags = []
        lines = []
        inside = None
        for number, cells in rows:
            bracket = _BRACKET.fullmatch(cells[tag]) if len(cells) > max(word, tag) else None
            if not bracket or (bracket["opened"] and inside) or (bracket[0] == "*)" and not inside):
                yield BadRow(number, f"column {tag + 1} has no bracket that fits here. Fix the row")
                continue
            words.append(cells[word])
            tags.append(f"B-{bracket['opened']}" if bracket["opened"] else f"I-{inside}" if inside else "O")
            lines.append(number)
            inside = None if bracket["closed"] else bracket["opened"] or inside
        if inside:
            yield BadRow(lines[-1], f"the bracket of {inside} is never closed. Fix the sentence")
        yield TaggedWords(words, tags, lines, document)


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    word = options.word_column or _WORD_COLUMN
    tag = options.tag_column or _TAG_COLUMN
    return from_words(file.path, "OntoNotes", _sentences(file, word - 1, tag - 1), options)
