"""Lists in an Excel workbook. Each visible sheet is a table."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.base.terminal import log
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import located
from maskmill.corpus.tables.rows import Row
from maskmill.terms.concepts import ConceptList
from maskmill.terms.readers.request import ListRequest
from maskmill.terms.readers.table import read_table, split_header

_ABOUT_THE_BOOK = re.compile(r"read ?me|about|notes?|info(rmation)?|licen[cs]e|cover|legend|metadata", re.I)
_UNNAMED = re.compile(r"sheet ?\d*", re.I)


def _rows(sheet: Any) -> list[Row]:
    """Return the rows that aren't blank, without the columns that are."""
    sheet.reset_dimensions()  # Some programs store wrong ones.
    rows = []
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value).strip() for value in values]
        if any(cells):
            rows.append(Row(number, cells))
    used = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    return [Row(line, [cells[each] if each < len(cells) else "" for each in used]) for line, cells in rows]


def _sheets(file: InputFile) -> dict[str, list[Row]]:
    openpyxl = require("openpyxl")
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and other things that aren't read.
            book = openpyxl.load_workbook(io.BytesIO(file.binary().read()), read_only=True, data_only=True)
            sheets = {each.title: _rows(each) for each in book.worksheets if each.sheet_state == "visible"}
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError):
        raise InputError(f"{file.path} is no Excel workbook. Unpack it, or save it as xlsx or CSV.") from None
    return {title: rows for title, rows in sheets.items() if rows}


def read_workbook(file: InputFile, request: ListRequest) -> Iterator[ConceptList]:
    """Yield a list for each sheet. Several sheets are like a folder: the name of each may be its type."""
    sheets = _sheets(file)
    lists = {title: rows for title, rows in sheets.items() if not _ABOUT_THE_BOOK.fullmatch(title)} or sheets
    for title in sorted(sheets.keys() - lists.keys()):
        log.info(f"{request.path}: the sheet {title} is taken for notes. If it is a list, rename it.")
    for title, rows in lists.items():
        sheet = request
        if len(lists) > 1 and not _UNNAMED.fullmatch(title):
            sheet = replace(request, path=f"{request.path}/{title}", is_in_folder=True)
        with located(sheet.path):
            yield read_table(*split_header(rows, sheet), sheet, "a sheet")
