"""Beam's options for buckets (--s3_*, --aws_* and --no_auth), as the storage layer takes them."""

from typing import Any

from apache_beam.io.aws.clients.client_options import get_client_kwargs
from apache_beam.options.pipeline_options import AwsOptions, GoogleCloudOptions, PipelineOptions, S3Options

from maskmill.base.buckets import Connection


def bucket_options(options: PipelineOptions) -> dict[str, Any]:
    """Those that were given. They travel in the job's graph, as not every runner tells its workers."""
    given = {"no_auth": options.view_as(GoogleCloudOptions).no_auth}
    for kind in (AwsOptions, S3Options):
        given |= options.view_as(kind).get_all_options(drop_default=True, current_only=True)
    return {name: value for name, value in given.items() if value}


def connection_of(given: dict[str, Any]) -> Connection:
    if not given:
        return Connection()
    s3 = get_client_kwargs(given, S3Options) | {"api_version": given.get("s3_api_version")}
    return Connection({name: value for name, value in s3.items() if value is not None}, "no_auth" in given)
