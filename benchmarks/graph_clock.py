"""Telling the CPU time in ONNX Runtime from that in the Python around it."""

import time
from collections.abc import Callable
from typing import Any, TypeVar
from unittest.mock import patch

from onnxruntime import InferenceSession

Result = TypeVar("Result")


def time_with_graph(work: Callable[[], Result]) -> tuple[Result, float, float]:
    """Returns what `work` returns, its CPU seconds, and those of them that ONNX Runtime took."""
    graph_seconds = 0.0
    run = InferenceSession.run

    def timed(*arguments: Any) -> Any:
        nonlocal graph_seconds
        started = time.process_time()
        outputs = run(*arguments)
        graph_seconds += time.process_time() - started
        return outputs

    with patch.object(InferenceSession, "run", timed):
        started = time.process_time()
        result = work()
        return result, time.process_time() - started, graph_seconds
