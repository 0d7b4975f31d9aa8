"""Settings declared once: a frozen dataclass gives the flag, its help and its check."""

import argparse
import dataclasses
import difflib
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from maskmill.base.errors import InputError

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] | None = None,
    metavar: str | None = None,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    bounds = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    bounds = {name: bound for name, bound in bounds.items() if bound is not None}
    metadata = {"help": help, "choices": choices, "metavar": metavar, "bounds": bounds}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_paths(given: Paths) -> list[str]:
    return [os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def _takes_several(field: dataclasses.Field[Any]) -> bool:
    return typing.get_origin(field.type) is tuple


def _value_type(field: dataclasses.Field[Any]) -> Any:
    """`int` for `int`, `int | None` and `tuple[int, ...]`."""
    return (typing.get_args(field.type) or [field.type])[0]


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, choices, bounds = _value_type(field), field.metadata["choices"], field.metadata["bounds"]

    def refuse(wanted: str) -> InputError:
        return InputError(f"{flag(field.name)} must be {wanted}, but is {value!r}.")

    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, {int: numbers.Integral, float: numbers.Real}.get(kind, kind)):
        raise refuse(f"of type {kind.__name__}")
    value = kind(value)
    if choices and value not in choices:
        raise refuse("one of " + ", ".join(choices))
    if bounds and not (
        bounds.get("at least", -math.inf) <= value <= bounds.get("at most", math.inf)
        and bounds.get("above", -math.inf) < value < bounds.get("below", math.inf)
    ):
        raise refuse(" and ".join(f"{name} {bound}" for name, bound in bounds.items()))
    return value


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of the dataclasses whose fields are made by `option`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if _takes_several(field):
                is_one = isinstance(value, str) or not isinstance(value, Iterable)
                values = () if value is None else [value] if is_one else value
                object.__setattr__(self, field.name, tuple(_checked(field, each) for each in values))
            elif value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser, title: str) -> None:
        group = parser.add_argument_group(title)
        for field in dataclasses.fields(cls):
            kind, help, choices = _value_type(field), field.metadata["help"], field.metadata["choices"]
            if kind is bool:
                group.add_argument(flag(field.name), action="store_true", help=help)
                continue
            usual_metavar = None if choices else {int: "N", float: "X", str: "NAME"}[kind]
            several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
            group.add_argument(
                flag(field.name),
                type=kind,
                choices=choices,
                metavar=field.metadata["metavar"] or usual_metavar,
                help=help if field.default in (None, ()) else f"{help} (default: %(default)s)",
                **several if _takes_several(field) else {"default": field.default},
            )

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Take this class's fields from parsed flags or a stored file, which may hold more."""
        return cls(**{f.name: values[f.name] for f in dataclasses.fields(cls) if f.name in values})


def setting_names(kinds: Iterable[type[Options]]) -> list[str]:
    return [field.name for kind in kinds for field in dataclasses.fields(kind)]


def keywords(args: argparse.Namespace, *kinds: type[Options]) -> dict[str, Any]:
    """The parsed flags of these classes, for the function that a command calls."""
    return {name: getattr(args, name) for name in setting_names(kinds)}


def from_keywords(given: Mapping[str, Any], *kinds: type[Options]) -> list[Any]:
    """One instance of each class from a function's keyword arguments, none of which may be left over."""
    known = setting_names(kinds)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            cure = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
            raise InputError(f"There is no setting {name!r}. {cure}")
    return [kind.pick(given) for kind in kinds]
