import pytest

from tests import toy


@pytest.fixture
def flags(corpus, vocab, tmp_path):
    """A small build into `tmp_path / "out"`."""
    return "build", "--input", corpus, "--output", tmp_path / "out", "--tokenizer", vocab, *toy.SMALL


@pytest.fixture
def inline():
    with toy.inline():
        yield
