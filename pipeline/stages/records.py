"""The build as a transform for users' own pipelines."""

import os
from dataclasses import replace
from typing import Any

import apache_beam as beam

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.dataset.settings import Settings
from pipeline.dataset.staging import Staging
from pipeline.stages.build import Build, check_tokenizer
from pipeline.stages.chains import write_dataset
from pipeline.stages.engine import Engine
from pipeline.stages.routing import Routing
from pipeline.tokenizer.files import load_tokenizer

_CHARACTERS_PER_BATCH = 8 << 20
_DEFAULT_SHARDS = 8


def _size(document: Any) -> int:
    if not isinstance(document, str):
        raise InputError(
            f"MakeRecords takes strings, but got {type(document).__name__}. Map to the text first."
        )
    return len(document) + 32


class MakeRecords(beam.PTransform):
    """From a bounded PCollection of document strings to a finished dataset.

    `settings` are the flags of `maskmill-data build` that shape a dataset, such as `sequence_length`,
    `passes` and `pack`. The size of a PCollection is not known beforehand, so `shards` is 8 unless you
    set it: allow one for each 32 MB of text and pass. The result is a PCollection with one element,
    the dataset's path, which appears when the dataset is complete.

        with beam.Pipeline() as pipeline:
            documents = pipeline | beam.Create(["The first document.", "And a second one."])
            documents | MakeRecords("data", tokenizer="google-bert/bert-base-uncased", sequence_length=64)
    """

    def __init__(
        self,
        output: str | os.PathLike[str],
        tokenizer: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        given = Settings(**settings)
        self._settings = replace(given, shards=given.shards or _DEFAULT_SHARDS)
        self._output = storage.absolute(os.fspath(output))
        self._tokenizer = os.fspath(tokenizer)
        self._overwrite = overwrite

    def expand(self, documents: beam.PCollection) -> beam.PCollection:
        tokenizer = load_tokenizer(self._tokenizer)
        check_tokenizer(tokenizer, self._settings)
        staging = Staging(self._output, self._overwrite)
        with storage.locked(self._output):
            staging.claim(tokenizer.definition)
        build = Build(
            self._settings, staging, Routing.of(self._settings), sources={"tokenizer": self._tokenizer}
        )

        size = _CHARACTERS_PER_BATCH
        batches = documents | beam.BatchElements(size, size, element_size_fn=_size, record_metrics=False)
        # With no documents at all, the last step still has to run and say so.
        nothing = documents.pipeline | "No documents" >> beam.Create([[]])
        batches = (batches, nothing) | beam.Flatten()
        return write_dataset(Engine().each(batches, "Tokenize", build.read_strings), build, Engine())
