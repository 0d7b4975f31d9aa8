"""Reading the documents of a task: verbatim for tagging, or normalized for tokenizing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document, in_pieces
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.layout import FileLayout, find_layout
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range, owned_bytes
from maskmill.corpus.tally import KEPT_EXAMPLES, Problem, Tally


@contextmanager
def open_unchanged(byte_range: Range, encoding: str | None) -> Iterator[InputFile]:
    """Open a range's file, and check before and after reading that it still has the planned size."""
    try:
        with open_input(byte_range.path, encoding) as file:
            if file.end == byte_range.size:
                yield file
            if file.size() == byte_range.size:
                return
    except FileNotFoundError:
        pass
    raise InputError(
        f"{byte_range.path} changed while the job ran. Run it again when nothing writes to the corpus."
    )


def _has_text(row: Document | BadRow) -> bool:
    return isinstance(row, Document) and bool(row.text) and not row.text.isspace()


def _has_text_anywhere(file: InputFile, size: int, layout: FileLayout) -> bool:
    """Return whether a whole file has a document with text, reading no further than the first."""
    file.start = 0
    file.end = size
    with suppress(BadRow):
        return any(map(_has_text, layout.reader.read(file)))
    return False


def _read_range(
    file: InputFile, byte_range: Range, options: CorpusOptions, tally: Tally
) -> Iterator[Document]:
    """Yield the documents that start in a range. A bad row is raised or counted, as --on-error says."""
    layout = byte_range.layout
    is_first_range = byte_range.start == 0
    has_text = False

    def report(bad: BadRow, counter: str) -> None:
        offset = file.start if layout and layout.reader.boundary else 0
        problem = Problem(byte_range.path, offset, bad)
        if options.on_error == "fail":
            raise problem.as_error() from None
        tally.counts.update(["skipped", counter])
        if len(tally.problems) < KEPT_EXAMPLES:
            tally.problems.append(problem)

    try:
        layout = layout or find_layout(file, options)
        if is_first_range:
            tally.layouts[layout.description] += 1
            tally.counts.update(layout.reader.counts)
        if owned := owned_bytes(file.stored, byte_range, layout):
            file.start, file.end = owned
            for row in layout.reader.read(file):
                if isinstance(row, BadRow):
                    report(row, "skipped_rows")
                else:
                    has_text = has_text or _has_text(row)
                    yield row
    except BadRow as bad:
        if layout or is_first_range:  # A file that can't be read at all counts once.
            report(bad, "skipped_files")

    # The first range speaks for the file, so that the result doesn't depend on how it was split.
    if is_first_range and byte_range.size and not has_text:
        is_split = byte_range.end < byte_range.size
        if not (is_split and layout and _has_text_anywhere(file, byte_range.size, layout)):
            tally.files_without_text.add(byte_range.path)


def read_whole_documents(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    """Yield each document exactly as it is stored, even if it is empty.

    `Document.stored_span` converts offsets into its text to offsets into the user's.
    """
    for byte_range in task:
        with open_unchanged(byte_range, options.encoding) as file:
            file.is_verbatim = True
            yield from _read_range(file, byte_range, options, tally)


def read_raw_documents(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    """Yield the documents that `in_pieces` takes. They may be empty, and a huge one may be in pieces."""
    for byte_range in task:
        if byte_range.size:
            with open_unchanged(byte_range, options.encoding) as file:
                yield from _read_range(file, byte_range, options, tally)


def read_documents(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    """Yield documents that are ready to tokenize."""
    return in_pieces(read_raw_documents(task, options, tally), tally)
