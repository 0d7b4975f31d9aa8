"""No library sends telemetry unless the user turns it on.

The variables are checked, and never tried: with one of them wrong, a real library would call its maker.
"""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from maskmill.base.telemetry import switch_off_telemetry
from tests import toy

OFF = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    "GCSFS_NO_TELEMETRY": "true",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
}
IMPORT_AND_REPORT = """
import importlib, json, os, sys
SENDERS = {"onnxruntime", "huggingface_hub", "hf_xet", "gcsfs", "tensorflow", "jax"}
class Guard:
    def find_spec(self, name, *_):
        assert name not in SENDERS, f"{name} is loaded too early"
sys.meta_path.insert(0, Guard())
importlib.import_module(sys.argv[1])
print(json.dumps({name: os.environ[name] for name in sys.argv[2:]}))
"""


@pytest.mark.parametrize("package", ["maskmill", "pipeline", "trainer"])
def test_importing_any_package_opts_out(package):
    printed = toy.run("-c", IMPORT_AND_REPORT, package, *OFF, env=dict.fromkeys(OFF, "")).out
    assert json.loads(printed) == OFF


@pytest.fixture
def loaded(monkeypatch):
    """Stand-ins for libraries that were imported first, in an environment of the test's own."""
    calls = []
    hub = SimpleNamespace(HF_HUB_DISABLE_TELEMETRY=False)
    runtime = SimpleNamespace(disable_telemetry_events=lambda: calls.append("disabled"))
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setitem(sys.modules, "huggingface_hub.constants", hub)
    monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
    return hub, calls


def test_libraries_that_were_imported_first_are_told(loaded):
    hub, calls = loaded
    switch_off_telemetry()
    assert hub.HF_HUB_DISABLE_TELEMETRY
    assert calls == ["disabled"]


def test_a_user_can_turn_it_on(loaded):
    hub, calls = loaded
    chosen = {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0"}
    os.environ.update(chosen)
    switch_off_telemetry()
    assert os.environ.items() >= (OFF | chosen).items()
    assert not hub.HF_HUB_DISABLE_TELEMETRY
    assert not calls
