"""Reading the documents of a task."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document, in_pieces
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.layout import find_layout
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range, owned_bytes
from maskmill.corpus.tally import KEPT_EXAMPLES, Problem, Tally


@contextmanager
def _open_unchanged(part: Range, encoding: str | None) -> Iterator[InputFile]:
    try:
        with open_input(part.path, encoding) as file:
            if file.end == part.size:
                yield file
            if file.size() == part.size:
                return
    except FileNotFoundError:
        pass
    raise InputError(
        f"{part.path} changed while the job ran. Run it again when nothing writes to the corpus."
    )


def _read_range(file: InputFile, part: Range, options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    def report(bad: BadRow, kind: str) -> None:
        problem = Problem(part.path, file.start if layout and layout.reader.boundary else 0, bad)
        if options.on_error == "fail":
            raise problem.as_error() from None
        tally.counts.update(["skipped", kind])
        if len(tally.problems) < KEPT_EXAMPLES:
            tally.problems.append(problem)

    layout = part.layout
    try:
        layout = layout or find_layout(file, options)
        if not part.start:
            tally.layouts[layout.description] += 1
            tally.counts.update(layout.reader.counts)
        if span := owned_bytes(file.stored, part, layout):
            file.start, file.end = span
            for row in layout.reader.read(file):
                if isinstance(row, BadRow):
                    report(row, "skipped_rows")
                else:
                    yield row
    except BadRow as bad:
        if layout or not part.start:  # A file that can't be read at all counts once.
            report(bad, "skipped_files")


def read_whole_documents(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    """The text of each row as it stands in the file, even if it is empty."""
    for part in task:
        with _open_unchanged(part, options.encoding) as file:
            yield from _read_range(file, part, options, tally)


def read_documents(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[Document]:
    return in_pieces(read_whole_documents(task, options, tally), tally)
