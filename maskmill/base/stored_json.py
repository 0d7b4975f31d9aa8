"""Reading and writing the JSON files of datasets, models and runs."""

import json
from typing import Annotated, Any, TypeVar

import msgspec

from maskmill.base.errors import InputError
from maskmill.base.versions import check_format_version

Schema = TypeVar("Schema")
# --overwrite deletes the files that an index names, so they have to lie inside its folder.
RelativePath = Annotated[str, msgspec.Meta(pattern=r"^(?!/)(?!(.*/)?\.\.(/|$))[^\x00]+$")]


def parse_json(content: bytes, where: str) -> dict[str, Any]:
    """Parse a JSON object. `where` names the file in error messages."""
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON ({error}). Restore the file.") from None
    if not isinstance(parsed, dict):
        raise InputError(f"{where} should hold a JSON object. Restore the file.")
    return parsed


def dump_json(value: Any) -> bytes:
    """Return the content of an indented JSON file."""
    return (json.dumps(value, indent=2) + "\n").encode()


def as_schema(value: Any, schema: type[Schema], where: str) -> Schema:
    """Validate parsed JSON and return it as a dataclass or `msgspec.Struct`. Unknown keys are ignored."""
    try:
        return msgspec.convert(value, schema)
    except (msgspec.ValidationError, RecursionError) as error:
        reason = str(error).replace("`$.", "`").replace(" - at ", " at the key ")
        raise InputError(f"{where} is damaged: {reason}. Fix that, or restore the file.") from None


def parse_versioned(content: bytes, schema: type[Schema], newest: int, where: str) -> Schema:
    """Return a JSON file as its schema. Refuses one whose `format_version` is above `newest`."""
    parsed = parse_json(content, where)
    check_format_version(parsed.get("format_version"), newest, where)
    return as_schema(parsed, schema, where)
