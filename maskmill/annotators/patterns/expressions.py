"""A user's regular expressions. RE2 runs them, in time that is linear in the text whatever they are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from maskmill.annotations.passage import Range
from maskmill.annotations.spelling import clean_type
from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.corpus.input_file import open_input
from maskmill.corpus.problems import good_rows, located

# In bytes. One search is linear, but `a*b|a` would read to the end of the text for each of its matches.
LONGEST_MATCH = 16_384
_GROUP = b"entity"
_HEADER = re.compile(r"(?i)(type|label|entity|name)[^\t]*\t(pattern|regex|regular|expression)")
_EXPRESSION_SYNTAX = re.compile(r"[][\\{}+*?|^$]")


@lru_cache(maxsize=4096)
def _compiled(expression: str) -> Any:
    re2 = require("re2")
    options = re2.Options()
    options.log_errors = False
    return re2.compile(expression.encode(), options)


def _starts_character(encoded: bytes, offset: int) -> bool:
    return offset >= len(encoded) or encoded[offset] & 0xC0 != 0x80


@dataclass(frozen=True)
class Expression:
    """Finds its matches, or of each only the group named `entity` if it has one."""

    expression: str

    def fault(self) -> str | None:
        """Returns what makes it unusable, if anything does."""
        try:
            compiled = _compiled(self.expression)
        except require("re2").error as error:
            return (
                f"RE2 can't read it ({error.args[0].decode(errors='replace')}). It has no look-around or "
                "back-references: to find only a part of the match, put that in (?P<entity>...)"
            )
        return "it matches an empty text. Use + in place of * or ?" if compiled.fullmatch(b"") else None

    def _byte_ranges(self, encoded: bytes) -> Iterator[Range]:
        compiled = _compiled(self.expression)
        group = compiled.groupindex.get(_GROUP, 0)
        position = 0
        while position < len(encoded):
            limit = position + 2 * LONGEST_MATCH
            match = compiled.search(encoded, position, limit)
            if match and (match.start() < position + LONGEST_MATCH or limit >= len(encoded)):
                yield match.span(group)
                position = max(match.end(), position + 1)
            else:
                position += LONGEST_MATCH

    def __call__(self, text: str) -> Iterator[Range]:
        """Yields the offsets of the matches, in characters."""
        encoded = text.encode(errors="replace")
        byte_offset = 0
        offset = 0
        for start, end in self._byte_ranges(encoded):
            # `\C` matches one byte, which may be half a character.
            if start < end and _starts_character(encoded, start) and _starts_character(encoded, end):
                offset += len(encoded[byte_offset:start].decode())
                byte_offset = start
                yield offset, offset + len(encoded[start:end].decode())


def _unquoted(cell: str, quotes_all: bool) -> str:
    """Undo a spreadsheet's quoting. Unless it quotes all cells, it quotes those with a quote or a comma."""
    inner = cell[1:-1]
    is_quoted = cell == f'"{inner}"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted and (quotes_all or '"' in inner or "," in inner) else cell


def _parse_row(line: str, where: str) -> tuple[str, str]:
    cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
    if len(cells) != 2:
        raise InputError(
            f"{where}: expected a type, one tab and a regular expression. Write a tab inside the expression "
            r"as \t, and start a comment with #."
        )
    type, expression = cells
    return clean_type(type.strip('"')), _unquoted(expression, quotes_all=type.startswith('"'))


def read_expressions(path: str) -> list[tuple[str, str]]:
    """Returns the type and the regular expression on each line of a TSV file."""
    rows: list[tuple[str, str]] = []
    with open_input(path) as file, located(path):
        for number, _, line in good_rows(file.whole_lines()):
            if not line.strip() or line.startswith("#"):
                continue
            where = f"{path}, line {number}"
            type, expression = _parse_row(line, where)
            if not rows and _HEADER.match(f"{type}\t{expression}"):
                continue
            if _EXPRESSION_SYNTAX.search(type):
                raise InputError(
                    f"{where}: the first cell is no type's name. Put the type first, in letters."
                )
            if fault := Expression(expression).fault():
                raise InputError(f"{where}: {fault}.")
            rows.append((type, expression))
    if not rows:
        raise InputError(f"{path} has no patterns. Give each line a type, a tab and a regular expression.")
    return rows
