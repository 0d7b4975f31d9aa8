import pytest

from tests.trainer.ner.tagged_files import write_tagged
from trainer.cli import main


@pytest.fixture(scope="session")
def flags(tmp_path_factory, micro):
    folder = tmp_path_factory.mktemp("tagged")
    train = write_tagged(folder / "train", [*range(1, 15)] * 9 + [90], 0)
    dev = write_tagged(folder / "dev", [8] * 20, 1)
    settings = "--epochs", 8, "--learning-rate", 0.01, "--batch-size", 16, "--token-dropout", 0.01
    return "ner-train", "--model", micro, "--train", train, "--dev", dev, *settings


@pytest.fixture(scope="session")
def run(flags, tmp_path_factory):
    """A finished run, with all its checkpoints."""
    folder = tmp_path_factory.mktemp("run")
    more = "--output", folder, "--dropout", 0, "--checkpoint-every", 5, "--keep-checkpoints", 99
    assert main([*map(str, flags + more)]) == 0
    return folder
