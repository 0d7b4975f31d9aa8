"""The JSON files that lie beside datasets, models and runs."""

import json
from typing import Any, TypeVar

import msgspec

from maskmill.base.errors import InputError

Schema = TypeVar("Schema")


def parse_json(content: bytes, where: str) -> dict[str, Any]:
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON ({error}). Restore the file.") from None
    if not isinstance(parsed, dict):
        raise InputError(f"{where} should hold a JSON object. Restore the file.")
    return parsed


def dump_json(value: Any) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def as_schema(value: Any, schema: type[Schema], where: str) -> Schema:
    """Check parsed JSON against a dataclass or a `msgspec.Struct`. Keys that it lacks are passed over."""
    try:
        return msgspec.convert(value, schema)
    except (msgspec.ValidationError, RecursionError) as error:
        reason = str(error).replace("`$.", "`").replace(" - at ", " at the key ")
        raise InputError(f"{where} is damaged: {reason}. Mend that, or restore the file.") from None
