"""Running a job on Dataflow, on Dask, or on another runner with workers of its own."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DebugOptions,
    PipelineOptions,
    SetupOptions,
    StandardOptions,
    TestOptions,
)
from apache_beam.runners import PipelineState, create_runner

from maskmill.base.buckets import Connection
from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import require
from maskmill.base.terminal import keeping_root_logger
from maskmill.outputs.folder import OutputFolder
from pipeline.runners import dataflow
from pipeline.runners.package import build_worker_wheel, pinned

_DASK = "apache_beam.runners.dask.dask_runner"


class Cluster:
    def __init__(
        self, workers: int, options: PipelineOptions, connection: Connection, paths: Sequence[str]
    ) -> None:
        """Checks the options, and that the workers can reach `paths`."""
        self.workers = self.planned_workers = workers
        self.connection = connection
        self._options = options
        self.is_dry_run = bool(options.view_as(TestOptions).dry_run)
        # Worker images have no S3 client.
        self._needs = ["s3fs"] if any(path.startswith("s3://") for path in paths) else []
        name = options.view_as(StandardOptions).runner
        self._is_dask = "dask" in name.lower()
        self._is_dataflow = "dataflow" in name.lower()
        if self._is_dask:
            require("distributed")
            name = f"{_DASK}.DaskRunner"
        elif self._is_dataflow:
            require("google.cloud.dataflow")
        try:
            self._runner = create_runner(name)
        except (ValueError, AttributeError):
            raise InputError(f"--runner {name} is unknown. Try DataflowRunner or DaskRunner.") from None
        if self._is_dataflow:
            dataflow.check_options(options, self._runner, [] if self.is_dry_run else paths)

    def threads(self, tasks: int) -> int:
        """A cluster runs a task on each core."""
        return 1

    def shuffle_folder(self, output: OutputFolder) -> None:
        """A cluster's shuffle is its own, and ends with the job."""

    @contextmanager
    def pipeline(
        self,
        output: OutputFolder,
        tasks: int,
        warm_up: Callable[[], object] | None = None,
        needs: Sequence[str] = (),
        task_keys: Sequence[str] = (),
    ) -> Iterator[beam.Pipeline]:
        """As `Machine.pipeline`."""
        with ExitStack() as stack:
            stack.enter_context(keeping_root_logger())
            if self._is_dask:
                dask = self._options.view_as(require(_DASK).DaskOptions)
                if not dask.npartitions and not dask.partition_size:
                    dask.npartitions = tasks  # By default, 128 tasks would share one worker's memory.
                # Dask's other shuffle goes through a folder that every worker has to see.
                stack.enter_context(require("dask").config.set({"dataframe.shuffle.method": "tasks"}))
            else:
                setup = self._options.view_as(SetupOptions)
                scratch = stack.enter_context(tempfile.TemporaryDirectory())
                wheel = build_worker_wheel(scratch, [*self._needs, *needs])
                setup.extra_packages = [*(setup.extra_packages or []), wheel]
                setup.save_main_session = False
                if any("-gpu==" in line.replace("_", "-") for line in pinned(needs)):
                    # Or Dataflow starts a process for each core, and each puts a model on the GPU.
                    self._options.view_as(DebugOptions).add_experiment("no_use_multiple_sdk_containers")
            pipeline = beam.Pipeline(self._runner, self._options)
            yield pipeline
            self._run(pipeline, stack)

    def _run(self, pipeline: beam.Pipeline, stack: ExitStack) -> None:
        try:
            result = pipeline.run()
        except Exception as error:
            raise RunError(f"The job could not be started: {error}") from error
        if self._is_dask:
            stack.callback(result.client.close)
        try:
            if self._is_dataflow and getattr(result, "has_job", False):  # A dry run has none.
                dataflow.follow(result, self._options)
                return
            result.wait_until_finish()
        except KeyboardInterrupt:
            with suppress(Exception):
                result.cancel()
            raise
        if result.state != PipelineState.DONE:
            raise RunError(f"The job ended in the state {result.state}. See the runner's logs.")
