"""Running an export, the folder that `maskmill-train export` writes, with ONNX Runtime alone."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.tagging.convolution_scorer import ConvolutionScorer, WordVectors
from maskmill.tagging.export_index import (
    CURE,
    GRAPH,
    INDEX,
    TERMS,
    TOKENIZER,
    WEIGHTS,
    WORD_GRAPH,
    ExportIndex,
    file_checksum,
    read_index,
)
from maskmill.tagging.predictor import Predictor, WordScorer
from maskmill.tagging.session import offers_gpu, open_session
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores
from maskmill.tagging.window_scorer import WindowScorer
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer

_SMALL_GRAPH_BYTES = 32 << 20
_BATCH_TOKENS = 512  # A larger batch has more padding, and falls out of the processor's cache.
_GPU_BATCH_TOKENS = 1 << 13


@contextmanager
def _checked_files(folder: str, index: ExportIndex) -> Iterator[str]:
    """Check an export's files. Yields a local folder with them, as ONNX Runtime can't read a bucket."""
    with tempfile.TemporaryDirectory() as scratch:
        local = scratch if storage.is_url(folder) else storage.absolute(folder)
        for name in index.files:
            source = storage.join(folder, name)
            path = os.path.join(local, name)
            if not storage.exists(source):
                raise InputError(f"{source} is missing. {CURE}")
            if local == scratch:
                with storage.open_file(source) as stored, open(path, "wb") as copy:
                    shutil.copyfileobj(stored, copy, 64 << 20)
            if file_checksum(path) != index.checksums[name]:
                raise InputError(f"{source} is damaged: it doesn't match its checksum in {INDEX}. {CURE}")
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
            raise InputError(f"{storage.join(self.folder, INDEX)}: tagger.labels don't fit {GRAPH}. {CURE}")
        return predictor
