"""A table with a span in each row, as in `text,start,end,label`."""

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.formats import span_rows
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.shapes.rows import Row
from maskmill.annotations.shapes.spans import as_integer, named, named_offsets
from maskmill.annotations.spelling import is_typed
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import good_rows
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.corpus.tables.table import Table


def _names_offsets(cells: list[str]) -> bool:
    return bool(named_offsets(dict.fromkeys(cells, 0)))


def _column_names(table: Table) -> list[str]:
    """With no header, the last two neighbouring columns of numbers are the offsets."""
    if table.header:
        return table.names
    names = [f"column {number}" for number in table.names]
    rows = [cells for cells in table.sample if len(cells) == table.width]
    numeric = [
        all(as_integer(cell or 0) is not None for cell in column) for column in zip(*rows, strict=True)
    ]
    for column in reversed(range(len(numeric) - 1)):
        if numeric[column] and numeric[column + 1]:
            return [*names[:column], "start", "end", *names[column + 2 :]]
    return names


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    """A table of words may have offsets too. It also has tags, and its offsets lie beyond the word."""
    table = sniff_table(file, _names_offsets)
    names = _column_names(table)
    rows = [Row(0, "", dict(zip(names, cells, strict=False))) for cells in table.sample]
    has_offsets = any(as_integer(row.fields[name]) for row in rows for name in named("end", row.fields))
    has_tags = any(cell == "O" or is_typed(cell) for cells in table.sample for cell in cells)
    return bool(table.header and has_offsets and not has_tags) or span_rows.recognizes(rows)


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    table = sniff_table(file, _names_offsets)
    names = _column_names(table)
    file.is_verbatim = True  # The offsets count the line ends inside a cell as they are stored.
    rows = [
        Row(line, f"line {line}", dict(zip(names, cells, strict=True)))
        for line, cells in good_rows(table.rows(file))
        if cells and cells != table.header
    ]
    return from_offsets(file.path, *span_rows.read(file.path, rows, options), options)
