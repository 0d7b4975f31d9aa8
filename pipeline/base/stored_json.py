"""The JSON files that lie beside datasets, models and runs."""

import json
from typing import Any

from pipeline.base.errors import InputError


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
