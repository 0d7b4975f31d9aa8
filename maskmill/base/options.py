"""Settings declared once: each field of a frozen dataclass defines a flag, its help and its validation."""

import argparse
import dataclasses
import difflib
import math
import numbers
import os
import typing
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
    """Return a dataclass field for an `Options` class, with its help text and allowed values."""
    bounds = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    bounds = {name: bound for name, bound in bounds.items() if bound is not None}
    metadata = {"help": help, "choices": choices, "metavar": metavar, "bounds": bounds}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    """Return the flag for a setting's name, such as `--batch-size` for `batch_size`."""
    return "--" + name.replace("_", "-")


def as_arguments(settings: Mapping[str, Any]) -> Iterator[list[str]]:
    """Yield each setting as its flag and its values. None, False and no values are left out."""
    for name, value in settings.items():
        if value is True:
            yield [flag(name)]
        elif value is not None and value is not False and value not in ((), []):
            yield [flag(name), *map(str, value if isinstance(value, list | tuple) else [value])]


def as_paths(given: Paths) -> list[str]:
    """Return one path, or several, as a list of strings."""
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    return [os.fspath(path) for path in given]


def _takes_several(field: dataclasses.Field[Any]) -> bool:
    return typing.get_origin(field.type) is tuple


def _value_type(field: dataclasses.Field[Any]) -> Any:
    """Return the type of one value: `int` for `int`, `int | None` and `tuple[int, ...]` alike."""
    return (typing.get_args(field.type) or [field.type])[0]


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """Validate one value of a field, and return it converted to the field's type."""
    kind = _value_type(field)
    choices = field.metadata["choices"]
    bounds = field.metadata["bounds"]

    def refuse(wanted: str) -> InputError:
        return InputError(f"{flag(field.name)} must be {wanted}, but is {value!r}.")

    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    accepted_type = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)  # NumPy's scalars too.
    if not isinstance(value, accepted_type):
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


def _as_iterable(value: Any) -> Iterable[Any]:
    """Return the values of a setting that takes several, given None, one value or many."""
    if value is None:
        return ()
    is_single = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if is_single else value


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of the dataclasses whose fields are made by `option`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if _takes_several(field):
                values = tuple(_checked(field, each) for each in _as_iterable(value))
                object.__setattr__(self, field.name, values)
            elif value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser, title: str, shared: Collection[str] = ()) -> None:
        """Add a flag for each field under the heading `title`, but for those `shared` with another class."""
        group = parser.add_argument_group(title)
        for field in dataclasses.fields(cls):
            if field.name in shared:
                continue
            kind = _value_type(field)
            help = field.metadata["help"]
            choices = field.metadata["choices"]
            if kind is bool:
                group.add_argument(flag(field.name), action="store_true", help=help)
                continue
            default_metavar = None if choices else {int: "N", float: "X", str: "NAME"}[kind]
            arity: dict[str, Any] = {"default": field.default}
            if _takes_several(field):
                arity = {"nargs": "+", "action": "extend", "default": []}
            group.add_argument(
                flag(field.name),
                type=kind,
                choices=choices,
                metavar=field.metadata["metavar"] or default_metavar,
                help=help if field.default in (None, ()) else f"{help} (default: %(default)s)",
                **arity,
            )

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Return an instance from parsed flags or a stored file. Other keys are ignored."""
        return cls(**{f.name: values[f.name] for f in dataclasses.fields(cls) if f.name in values})


def setting_names(kinds: Iterable[type[Options]]) -> list[str]:
    """Return the field names of these classes."""
    return [field.name for kind in kinds for field in dataclasses.fields(kind)]


def keywords(args: argparse.Namespace, *kinds: type[Options]) -> dict[str, Any]:
    """Return the parsed flags of these classes as keyword arguments for a command's function."""
    return {name: getattr(args, name) for name in setting_names(kinds)}


def from_keywords(given: Mapping[str, Any], *kinds: type[Options]) -> list[Any]:
    """Return one instance of each class from a function's keyword arguments. Refuses an unknown keyword."""
    known = setting_names(kinds)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            cure = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
            raise InputError(f"There is no setting {name!r}. {cure}")
    return [kind.pick(given) for kind in kinds]
