"""A delimited table once it is sniffed: its rows, its columns by name or number, and refusals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from maskmill.base.errors import InputError
from maskmill.corpus.input_file import LONGEST_ROW, InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.tables.header import is_padded, stripped
from maskmill.corpus.tables.rows import Cells, Dialect, Row, RowParser

_SHOWN_ROWS = 3
_SHOWN_CHARACTERS = 30


@dataclass(frozen=True)
class Table:
    """What the first rows of a file show. The cells here keep any spaces around them."""

    path: str
    dialect: Dialect
    width: int  # The header's number of cells, or else the commonest.
    titles: list[Cells]  # The rows above the header.
    header: Cells  # Empty if there is none.
    header_line: int  # The header's last line, or 0.
    sample: list[Cells]  # The first rows below the header, but blank ones.

    @property
    def names(self) -> Cells:
        """The name of each column. One with no header, or with a name that is taken, has its number."""
        names = stripped(self.header)
        return [
            names[column] if names and names[column] not in names[:column] else str(column + 1)
            for column in range(self.width)
        ]

    @property
    def regularity(self) -> float:
        """The share of the sampled rows that have `width` cells: 0 if there are none."""
        return sum(len(cells) == self.width for cells in self.sample) / max(1, len(self.sample))

    @property
    def is_padded(self) -> bool:
        """Whether a space follows the delimiters of most rows, as in prose and in "Finch, Orla"."""
        rows = [self.header] if self.header else self.sample
        return sum(map(is_padded, rows)) > len(rows) / 2

    def rows(self, file: InputFile, ragged: bool = False) -> Iterator[Row | BadRow]:
        """Yield the rows below the header, blank ones too. One of another width is bad, unless `ragged`."""
        lines = dropwhile(lambda line: line[0] <= self.header_line, file.lines(LONGEST_ROW + 1))
        return iter(RowParser(lines, self.dialect, self.width, ragged))

    def column(self, given: str, flag: str) -> int:
        """Return the index of the column that the user gave with `flag`: by name in any case, or number."""
        names = self.names
        folded = [name.casefold() for name in names]
        if given in names:
            return names.index(given)
        if given.casefold() in folded:
            return folded.index(given.casefold())
        if given.isdecimal() and 1 <= int(given) <= self.width:
            return int(given) - 1
        raise self.refusal(f"there is no column {given!r}", f"Give {flag} one of these: {', '.join(names)}")

    def refusal(self, problem: str, cure: str) -> InputError:
        """Return an error that states the problem and the cure, and shows how the first rows are split."""
        shown = [
            ", ".join(
                f"{name}={cell.strip()[:_SHOWN_CHARACTERS]!r}"
                for name, cell in zip(self.names, cells, strict=False)
            )
            for cells in self.sample[:_SHOWN_ROWS]
        ]
        preview = "\n  ".join([" Its first rows are:", *shown]) if shown else ""
        return InputError(f"{self.path}: {problem}. {cure}.{preview}")
