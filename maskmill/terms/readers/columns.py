"""Deciding which columns of a table are the name, the synonyms, the id and the type, or refusing to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from shlex import quote

from maskmill.base.errors import InputError
from maskmill.corpus.tables.table import Table
from maskmill.terms.options import WHOLE_LINE
from maskmill.terms.readers import values
from maskmill.terms.readers.headers import meaning_of
from maskmill.terms.readers.request import ListRequest

_SHOWN_ROWS = 3
_SHOWN_CHARACTERS = 40
_ROWS_TO_JUDGE_BY = 20  # Fewer may each have a type of their own.

Filled = dict[int, list[str]]
"""The cells that aren't empty, of each column that has any."""


class UnclearColumns(InputError):
    """A table can't be read without --term-columns."""


@dataclass
class Columns:
    """The indices of the columns in each role. Only `synonyms` and `other_ids` may have several."""

    name: list[int] = field(default_factory=list)
    synonyms: list[int] = field(default_factory=list)
    id: list[int] = field(default_factory=list)
    type: list[int] = field(default_factory=list)
    other_ids: list[int] = field(default_factory=list)

    def roles(self) -> list[tuple[str, int]]:
        return [(role, column) for role, columns in vars(self).items() for column in columns]

    def unused(self, filled: Filled) -> list[int]:
        return sorted(filled.keys() - {column for _, column in self.roles()})

    def describe(self, names: Sequence[str]) -> str:
        """Return the roles in the form of --term-columns."""
        return ",".join(f"{role}={names[column] or column + 1}" for role, column in self.roles())


def _by_header(table: Table, filled: Filled) -> tuple[Columns, str | None]:
    """Return the likeliest roles, and what is in doubt, if anything."""

    def headed(meaning: str | None) -> list[int]:
        return [column for column in filled if meaning_of(table.header[column]) == meaning]

    names = headed("name") or headed("text") or headed("some_name")
    synonyms = headed("synonyms")
    either = headed("label") + headed("entity")
    if not names and either:
        is_type = synonyms and not headed("type") and values.are_common_types(filled[either[-1]])
        names = [] if is_type and len(either) == 1 else [either.pop()]
    # A country's code is no id in a list of cities.
    ids = headed("id") or [each for each in headed("some_id") if len(set(filled[each])) == len(filled[each])]
    columns = Columns(names[:1], synonyms, ids[:1], (headed("type") or either)[:1], headed("other_ids"))

    doubt = None
    if not names:
        others = [each for each in headed(None) if table.header[each] and not values.are_ids(filled[each])]
        names = [each for each in others if not synonyms or each < synonyms[0]] or synonyms[:1]
        columns = replace(columns, name=names[:1], synonyms=[each for each in synonyms if each != names[0]])
    if len(names) != 1:
        columns.name = columns.name or list(filled)[:1]
        doubt = "it isn't clear which column has the names"
    elif columns.type and columns.type[0] in either:
        labels = filled[columns.type[0]]
        if len(labels) > _ROWS_TO_JUDGE_BY and len(set(labels)) > len(labels) / 2:
            doubt = f"{table.names[columns.type[0]]} has too many values for types"
            columns = replace(columns, type=[], synonyms=columns.synonyms + columns.type)
    if not doubt and not columns.synonyms:
        for column in columns.unused(filled):
            if any("|" in cell and not values.is_code(cell) for cell in filled[column]):
                columns.synonyms = [column]
                return columns, f"{table.names[column]} may hold synonyms"
    return columns, doubt


def _type_column(table: Table, filled: Filled) -> list[int]:
    """Return the one column of a table with no header that clearly holds types, or none."""
    found = [column for column, cells in filled.items() if values.are_types(cells)]
    common = [column for column in found if values.are_common_types(filled[column])]
    if len(found) > 1:
        found = common or [column for column in found if values.repeat_often(filled[column])]
    if table.is_padded:  # Some surnames repeat, too.
        return [column for column in found if column in common or values.repeat_often(filled[column])][:1]
    if not found and len(filled) == 2:
        (left, left_cells), (right, right_cells) = filled.items()
        if values.are_types_by_shape(left_cells, right_cells) and not values.are_ids(left_cells):
            return [left]
        if values.are_types_by_shape(right_cells, left_cells) and not any(map(values.is_code, right_cells)):
            return [right]
    return found if len(found) == 1 else []


