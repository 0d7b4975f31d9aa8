import pytest

from tests.maskmill.annotations.files import read_path, write


@pytest.fixture
def read(tmp_path):
    """Writes a file, and reads it with these flags."""
    return lambda content, name="file", **flags: read_path(write(tmp_path / name, content), **flags)
