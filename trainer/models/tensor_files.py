"""Reading the weights of a Hugging Face folder, as float32."""

import io
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import safetensors

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.base.stored_json import as_schema, parse_json

SAFETENSORS = "model.safetensors"
PICKLED = "pytorch_model.bin"
_FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16}


@dataclass
class _Index:
    weight_map: dict[str, str]


def _from_safetensors(content: bytes, where: str) -> Iterator[tuple[str, np.ndarray]]:
    try:
        entries = safetensors.deserialize(content)
    except safetensors.SafetensorError as error:
        raise InputError(f"{where} is damaged ({error}). Fetch it again.") from None
    for name, entry in entries:
        if entry["dtype"] == "BF16":  # The upper half of a float32.
            values = (np.frombuffer(entry["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        elif entry["dtype"] in _FLOATS:
            values = np.frombuffer(entry["data"], _FLOATS[entry["dtype"]]).astype(np.float32, copy=False)
        else:
            continue
        yield name, values.reshape(entry["shape"])


def _from_pickle(content: bytes, where: str) -> Iterator[tuple[str, np.ndarray]]:
    torch = require("torch")
    try:
        entries = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True).items()
    except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError, AttributeError):
        raise InputError(
            f"{where} is damaged, or holds more than weights, and maskmill never runs code from a file. "
            f"Fetch it again, or use a model with {SAFETENSORS}."
        ) from None
    for name, tensor in entries:
        if torch.is_tensor(tensor) and tensor.is_floating_point():
            yield name, tensor.detach().float().contiguous().numpy()


def read_tensors(read: Callable[[str], bytes | None], source: str) -> dict[str, np.ndarray]:
    """From one file or several, and from safetensors where there is a choice."""
    for name, parse in ((SAFETENSORS, _from_safetensors), (PICKLED, _from_pickle)):
        if (content := read(name)) is not None:
            return dict(parse(content, f"{name} of {source}"))
        if (index := read(f"{name}.index.json")) is None:
            continue
        where = f"{name}.index.json of {source}"
        tensors = dict[str, np.ndarray]()
        for part in sorted(set(as_schema(parse_json(index, where), _Index, where).weight_map.values())):
            if (content := read(part)) is None:
                raise InputError(f"{where} lists {part}, which is missing. Fetch the model again.")
            tensors.update(parse(content, f"{part} of {source}"))
        return tensors
    raise InputError(
        f"{source} has no {SAFETENSORS} or {PICKLED}. Convert other weights by loading the model in "
        "transformers and calling save_pretrained."
    )
