"""Writing an ONNX graph one operator at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maskmill.base.imports import require
from maskmill.tagging.export_index import WEIGHTS

FLOAT = 1  # As in `onnx.TensorProto`.
INT32 = 6
INT64 = 7
BY_TOKEN = ("batch", "length")
_OPSET = 20
_IR_VERSION = 9
_LARGEST_FILE = 2_000_000_000  # A protocol buffer holds no more.

Value = str
"""The name of a tensor in a graph."""


class Graph:
    """Each operator is a method, as in `graph.Add(values, 1.0)`. Arrays and numbers become constants."""

    def __init__(self) -> None:
        self._onnx = require("onnx")
        self._helper = helper = self._onnx.helper
        self._model = helper.make_model(
            helper.make_graph([], "maskmill", [], []),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            producer_name="maskmill",
        )
        self._graph = self._model.graph
        self._bytes = 0

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*inputs: Any, outputs: int = 1, **attributes: Any) -> Value | list[Value]:
            names = [f"{operator}_{len(self._graph.node)}_{number}" for number in range(outputs)]
            self._graph.node.append(
                self._helper.make_node(operator, list(map(self._value, inputs)), names, **attributes)
            )
            return names if outputs > 1 else names[0]

        return add

    def _value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        name = f"constant_{len(self._graph.initializer)}"
        array = array.astype(np.float32) if array.dtype == float else array
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        self._bytes += array.nbytes
        return name

    def input(self, name: str, shape: Sequence[int | str] = BY_TOKEN, type: int = INT64) -> Value:
        self._graph.input.append(self._helper.make_tensor_value_info(name, type, shape))
        return name

    def output(self, name: str, value: Value, shape: Sequence[int | str] | None) -> None:
        self._graph.node.append(self._helper.make_node("Identity", [value], [name]))
        self._graph.output.append(self._helper.make_tensor_value_info(name, FLOAT, shape))

    def to_bytes(self) -> bytes:
        return self._model.SerializeToString()

    def save(self, path: str) -> None:
        is_large = self._bytes > _LARGEST_FILE
        self._onnx.save(self._model, path, save_as_external_data=is_large, location=WEIGHTS)
