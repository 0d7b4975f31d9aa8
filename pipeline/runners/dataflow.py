"""What is particular to Dataflow: checking its options, and following a job that outlives this process."""

from collections.abc import Sequence
from typing import Any

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator

from maskmill.base import storage
from maskmill.base.errors import InputError, LostJob, RunError
from maskmill.base.terminal import log


def check_options(options: PipelineOptions, runner: Any, paths: Sequence[str]) -> None:
    """`paths` are those that the workers will open."""
    cloud = options.view_as(GoogleCloudOptions)
    # Checked before Beam's own validation, which would go and create a bucket.
    for name in ("project", "region", "temp_location"):
        if not getattr(cloud, name):
            raise InputError(
                f"Dataflow needs --{name}. Give --project, --region and --temp_location gs://..."
            )
    if not cloud.temp_location.startswith("gs://"):
        raise InputError(f"--temp_location must be a gs:// path, but is {cloud.temp_location}.")
    if errors := PipelineOptionsValidator(options, runner).validate():
        raise InputError(" ".join(errors))
    for path in paths:
        if not storage.is_url(path):
            raise InputError(f"Dataflow workers can't reach {path}. Use a gs:// or s3:// path.")


def follow(result: Any, options: PipelineOptions) -> None:
    """Wait for a submitted job."""
    from apache_beam.runners.dataflow.dataflow_runner import DataflowRuntimeException

    cloud = options.view_as(GoogleCloudOptions)
    job = result.job_id()
    link = f"https://console.cloud.google.com/dataflow/jobs/{cloud.region}/{job}?project={cloud.project}"
    log.info(f"Dataflow job {job}: {link}")
    try:
        result.wait_until_finish()
    except DataflowRuntimeException as error:
        cause = str(error).strip().splitlines()[-1]  # A worker's traceback ends with it.
        raise RunError(f"Dataflow job {job} did not succeed: {cause}\nIts logs: {link}") from None
    except Exception as error:
        raise LostJob(
            f"Lost touch with Dataflow job {job}. It may still be running, and then writes its output as "
            f"usual. Follow or cancel it at {link}"
        ) from error
