"""The build as a transform for users' own pipelines."""

import hashlib
import os
from typing import Any

import apache_beam as beam

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.options import from_keywords
from pipeline.corpus.document import Document
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.tally import Tally
from pipeline.curation.options import CurationOptions
from pipeline.dataset.settings import Settings
from pipeline.dataset.staging import Staging
from pipeline.stages.connection import bucket_options, connection_of
from pipeline.stages.jobs import BuildDataset
from pipeline.steps.batches import BATCH_CHARACTERS
from pipeline.steps.parcels import report
from pipeline.steps.recipe import Recipe
from pipeline.steps.sharding import TEXT_PER_SHARD

_DEFAULT_SHARDS = 8


def _as_document(element: Any) -> Document:
    match element:
        case str(text):
            return Document(hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest(), text)
        case (str(id) | int(id), str(text)):
            return Document(str(id), text)
    raise InputError(
        f"MakeRecords takes strings or (id, text) pairs, but got {type(element).__name__}. Map to one first."
    )


def _size(document: Document) -> int:
    return len(document.text) + 32


class MakeRecords(beam.PTransform):
    """From a bounded PCollection of documents to a finished dataset.

    A document is an `(id, text)` pair, or a string, whose id is its hash. `settings` are the flags of
    `maskmill-data build` that shape or clean a dataset, such as `sequence_length`, `pack` and `dedup`. The
    size of a PCollection is not known beforehand, so `shards` is 8 unless you set it: allow one for each
    32 MB of text and pass. The result is a PCollection with one element, the dataset's path, which appears
    when the dataset is complete.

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
        settings["shards"] = settings.get("shards") or _DEFAULT_SHARDS
        self._settings, self._curation = from_keywords(settings, Settings, CurationOptions)
        self._output = storage.absolute(os.fspath(output))
        self._tokenizer = os.fspath(tokenizer)
        self._overwrite = overwrite

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        settings, staging = self._settings, Staging(self._output, self._overwrite)
        text_bytes = settings.shards * TEXT_PER_SHARD // settings.passes
        with connection_of(bucket_options(elements.pipeline.options)).in_use():
            recipe = Recipe.prepare(self._tokenizer, settings, self._curation, CorpusOptions(), text_bytes)
            with storage.locked(self._output):
                staging.claim(recipe.worker_files)

        size = BATCH_CHARACTERS
        batches = (
            elements
            | "Documents" >> beam.Map(_as_document).with_output_types(Any)
            | beam.BatchElements(size, size, element_size_fn=_size, record_metrics=False)
        )
        # With no documents at all, the last stage still has to run and say so.
        nothing = elements.pipeline | "No documents" >> beam.Create(
            [report("tally", Tally())]
        ).with_output_types(Any)
        return (batches, nothing) | beam.Flatten().with_output_types(Any) | BuildDataset(recipe, staging)
