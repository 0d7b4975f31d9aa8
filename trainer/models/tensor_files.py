"""Reading the weights of a Hugging Face folder, as float32."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import safetensors

from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, parse_json
from trainer.models.floats import FLOAT_SIZES, as_float32
from trainer.models.pickled_weights import read_pickled

SAFETENSORS = "model.safetensors"
PICKLED = "pytorch_model.bin"


@dataclass
class _Index:
    weight_map: dict[str, str]


def _from_safetensors(content: bytes, where: str) -> Iterator[tuple[str, np.ndarray]]:
    try:
        entries = safetensors.deserialize(content)
    except safetensors.SafetensorError as error:
        raise InputError(f"{where} is damaged ({error}). Fetch it again.") from None
    for name, entry in entries:
        if entry["dtype"] in FLOAT_SIZES:
            yield name, as_float32(entry["data"], entry["dtype"]).reshape(entry["shape"])


def _from_pickle(content: bytes, where: str) -> Iterator[tuple[str, np.ndarray]]:
    try:
        yield from read_pickled(content)
    except Exception as error:  # Unpickling damaged bytes can raise anything.
        raise InputError(
            f"{where} is damaged, or holds more than weights ({error}), and maskmill never runs code from a "
            f"file. Fetch it again, or use a model with {SAFETENSORS}."
        ) from None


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
