"""What an output was made from. Comparing two origins tells whether a command is the same as before."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from maskmill.base.options import flag


def key_of(*values: Any) -> str:
    """Return a name for work that depends on these JSON values, and on nothing else."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def by_checksum(content: bytes) -> str:
    """Return the value of a setting that names a file, so that the file may move but not change."""
    return f"the one with checksum {hashlib.sha256(content).hexdigest()[:16]}"


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """Return how each setting has changed. One that `old` lacks is newer than the output, and hasn't."""
    return {
        name: f"was {old[name]} and is now {value}"
        for name, value in new.items()
        if name in old and old[name] != json.loads(json.dumps(value))
    }


@dataclass(frozen=True)
class Origin:
    settings: dict[str, Any]  # All that decides the output's bytes, by the name of its flag.
    inputs: dict[str, str] = field(default_factory=dict)  # Each file's checksum, if one can be appended.

    @property
    def key(self) -> str:
        return key_of(self.settings, self.inputs)

    def conflict(self, new: "Origin", may_change: tuple[str, ...] = ()) -> str | None:
        """Return a clause that says why `new` is not this origin with more files, or None if it is."""
        changed = changed_settings(self.settings, new.settings)
        if clauses := [
            f"{flag(name)} {change}" for name, change in changed.items() if name not in may_change
        ]:
            return "; ".join(clauses)
        for path, checksum in self.inputs.items():
            if path not in new.inputs:
                return f"{path} is no longer among the input"
            if new.inputs[path] != checksum:
                return f"{path} has changed since"
        return None
