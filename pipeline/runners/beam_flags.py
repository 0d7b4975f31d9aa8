"""Beam's options, as flags or as keywords, parsed as strictly as maskmill's own."""

import difflib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from apache_beam.options import pipeline_options

from maskmill.base.errors import InputError
from maskmill.base.options import flag


class _Parser(pipeline_options._BeamArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See Beam's pipeline options.")


def _unknown(name: str, known: Sequence[str]) -> InputError:
    close = difflib.get_close_matches(name.partition("=")[0], known, 1)
    cure = f"Did you mean {close[0]}?" if close else "See --help."
    return InputError(f"Neither maskmill nor Beam knows {name}. {cure}")


def _as_flags(name: str, value: Any, actions: Mapping[str, Any]) -> list[str]:
    if value is None or value is False:
        return [f"--no_{name}"] if value is False and f"--no_{name}" in actions else []
    if actions[f"--{name}"].nargs == 0:
        return [f"--{name}"]
    values = value if isinstance(value, list | tuple) else [value]
    return [f"--{name}={json.dumps(each) if isinstance(each, dict) else each}" for each in values]


def parse_beam_options(keywords: Mapping[str, Any], own_names: Sequence[str]) -> Any:
    """The keyword `beam_flags` holds options as a command line has them.

    Beam alone would skip an option that it doesn't know, a misspelt one of ours included.
    """
    if "dask" in str(keywords).lower():
        with suppress(ImportError):
            import apache_beam.runners.dask.dask_runner  # noqa: F401  It declares the --dask_* options.
    parser = _Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for kind in pipeline_options.PipelineOptions.__subclasses__():
        kind._add_argparse_args(parser)
    flags = list(keywords.get("beam_flags", ()))
    for name in sorted(keywords.keys() - {"beam_flags"}):
        if f"--{name}" not in parser._option_string_actions:
            raise _unknown(name, own_names)
        flags += _as_flags(name, keywords[name], parser._option_string_actions)
    if unknown := parser.parse_known_args(flags)[1]:
        raise _unknown(unknown[0], list(map(flag, own_names)))
    return pipeline_options.PipelineOptions(flags)
