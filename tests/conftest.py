import os
from pathlib import Path

import pytest

# No cloud client may look for real credentials or a metadata server, in this process or its children.
os.environ.update(
    NO_GCE_CHECK="true",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    TF_CPP_MIN_LOG_LEVEL="3",
)
for name in ("TF_CONFIG", "AIP_MODEL_DIR", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_PROFILE"):
    os.environ.pop(name, None)

from tests import emulators, toy  # noqa: E402


def _from_environment(name, what):
    if not os.environ.get(name):
        skip = pytest.fail if os.environ.get("MASKMILL_NO_SKIPS") else pytest.skip
        skip(f"set {name} to {what}")
    return Path(os.path.abspath(os.environ[name]))


@pytest.fixture(scope="session")
def real_data():
    return _from_environment("MASKMILL_TEST_DATA", "the folder of real corpora")


@pytest.fixture(scope="session")
def peer_python():
    return _from_environment("MASKMILL_PEER_PYTHON", "a Python with transformers, as `make peer` makes")


@pytest.fixture(scope="session")
def worker_python():
    return _from_environment("MASKMILL_WORKER_PYTHON", "a Python with only Beam, as `make worker` makes")


@pytest.fixture(scope="session")
def vocab(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokenizer") / "vocab.txt"
    path.write_text("\n".join(toy.PIECES) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return toy.write_jsonl(tmp_path_factory.mktemp("corpus") / "corpus.jsonl", toy.documents())


@pytest.fixture
def build(tmp_path, vocab):
    """Builds documents or files into a new folder, running the job's steps in this process."""
    folders = (tmp_path / f"dataset{number}" for number in range(10_000))

    def run(source, **flags):
        output = next(folders)
        if isinstance(source, list) and not isinstance(source[0], Path):
            source = toy.write_jsonl(output.with_suffix(".jsonl"), source)
        return toy.build_directly(source, output, flags.pop("tokenizer", vocab), **flags)

    return run


@pytest.fixture
def data_command(capfd):
    from pipeline.cli import main

    return toy.in_process(main, capfd)


@pytest.fixture
def train_command(capfd):
    import keras

    from trainer.task import main

    yield toy.in_process(main, capfd)
    keras.config.set_dtype_policy("float32")


@pytest.fixture(scope="session", params=["gs", "s3"])
def bucket(request, tmp_path_factory):
    """An emulated bucket, shared by the session. maskmill reaches it through `bucket.watch`."""
    scratch = tmp_path_factory.mktemp("bucket")
    emulator = emulators.gcs_bucket(scratch) if request.param == "gs" else emulators.s3_bucket()
    with emulator as served, pytest.MonkeyPatch.context() as patch:
        patch.setenv(served.variable, served.watch.address)
        yield served


@pytest.fixture
def flags(corpus, vocab, tmp_path):
    """A small build into `tmp_path / "out"`."""
    return "build", "--input", corpus, "--output", tmp_path / "out", "--tokenizer", vocab, *toy.SMALL


@pytest.fixture
def inline():
    with toy.inline():
        yield
