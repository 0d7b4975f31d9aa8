"""An export: the folder that `maskmill-train export` writes, and running it with ONNX Runtime alone."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.terminal import log
from maskmill.base.versions import check_format_version
from maskmill.tagging.convolution_scorer import ConvolutionScorer, WordVectors
from maskmill.tagging.predictor import Predictor, WordScorer
from maskmill.tagging.session import offers_gpu, open_session
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores
from maskmill.tagging.window_scorer import WindowScorer
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 3  # A tagger's. A plain encoder needs only 1.
INDEX = "export.json"
GRAPH = "model.onnx"
WORD_GRAPH = "words.onnx"  # Only for a CNN: its first half.
WEIGHTS = "model.onnx.data"  # Only for a graph over 2 GB.
TOKENIZER = "tokenizer.json"
TERMS = "terms.json"  # Only for a tagger with a term list. A model's folder has it too.
# Hashes of training text, in models of formats 2 and 3 and in their exports. The owner may have deleted it.
RELEASED_DIGEST = "training_digest.json"
_SETTINGS_OF_FORMAT_2 = """labels max_length units context pooling head longest_span features
    non_final_words abbreviations calibration"""
_OWN_CHECKSUM = "checksum"  # The key under which export.json has the CRC-32 of its other keys.
_SMALL_GRAPH_BYTES = 32 << 20
_BATCH_TOKENS = 512  # A larger batch has more padding, and falls out of the processor's cache.
_GPU_BATCH_TOKENS = 1 << 13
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

    @property
    def files(self) -> list[str]:
        """The names of the files that running it needs, beside export.json."""
        return [name for name in self.checksums if name != RELEASED_DIGEST]

    def __post_init__(self) -> None:
        needed = [GRAPH, TOKENIZER]
        if self.tagger and "term_ids" in self.tagger.features:
            needed.append(TERMS)
        if self.is_convolutional:
            needed.append(WORD_GRAPH)
        if not self.checksums.keys() >= set(needed):
            raise ValueError(f"checksums must name {' and '.join(needed)}")
        if crf := self.crf:
            sizes = {len(crf.transitions), *map(len, [crf.start, crf.end, *crf.transitions])}
            if not self.tagger or sizes != {len(self.tagger.labels)}:
                raise ValueError("crf doesn't have a score for each of tagger.labels")
            self.tagger = replace(self.tagger, head="crf")  # The first exports don't name their head.

    @property
    def is_convolutional(self) -> bool:
        return bool(self.tagger and self.tagger.convolutions)


def file_checksum(path: str) -> str:
    """Returns a file's CRC-32, as export.json has it."""
    crc = 0
    with storage.open_file(path) as file:
        for chunk in iter(partial(file.read, 1 << 20), b""):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


def _json_checksum(value: dict[str, Any]) -> str:
    """Returns a checksum that doesn't depend on the JSON's whitespace or the order of its keys."""
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def write_index(folder: str, model_type: str, is_int8: bool, predictor: Predictor | None) -> None:
    """Write export.json into a local folder that has the export's other files."""
    crf = predictor.crf if predictor else None
    index = ExportIndex(
        format_version=FORMAT_VERSION if predictor else 1,
        model_type=model_type,
        precision="int8" if is_int8 else "float32",
        checksums={name: file_checksum(os.path.join(folder, name)) for name in storage.names_in(folder)},
        tagger=predictor.settings if predictor else None,
        crf=StoredCrf(*(scores.tolist() for scores in crf)) if crf else None,
    )
    content = msgspec.to_builtins(index)
    content[_OWN_CHECKSUM] = _json_checksum(content)
    storage.write_bytes(storage.join(folder, INDEX), dump_json(content))


def is_export(folder: str) -> bool:
    """Also true of an export that has lost its index. A graph beside a config.json is not an export."""
    names = storage.names_in(folder)
    return INDEX in names or (GRAPH in names and "config.json" not in names)


def read_index(folder: str) -> ExportIndex:
    """Returns an export's export.json."""
    content = storage.read_in(folder, INDEX)
    if content is None:
        raise InputError(
            f"{folder} is not an export: it has no {INDEX}. Make one with "
            "`maskmill-train export --model MODEL --output DIR`."
        )
    return parse_index(content, storage.join(folder, INDEX))


def parse_index(content: bytes, where: str) -> ExportIndex:
    """Returns the content of an export.json, after checking its version, schema and checksum."""
    stored = parse_json(content, where)
    check_format_version(stored.get("format_version"), FORMAT_VERSION, where)
    index = as_schema(stored, ExportIndex, where)
    checksum = stored.pop(_OWN_CHECKSUM, None)
    may_lack_checksum = index.format_version == 1
    if checksum != _json_checksum(stored) and not (checksum is None and may_lack_checksum):
        raise InputError(f"{where} is damaged: it doesn't match its own checksum. {_CURE}")
    return index


