"""Opening a graph in ONNX Runtime, on the CPU or a GPU."""

import ctypes
import os
from typing import Any
from weakref import WeakSet

from maskmill.base.errors import RunError
from maskmill.base.imports import require

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_with_threads = WeakSet[Any]()


def _keep_sessions_for_ever() -> None:
    """A forked child lacks a session's threads. It can run the session, but would hang in freeing it."""
    for session in _with_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_sessions_for_ever)


def offers_gpu() -> bool:
    """Returns whether ONNX Runtime's build for CUDA is installed."""
    return _CUDA in require("onnxruntime").get_available_providers()


def open_session(graph_path: str, threads: int, on_gpu: bool = False) -> Any:
    """Returns a session that runs where it was asked to, and never falls back to the CPU."""
    runtime = require("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 2 if on_gpu else 3  # On a GPU, a warning says why CUDA didn't start.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Python needs the cores too.
    if on_gpu and hasattr(runtime, "preload_dlls"):  # From 1.21 on. It finds the CUDA that pip installed.
        runtime.preload_dlls()
    session = runtime.InferenceSession(graph_path, options, [_CUDA, _CPU] if on_gpu else [_CPU])
    session.disable_fallback()
    if on_gpu and _CUDA not in session.get_providers():
        raise RunError(
            f"onnxruntime-gpu {runtime.__version__} is installed, but can't start CUDA. Check `nvidia-smi`, "
            "and install the CUDA that it needs with `pip install 'onnxruntime-gpu[cuda,cudnn]'`. To use "
            "the CPU, install onnxruntime in its place."
        )
    if threads > 1:
        _with_threads.add(session)
    return session