def _by_values(table: Table, filled: Filled) -> tuple[Columns, str | None]:
    """Return the likeliest roles in a table with no header, and what is in doubt, if anything."""
    if len(filled) == 1:
        return Columns(name=list(filled)), None
    columns = Columns(type=_type_column(table, filled))
    rest = columns.unused(filled)
    ids = [column for column in rest if values.are_ids(filled[column])]
    codes = ids or [column for column in rest if all(map(values.is_code, filled[column][1:]))]
    columns.id = codes[:1] if len(rest) > 1 and len(table.sample) > (not ids) else []
    columns.name = columns.unused(filled)[:1]
    if columns.unused(filled) or columns.id != (ids if len(rest) > 1 else []):
        columns.synonyms = columns.unused(filled)
        return columns, "it has no header that says what its columns are"
    if columns.type and _is_odd_first_type(filled[columns.type[0]]):
        return columns, "its first row may be a header"
    return columns, None


def _is_odd_first_type(types: list[str]) -> bool:
    return (
        types.count(types[0]) == 1 and values.repeat_often(types) and not values.are_common_types(types[:1])
    )


def heads_codes(filled: Filled) -> bool:
    """Return whether the first row has a word above a column of codes, as only a header does."""
    return any(
        len(cells) > 2 and not values.is_code(cells[0]) and all(map(values.is_code, cells[1:]))
        for cells in filled.values()
    )


def _refusal(
    table: Table, filled: Filled, columns: Columns, doubt: str, request: ListRequest
) -> UnclearColumns:
    """Return an error that shows the first rows in the likeliest roles, and the flag that confirms them."""
    columns = replace(columns, other_ids=[])
    names, rows = table.names, table.sample
    has_odd_type = columns.type and _is_odd_first_type(filled[columns.type[0]])
    if not table.header and (has_odd_type or heads_codes(filled)):
        names, rows = [cell.strip() for cell in rows[0]] + [""] * table.width, rows[1:]
    shown = [
        ", ".join(
            f"{role} {cells[column].strip()[:_SHOWN_CHARACTERS]!r}"
            for role, column in columns.roles()
            if column < len(cells)
        )
        for cells in rows[:_SHOWN_ROWS]
    ]
    preview = "".join(f"  {row}\n" for row in shown)
    otherwise = f"Otherwise give other columns, of {', '.join(table.names)}"
    if not table.header and table.dialect.delimiter != "\t":
        otherwise += f", or name={WHOLE_LINE} if each line is one term"
    if not columns.type and not request.type:
        otherwise += f". Say the terms' type as in `{request.with_type}`"
    return UnclearColumns(
        f"{table.path}: {doubt}. With `--term-columns {quote(columns.describe(names))}` its first rows "
        f"would be read as:\n{preview}{otherwise}."
    )


def choose_columns(table: Table, filled: Filled, request: ListRequest) -> Columns:
    """Return the role of each column. What the user gave goes before what the header or the values say."""
    columns, doubt = _by_header(table, filled) if table.header else _by_values(table, filled)
    given = {
        role: [table.column(name, "--term-columns") for name in names]
        for role, names in request.columns.items()
    }
    if given.get("name") and (doubt or not table.header):
        # A guess is not mixed with what the user said. Only headers that leave no doubt still count.
        certain = ("id", "type", "synonyms", "other_ids")
        kept = [
            (role, column)
            for role, column in columns.roles()
            if table.header and role in certain and meaning_of(table.header[column]) == role
        ]
        columns = Columns(**{role: [column for each, column in kept if each == role] for role in certain})
    taken = {column for chosen in given.values() for column in chosen}
    rest = {role: [each for each in chosen if each not in taken] for role, chosen in vars(columns).items()}
    columns = Columns(**rest | given)
    if not columns.name:
        columns.name = columns.unused(filled)[:1] or [0]
        doubt = "it isn't clear which column has the names"
    if doubt and not given.get("name"):
        raise _refusal(table, filled, columns, doubt, request)
    return columns