@contextmanager
def _checked_files(folder: str, index: ExportIndex) -> Iterator[str]:
    """Check an export's files. Yields a local folder with them, as ONNX Runtime can't read a bucket."""
    with tempfile.TemporaryDirectory() as scratch:
        local = scratch if storage.is_url(folder) else storage.absolute(folder)
        for name in index.files:
            source = storage.join(folder, name)
            path = os.path.join(local, name)
            if not storage.exists(source):
                raise InputError(f"{source} is missing. {_CURE}")
            if local == scratch:
                with storage.open_file(source) as stored, open(path, "wb") as copy:
                    shutil.copyfileobj(stored, copy, 64 << 20)
            if file_checksum(path) != index.checksums[name]:
                raise InputError(f"{source} is damaged: it doesn't match its checksum in {INDEX}. {_CURE}")
        yield local


def runs_on_gpu(index: ExportIndex) -> bool:
    """Returns whether an export would use a GPU here.

    ONNX Runtime has no CUDA kernels for an int8 graph, and most of a CNN's time is spent outside its graphs.
    """
    return index.precision == "float32" and not index.is_convolutional and offers_gpu()


def _run(session: Any, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Returns a graph's only output."""
    return session.run(None, inputs)[0]


@dataclass(frozen=True)
class Export:
    """An export that is loaded into ONNX Runtime. Threads may share one."""

    folder: str
    index: ExportIndex
    tokenizer: Tokenizer
    terms: TermList | None
    session: Any
    word_session: Any  # Of `WORD_GRAPH`, or None.
    batches_at_once: int
    batch_tokens: int

    @staticmethod
    def load(folder: str, threads: int, use_gpu: bool = False) -> "Export":
        """With `use_gpu`, the graph runs on a GPU if `runs_on_gpu`."""
        index = read_index(folder)
        on_gpu = use_gpu and runs_on_gpu(index)
        if use_gpu and not on_gpu and not index.is_convolutional and offers_gpu():
            log.warning(f"{folder} is int8, so it runs on the CPU. For the GPU, export it without --int8.")
        with _checked_files(folder, index) as local:
            # A small graph's operations are too short to share among threads, so each thread takes a batch.
            is_small = (
                WEIGHTS not in index.checksums
                and storage.size(os.path.join(local, GRAPH)) < _SMALL_GRAPH_BYTES
            )
            session = open_session(os.path.join(local, GRAPH), 1 if is_small else threads, on_gpu)
            word_session = (
                open_session(os.path.join(local, WORD_GRAPH), 1) if index.is_convolutional else None
            )
            tokenizer = Tokenizer(storage.read_bytes(os.path.join(local, TOKENIZER)), folder)
            terms = None
            if TERMS in index.checksums:
                content = storage.read_bytes(os.path.join(local, TERMS))
                terms = TermList.from_bytes(content, storage.join(folder, TERMS))
        batches_at_once = threads if is_small else min(threads, 2)
        batch_tokens = _GPU_BATCH_TOKENS if on_gpu else _BATCH_TOKENS
        return Export(folder, index, tokenizer, terms, session, word_session, batches_at_once, batch_tokens)

    @property
    def checksum(self) -> str:
        """A string that changes with any of the export's files. Tagged corpora store it."""
        content = msgspec.to_builtins(self.index)
        if self.index.tagger and self.index.format_version <= 2:
            content["tagger"] = {name: content["tagger"][name] for name in _SETTINGS_OF_FORMAT_2.split()}
        return _json_checksum(content)

    def score_tokens(self, inputs: dict[str, np.ndarray], token_positions: np.ndarray) -> np.ndarray:
        """Run the graph, as a `TokenScorer`. A plain encoder returns hidden states."""
        ids = inputs["input_ids"]
        known = {
            "attention_mask": ids != self.tokenizer.special.pad,
            "token_type_ids": np.zeros_like(ids),
            **inputs,
        }
        feed = {wanted.name: known[wanted.name].astype(np.int64) for wanted in self.session.get_inputs()}
        return _run(self.session, feed).reshape(ids.size, -1)[token_positions]

    def _scorer(self, settings: TaggerSettings) -> WordScorer:
        if settings.convolutions:
            word_vectors = WordVectors(partial(_run, self.word_session))
            return ConvolutionScorer(word_vectors, partial(_run, self.session), settings.convolutions.reach)
        special = self.tokenizer.special
        return WindowScorer(self.score_tokens, special, settings, self.batch_tokens, self.batches_at_once)

    def predictor(self) -> Predictor:
        settings = self.index.tagger
        if settings is None:
            raise InputError(f"{self.folder} holds an encoder with no tags. Export a model from `ner-train`.")
        crf = CrfScores(*map(np.array, msgspec.structs.astuple(self.index.crf))) if self.index.crf else None
        predictor = Predictor(self.tokenizer, settings, self._scorer(settings), crf, self.terms)
        if self.session.get_outputs()[0].shape[-1] != predictor.decoder.width:
            raise InputError(f"{storage.join(self.folder, INDEX)}: tagger.labels don't fit {GRAPH}. {_CURE}")
        return predictor
