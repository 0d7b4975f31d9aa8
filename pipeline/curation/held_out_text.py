"""Reading the text of the files that --decontaminate names, which are annotation files or raw corpora."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.spelling import is_typed
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import open_input
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from pipeline.curation.contamination import SHORTEST_RUN, ForbiddenRuns

_MOST_COLUMNS = 12
_SAMPLED_LINES = 200
_ANY_TAG_NAMES = ",".join(["O", *(f"B-T{number}" for number in range(1, 1000))])  # Only the words matter.
_LIST_OF_WORDS = re.compile(r'"(tokens|words)"\s*:\s*\[\s*"')


def _has_tag(line: str) -> bool:
    """Return whether a line looks like a word with its tags, or like a row of CoNLL-U."""
    cells = re.split(r"[\s,;]+", line.strip())[1:]
    tags = [cell == "O" or is_typed(cell) for cell in cells]
    is_numbered = len(cells) == 1 and cells[0].isdecimal()
    is_conllu = line.count("\t") == 9 and line[0].isdecimal()
    return is_numbered or is_conllu or (any(tags) and (tags[-1] or len(cells) < _MOST_COLUMNS))


def _is_tagged_by_word(path: str, encoding: str | None) -> bool:
    """Return whether a file has tags among its words, so that as raw text it would match nothing."""
    with suppress(BadRow), open_input(path, encoding) as file:
        head = file.head_text
        lines = [line for line in head.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES] if line.strip()]
        rows = [line for line in lines if not line.startswith("#")]
        return sum(map(_has_tag, rows)) > len(rows) / 2 or bool(_LIST_OF_WORDS.search(head))
    return False


def _annotated_texts(path: str, options: AnnotationOptions) -> list[str]:
    data = read_annotations(path, options)
    return [*(passage.text for passage in data.passages), *data.unused_texts]


def _texts_by_any_tag_column(path: str, options: AnnotationOptions) -> list[str]:
    """Return the text of a file in which several columns could be the tags: the one with the most words."""
    readings = []
    for column in range(1, _MOST_COLUMNS + 1):
        with suppress(InputError):
            readings.append(_annotated_texts(path, replace(options, tag_column=column)))
    return max(readings, key=lambda texts: len({word for text in texts for word in text.split()}), default=[])


def _corpus_texts(path: str, size: int, options: CorpusOptions) -> list[str]:
    """Return the texts of a raw file. The flags for the corpus apply only if they fit it."""

    def read(options: CorpusOptions) -> list[str]:
        return [document.text for document in read_documents([Range(path, size, 0, size)], options, Tally())]

    options = replace(options, id_field=None, on_error="fail")
    with suppress(InputError):
        return read(options)
    return read(replace(options, format="auto", text_field=None))


def _texts_of(path: str, size: int, options: CorpusOptions) -> list[str]:
    """Return all the text of one file, or refuse it."""
    annotation_options = AnnotationOptions(encoding=options.encoding, tag_names=_ANY_TAG_NAMES)
    try:
        return _annotated_texts(path, annotation_options)
    except InputError as error:
        why_not = str(error)
    if _is_tagged_by_word(path, options.encoding):
        if texts := _texts_by_any_tag_column(path, annotation_options):
            return texts
    else:
        try:
            texts = _corpus_texts(path, size, options)
        except InputError as error:
            why_not = str(error)
        else:
            log.info(f"--decontaminate reads {path} as raw text.")
            return texts
    # The readers' own cures may name flags that are meant for --input, or for other commands.
    cause = re.sub(r"\.\s+[^.]*--.*", ".", why_not, flags=re.DOTALL)
    raise InputError(
        f"--decontaminate can't use {cause} Fix the file, or give its texts as plain UTF-8 text."
    )


def _documents_of(given: str, options: CorpusOptions) -> Iterator[Document]:
    try:
        sizes = list_files([given]).sizes
    except InputError as error:
        raise InputError(str(error).replace("--input", "--decontaminate")) from None
    for path, size in sizes.items():
        yield from (Document(path, text) for text in _texts_of(path, size, options))


def read_test_files(paths: Sequence[str], options: CorpusOptions) -> bytes:
    """Return the serialized n-grams of the test files. Refuses a path that gives none."""
    each_path = []
    for path in paths:
        each_path.append(ForbiddenRuns.of(_documents_of(path, options)))
        if not len(each_path[-1].runs):
            raise InputError(
                f"--decontaminate {path} has no text of {SHORTEST_RUN} words or more, so nothing could "
                "match. Name the test corpus or the annotation file itself."
            )
    return ForbiddenRuns.union(each_path).to_bytes()
