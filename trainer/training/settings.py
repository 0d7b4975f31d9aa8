"""The rule that decides a run's settings, so that a resumed run keeps the ones it began with."""

from collections.abc import Mapping
from typing import Any


def resolve_settings(
    given: Mapping[str, Any], stored: Mapping[str, Any] | None, defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Return each setting as the user gave it, else as the resumed run stored it, else its default.

    A given value of None means that it was not given, while a stored None is a value like any other.
    `stored` is None for a new run. The result has the names in `given` and `defaults`, and no others.
    """
    stored = stored or {}
    resolved = {}
    for name in {**defaults, **given}:
        if given.get(name) is not None:
            resolved[name] = given[name]
        elif name in stored:
            resolved[name] = stored[name]
        else:
            resolved[name] = defaults.get(name)
    return resolved
