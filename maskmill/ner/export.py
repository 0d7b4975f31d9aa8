"""An export: the folder that `maskmill-train export` writes, and running it with ONNX Runtime alone."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.ner.predictor import Predictor, TaggerSettings
from maskmill.ner.viterbi import CrfScores
from maskmill.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 1
INDEX, GRAPH, TOKENIZER = "export.json", "model.onnx", "tokenizer.json"
WEIGHTS = "model.onnx.data"  # Only for a graph over 2 GB.
_TOKENS_AT_ONCE = 256  # A larger batch has more padding, and falls out of the processor's cache.
_CURE = "Copy the export again, or make it anew with `maskmill-train export`."


class StoredCrf(msgspec.Struct):
    transitions: list[list[float]]
    start: list[float]
    end: list[float]


class ExportIndex(msgspec.Struct):
    """The schema of export.json. A plain encoder has no `tagger`."""

    format_version: int
    model_type: str
    precision: Literal["float32", "int8"]
    checksums: dict[Annotated[str, msgspec.Meta(pattern=r"^\w[\w.]*$")], str]  # The CRC-32 of each file.
    tagger: TaggerSettings | None
    crf: StoredCrf | None

    def __post_init__(self) -> None:
        if not self.checksums.keys() >= {GRAPH, TOKENIZER}:
            raise ValueError(f"checksums must name {GRAPH} and {TOKENIZER}")
        if crf := self.crf:
            sizes = {len(crf.transitions), *map(len, [crf.start, crf.end, *crf.transitions])}
            if not self.tagger or sizes != {len(self.tagger.labels)}:
                raise ValueError("crf doesn't have a score for each of tagger.labels")


def _checksum(path: str) -> str:
    crc = 0
    with open(path, "rb") as file:
        for chunk in iter(partial(file.read, 1 << 20), b""):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


def write_index(folder: str, model_type: str, is_int8: bool, predictor: Predictor | None) -> None:
    """Makes an export of a local folder that has the other files."""
    checksums = {name: _checksum(os.path.join(folder, name)) for name in storage.names_in(folder)}
    tagger, crf = (predictor.settings, predictor.crf) if predictor else (None, None)
    scores = StoredCrf(*(part.tolist() for part in crf)) if crf else None
    index = ExportIndex(
        FORMAT_VERSION, model_type, "int8" if is_int8 else "float32", checksums, tagger, scores
    )
    storage.write_bytes(storage.join(folder, INDEX), dump_json(msgspec.to_builtins(index)))


def is_export(folder: str) -> bool:
    """Also one that has lost its index. Models from elsewhere may have a graph beside their config.json."""
    names = storage.names_in(folder)
    return INDEX in names or (GRAPH in names and "config.json" not in names)


def read_index(folder: str) -> ExportIndex:
    where = storage.join(folder, INDEX)
    if (content := storage.read_in(folder, INDEX)) is None:
        raise InputError(
            f"{folder} is not an export: it has no {INDEX}. Make one with "
            "`maskmill-train export --model MODEL --output DIR`."
        )
    stored = parse_json(content, where)
    check_format_version(stored.get("format_version"), FORMAT_VERSION, where)
    return as_schema(stored, ExportIndex, where)


@contextmanager
def _checked_files(folder: str, index: ExportIndex) -> Iterator[str]:
    """Gives a local folder, which is where ONNX Runtime reads a graph from."""
    with tempfile.TemporaryDirectory() as scratch:
        local = scratch if storage.is_url(folder) else storage.absolute(folder)
        for name, checksum in index.checksums.items():
            source, path = storage.join(folder, name), os.path.join(local, name)
            if not storage.exists(source):
                raise InputError(f"{source} is missing. {_CURE}")
            if local == scratch:
                with storage.open_file(source) as stored, open(path, "wb") as copy:
                    shutil.copyfileobj(stored, copy, 64 << 20)
            if _checksum(path) != checksum:
                raise InputError(f"{source} is damaged: it doesn't match its checksum in {INDEX}. {_CURE}")
        yield local


@dataclass(frozen=True)
class Export:
    """Threads may share one."""

    folder: str
    index: ExportIndex
    tokenizer: Tokenizer
    session: Any

    @staticmethod
    def load(folder: str, threads: int) -> "Export":
        index, runtime = read_index(folder), require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Python needs the cores too.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with _checked_files(folder, index) as local:
            session = runtime.InferenceSession(os.path.join(local, GRAPH), options, ["CPUExecutionProvider"])
            return Export(
                folder, index, Tokenizer(storage.read_bytes(f"{local}/{TOKENIZER}"), folder), session
            )

    def emit(self, ids: np.ndarray, at: np.ndarray) -> np.ndarray:
        """See `predictor.Emit`. A plain encoder gives hidden states."""
        ids = ids.astype(np.int64)
        given = {"input_ids": ids, "attention_mask": (ids != self.tokenizer.special.pad).astype(np.int64)}
        feed = {wanted.name: given.get(wanted.name, 0 * ids) for wanted in self.session.get_inputs()}
        return self.session.run(None, feed)[0].reshape(ids.size, -1)[at]

    def predictor(self) -> Predictor:
        settings, stored = self.index.tagger, self.index.crf
        if settings is None:
            raise InputError(f"{self.folder} holds an encoder with no tags. Export a model from `ner-train`.")
        if self.session.get_outputs()[0].shape[-1] != len(settings.labels):
            raise InputError(f"{storage.join(self.folder, INDEX)}: tagger.labels don't fit {GRAPH}. {_CURE}")
        crf = CrfScores(*map(np.array, msgspec.structs.astuple(stored))) if stored else None
        return Predictor(self.tokenizer, settings, self.emit, crf, _TOKENS_AT_ONCE)


def check_tagger(folder: str) -> ExportIndex:
    """Refuses an export that can't tag, before a job's workers would find that out."""
    export = Export.load(folder, 1)
    export.predictor()
    return export.index
