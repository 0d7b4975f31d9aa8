"""A second run into a bucket folder is noticed."""

import pytest

from maskmill.base import storage
from maskmill.outputs.lock import locked
from pipeline import InputError

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick_beats(monkeypatch):
    monkeypatch.setattr("maskmill.outputs.lease.BEAT_SECONDS", 0.2)


def test_a_living_run_keeps_others_out(bucket):
    folder = f"{bucket.url}/held"
    with locked(folder):
        with pytest.raises(InputError, match="Another maskmill command"), locked(folder):
            pass
        assert storage.names_in(folder) == [".maskmill-lock"]
    assert not storage.exists(folder)


def test_a_killed_run_does_not(bucket):
    bucket.put("left/.maskmill-lock/killed", b"17")
    with locked(f"{bucket.url}/left"):
        assert "left/.maskmill-lock/killed" not in bucket.names()
