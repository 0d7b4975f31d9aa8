"""Writing an ONNX graph one operator at a time."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from maskmill.tagging.export import GRAPH, WEIGHTS

FLOAT = onnx.TensorProto.FLOAT
INT64 = onnx.TensorProto.INT64
_OPSET = 20
_IR_VERSION = 9
_LARGEST_FILE = 2_000_000_000  # A protocol buffer holds no more.

Value = str
"""The name of a tensor in a graph."""


class Graph:
    """Each operator is a method, as in `graph.Add(values, 1.0)`. Arrays and numbers become constants."""

    def __init__(self) -> None:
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
                helper.make_node(operator, list(map(self._value, inputs)), names, **attributes)
            )
            return names if outputs > 1 else names[0]

        return add

    def _value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        name = f"constant_{len(self._graph.initializer)}"
        array = array.astype(np.float32) if array.dtype == float else array
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        self._bytes += array.nbytes
        return name

    def input(self, name: str) -> Value:
        self._graph.input.append(helper.make_tensor_value_info(name, INT64, ["batch", "length"]))
        return name

    def output(self, name: str, value: Value, width: int) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, FLOAT, ["batch", "length", width]))

    def to_bytes(self) -> bytes:
        return self._model.SerializeToString()

    def save(self, folder: str) -> None:
        is_large = self._bytes > _LARGEST_FILE
        onnx.save(self._model, os.path.join(folder, GRAPH), save_as_external_data=is_large, location=WEIGHTS)
