"""Reading pytorch_model.bin without PyTorch, whose cuDNN would overwrite that of TensorFlow and JAX.

The file is a pickle that describes each tensor as a view of a storage, and the bytes of the storages. Only
the few names that such a pickle needs are resolved, and to stand-ins, so no code in a file can run.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trainer.models.floats import FLOAT_SIZES, as_float32

_BARE_MAGIC = 0x1950A86A20F9469CFC6C  # Of the files from before PyTorch 1.6, which are no ZIP archives.
_FLOAT_STORAGES = {
    "DoubleStorage": "F64",
    "FloatStorage": "F32",
    "HalfStorage": "F16",
    "BFloat16Storage": "BF16",
}
_ITEM_SIZES = {name: FLOAT_SIZES[dtype] for name, dtype in _FLOAT_STORAGES.items()} | {
    "LongStorage": 8,
    "IntStorage": 4,
    "ShortStorage": 2,
    "CharStorage": 1,
    "ByteStorage": 1,
    "BoolStorage": 1,
}


class _View(NamedTuple):
    """A tensor. Its offset and strides count items of its storage."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.storage_types: dict[str, str] = {}  # By key.

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda key, offset, shape, strides, *_: _View(key, offset, shape, strides)
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _ITEM_SIZES:
                return name
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")

    def persistent_load(self, reference: Any) -> str:
        _, storage_type, key, *_ = reference
        self.storage_types[key] = storage_type
        return key


Contents = tuple[dict[str, Any], dict[str, tuple[str, bytes]]]
"""The unpickled entries by name, and the type and the bytes of each storage by key."""


def _read_archive(stream: io.BytesIO) -> Contents:
    archive = zipfile.ZipFile(stream)
    folder = archive.namelist()[0].partition("/")[0]
    if any(member.compress_type for member in archive.infolist()):  # torch.save doesn't compress.
        raise ValueError("it is compressed")
    unpickler = _Unpickler(io.BytesIO(archive.read(f"{folder}/data.pkl")))
    entries = unpickler.load()
    types = unpickler.storage_types
    return entries, {key: (types[key], archive.read(f"{folder}/data/{key}")) for key in types}


def _read_bare(stream: io.BytesIO) -> Contents:
    """Read five pickles, and then each storage after its number of items."""
    if _Unpickler(stream).load() != _BARE_MAGIC:
        raise ValueError("it is not from torch.save")
    for _ in ("protocol", "system"):
        _Unpickler(stream).load()
    unpickler = _Unpickler(stream)
    entries = unpickler.load()
    storages = {}
    for key in _Unpickler(stream).load():
        storage_type = unpickler.storage_types[key]
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = storage_type, stream.read(count * _ITEM_SIZES[storage_type])
    return entries, storages


def read_pickled(content: bytes) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the float32 values of each floating-point tensor that `torch.save` wrote."""
    read = _read_archive if content.startswith(b"PK") else _read_bare
    entries, storages = read(io.BytesIO(content))
    views = {name: entry for name, entry in entries.items() if isinstance(entry, _View)}
    if not views:
        raise ValueError("it is no state_dict")
    for name, view in views.items():
        storage_type, data = storages[view.key]
        if storage_type in _FLOAT_STORAGES:
            items = as_float32(data, _FLOAT_STORAGES[storage_type])
            strides = [stride * items.itemsize for stride in view.strides]
            # Unlike `as_strided`, this refuses a view that reaches outside its storage.
            values = np.ndarray(view.shape, np.float32, items, view.offset * items.itemsize, strides)
            if values.size > items.size:
                raise ValueError(f"{name} is larger than its storage")
            yield name, np.asarray(values, order="C")
