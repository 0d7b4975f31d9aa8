"""Ids as annotation files write them: several to a span, and with or without a prefix."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from maskmill.linking.links import Target

Value = TypeVar("Value")

_NO_ID = frozenset(["", "-", "-1", "nil", "none", "null", "cui-less"])


def split_ids(written: str) -> list[str]:
    """Return the ids in a span's `D1|D2` or `D1+D2`, without those that say that it has none."""
    separators = r"\|" if "://" in written else r"[|+,;]"
    return [id for part in re.split(separators, written) if (id := part.strip()).lower() not in _NO_ID]


class IdTable(Generic[Value]):
    """Looks values up by id. `MESH:D1`, `MeSH:D1` and `D1` are one id, but `HP:1` and `DOID:1` are two."""

    def __init__(self, items: Iterable[tuple[str, Value]]) -> None:
        self._by_local_id = defaultdict[str, list[tuple[str, Value]]](list)
        for id, value in items:
            prefix, _, local_id = id.rpartition(":")
            self._by_local_id[local_id].append((prefix.casefold(), value))

    def get(self, id: str) -> list[Value]:
        """Return the values of the id with its own prefix if there are any, else those where one has none."""
        prefix, _, local_id = id.rpartition(":")
        found = self._by_local_id.get(local_id, [])
        same = [value for other, value in found if other == prefix.casefold()]
        return same or [value for other, value in found if not (prefix and other)]


class TargetsById:
    """Finds the targets that an annotation's id stands for: by their main id, or else by another."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._main = IdTable((target.id, target) for target in targets)
        self._other = IdTable((id, target) for target in targets for id in target.other_ids)

    def get(self, id: str) -> list[Target]:
        return self._main.get(id) or self._other.get(id)

    def all(self, ids: Iterable[str]) -> list[Target]:
        """Return the targets that have any of these ids, as their main id or not."""
        return [target for id in ids for table in (self._main, self._other) for target in table.get(id)]
