"""Dataflow's job graph, and following a job. Nothing is submitted."""

import shutil
import zipfile
from types import SimpleNamespace

import apache_beam as beam
import pytest
from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult, DataflowRunner
from apache_beam.runners.portability.stager import Stager
from google.auth.credentials import AnonymousCredentials
from google.cloud import dataflow

from pipeline.runners.package import build_worker_wheel
from tests import toy
from tests.test_stored_files import EXPORT_1

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("bucket", ["gs"], indirect=True)]


@pytest.fixture(autouse=True)
def anonymous(bucket, monkeypatch):
    """Beam looks for credentials even with --no_auth."""
    monkeypatch.setattr("google.auth.default", lambda **_: (AnonymousCredentials(), None))


RUN_THE_GRAPH = """
import importlib.util, sys
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.environments import EmbeddedPythonEnvironment

assert not importlib.util.find_spec("tensorflow") and not importlib.util.find_spec("trainer")
graph = beam_runner_api_pb2.Pipeline.FromString(open(sys.argv[1], "rb").read())
for environment in graph.components.environments.values():
    environment.CopyFrom(EmbeddedPythonEnvironment.default().to_runner_api(None))
FnApiRunner(bundle_repeat=1).run_via_runner_api(graph, PipelineOptions([]))
assert sys.modules["pipeline"].__file__.startswith(sys.prefix) and "huggingface_hub" not in sys.modules
"""


DATAFLOW = "--runner", "DataflowRunner", "--project", "test-project", "--region", "us-central1"


DATAFLOW += "--temp_location", "gs://corpora/tmp", "--no_auth"


def test_a_dataflow_job_validates_offline(data_command, flags, tmp_path):
    flags += *DATAFLOW, "--dry_run=True"
    assert "job is valid" in data_command(*flags).out
    assert not (tmp_path / "out").exists()
    assert "job_name" in data_command(*flags, "--job_name", "Not_Allowed", status=2).err


@pytest.fixture
def service(monkeypatch):
    """Puts a function in the service's place. It gets the options and the result of a dry run."""
    validate = DataflowRunner.run_pipeline

    def install(stand_in):
        def run_pipeline(self, job, options):
            options.view_as(beam.options.pipeline_options.TestOptions).dry_run = True
            return stand_in(self, options, validate(self, job, options))

        monkeypatch.setattr(DataflowRunner, "run_pipeline", run_pipeline)
        monkeypatch.setattr(
            "pipeline.runners.dataflow.check_options", lambda *_: None
        )  # Local paths will do.

    return install


def test_the_staged_package_runs_the_dataflow_graph(
    service, worker_python, data_command, flags, build, corpus, tmp_path
):
    def run_on_a_bare_worker(runner, options, result):
        (wheel,) = options.get_all_options()["extra_packages"]
        assert any(
            wheel.encode() in item.type_payload
            for item in Stager.create_job_resources(options, str(tmp_path))
        )
        wheel = shutil.copy(wheel, tmp_path)
        for extra in (["--force-reinstall", "--no-deps"], []):
            toy.run("-m", "pip", "install", "-q", *extra, wheel, python=worker_python, cwd=tmp_path)
        (tmp_path / "graph").write_bytes(result.job.proto_pipeline.SerializeToString())
        toy.run("-I", "-c", RUN_THE_GRAPH, tmp_path / "graph", python=worker_python, cwd=tmp_path)
        return result

    service(run_on_a_bare_worker)
    data_command(*flags, *DATAFLOW, "--dedup", "near")
    assert toy.checksums(tmp_path / "out") == toy.checksums(build(corpus))
    data_command(
        "tag", "--input", corpus, "--output", tmp_path / "tagged", "--model", EXPORT_1 / "int8", *DATAFLOW
    )
    assert len(toy.tagged(tmp_path / "tagged")) == 300


def submitted(get_job):
    def submit(runner, options, _):
        failure = SimpleNamespace(
            message_text="Traceback (most recent call last):\n  File x\nInputError: a.jsonl, line 7: no text",
            message_importance=dataflow.JobMessageImportance.JOB_MESSAGE_ERROR,
            time="now",
        )
        runner.dataflow_client = SimpleNamespace(
            get_job=get_job, list_messages=lambda *_, **__: ([failure], None)
        )
        job = dataflow.Job(id="job-7", current_state=dataflow.JobState.JOB_STATE_RUNNING)
        return DataflowPipelineResult(job, runner, options)

    return submit


LINK = "https://console.cloud.google.com/dataflow/jobs/us-central1/job-7?project=test-project"


def test_a_failed_job_gives_its_cause(service, data_command, flags, tmp_path):
    service(submitted(lambda id: dataflow.Job(id=id, current_state=dataflow.JobState.JOB_STATE_FAILED)))
    message = data_command(*flags, *DATAFLOW, status=1).err
    assert message.startswith(f"Dataflow job job-7: {LINK}") and "a.jsonl, line 7: no text" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_job_that_outlives_the_polling_keeps_its_staged_files(service, data_command, flags, tmp_path):
    def unreachable(_):
        raise ConnectionError

    service(submitted(unreachable))
    message = data_command(*flags, *DATAFLOW, status=1).err.splitlines()[-1]
    assert "may still be running" in message and LINK in message
    assert list(tmp_path.glob("out/.maskmill/*/tokenizer.json"))


def test_workers_get_an_s3_client_when_they_need_one(tmp_path):
    for with_s3 in (False, True):
        with zipfile.ZipFile(build_worker_wheel(str(tmp_path), ["s3fs"] * with_s3)) as wheel:
            (name,) = (name for name in wheel.namelist() if name.endswith("METADATA"))
            assert (b"Requires-Dist: s3fs" in wheel.read(name)) == with_s3
