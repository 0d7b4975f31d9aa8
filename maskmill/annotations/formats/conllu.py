"""CoNLL-U with the tags in its last column, as in `SpaceAfter=No|NE=B-PER`."""

import re
from collections.abc import Iterator

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.numbered_rows import blocks
from maskmill.annotations.options import AnnotationOptions
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow

_WIDTH = 10
_TAGGED_ROW = re.compile(r"(?m)^\d+\t(?:[^\t\n]*\t){8}(?:[^\t\n]*\|)?(NER?|name|[Ee]ntity|ner?)=[BIOESLU]\b")


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    return options.tag_column in (None, _WIDTH) and bool(_TAGGED_ROW.search(file.head_text))


def _sentences(file: InputFile, key: str, word: int) -> Iterator[TaggedWords | BadRow]:
    for document, rows in blocks(file):
        words = []
        tags = []
        lines = []
        for number, cells in rows:
            if len(cells) != _WIDTH:
                yield BadRow(number, f"{len(cells)} columns where CoNLL-U has {_WIDTH}. Fix the row")
            elif cells[0].isdigit():  # The others are ranges such as 1-2, and empty nodes such as 1.1.
                words.append(cells[word])
                tags.append(dict(item.partition("=")[::2] for item in cells[-1].split("|")).get(key, "O"))
                lines.append(number)
        yield TaggedWords(words, tags, lines, document)


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    key = _TAGGED_ROW.findall(file.head_text)[0]
    sentences = _sentences(file, key, min(options.word_column or 2, _WIDTH) - 1)
    return from_words(file.path, f"CoNLL-U, with the tags as {key}=", sentences, options)
