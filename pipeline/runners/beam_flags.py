"""Beam's options, parsed as strictly as maskmill's own."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from apache_beam.io.aws.clients import client_options
from apache_beam.options import pipeline_options

from pipeline.base.buckets import Connection
from pipeline.base.errors import InputError


class _Parser(pipeline_options._BeamArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See Beam's pipeline options.")


def parse_beam_flags(flags: Sequence[str], own_flags: Sequence[str]) -> Any:
    """Beam alone would pass over a flag that it doesn't know, a misspelt one of ours included."""
    if any("dask" in flag.lower() for flag in flags):
        with suppress(ImportError):
            import apache_beam.runners.dask.dask_runner  # noqa: F401  It declares the --dask_* options.
    parser = _Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for kind in pipeline_options.PipelineOptions.__subclasses__():
        kind._add_argparse_args(parser)
    if unknown := parser.parse_known_args(flags)[1]:
        close = difflib.get_close_matches(unknown[0].partition("=")[0], own_flags, 1)
        cure = f"Did you mean {close[0]}?" if close else "See --help."
        raise InputError(f"Neither maskmill nor Beam knows {unknown[0]}. {cure}")
    return pipeline_options.PipelineOptions(list(flags))


def connection_of(options: Any) -> Connection:
    """Beam's --s3_*, --aws_* and --no_auth options."""
    s3 = client_options.get_client_kwargs(options, pipeline_options.S3Options)
    s3["api_version"] = options.view_as(pipeline_options.S3Options).s3_api_version
    given = {name: value for name, value in s3.items() if value is not None}
    return Connection(given, options.view_as(pipeline_options.GoogleCloudOptions).no_auth)
