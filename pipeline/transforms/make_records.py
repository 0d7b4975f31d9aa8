"""The build as a transform for users' own pipelines."""

import os
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import TestOptions
from apache_beam.transforms.trigger import AccumulationMode, AfterWatermark, DefaultTrigger

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.options import from_keywords
from maskmill.corpus.options import CorpusOptions
from maskmill.dataset.manifest import DATASET
from maskmill.dataset.settings import Settings
from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.lock import locked
from pipeline.curation.options import CurationOptions
from pipeline.transforms.connection import bucket_options, connection_of
from pipeline.transforms.elements import BatchDocuments, BatchEachWindow
from pipeline.transforms.jobs import BuildDataset
from pipeline.transforms.primitives import Step
from pipeline.workers.recipe import Recipe
from pipeline.workers.sharding import TEXT_PER_SHARD

_DEFAULT_SHARDS = 8


def _is_windowed(elements: beam.PCollection) -> bool:
    """Refuses any windowing under which a dataset would be written twice, or never."""
    windowing = elements.windowing
    cure = "beam.WindowInto(beam.window.FixedWindows(3600))"
    is_windowed = not isinstance(windowing.windowfn, beam.window.GlobalWindows)
    if not is_windowed and not elements.is_bounded:
        raise InputError(f"MakeRecords can't wait for the end of a stream. Put {cure} before it.")
    if windowing.windowfn.is_merging():
        raise InputError(f"MakeRecords can't take windows that merge, such as sessions. Use {cure}.")
    if windowing.triggerfn not in (DefaultTrigger(), AfterWatermark()) or windowing.allowed_lateness != 0:
        raise InputError(
            "MakeRecords writes a dataset once, when its window ends. Take the trigger and the "
            f"allowed_lateness out, as in {cure}."
        )
    return is_windowed


@beam.ptransform_fn
def _DiscardAtTheEnd(datasets: beam.PCollection, output: OutputFolder) -> beam.PCollection:
    """All the windows share the staged tokenizer, so it stays until the input ends, if it ever does."""
    once = beam.WindowInto(
        beam.window.GlobalWindows(), trigger=AfterWatermark(), accumulation_mode=AccumulationMode.DISCARDING
    )
    one_more = datasets.pipeline | beam.Create([""])  # In case there is no dataset.
    return (
        (datasets | "Datasets" >> once, one_more | "One more" >> once)
        | beam.Flatten()
        | beam.Map(lambda _: (0, 0))
        | beam.GroupByKey()
        | Step("Discard", _discard, output)
    )


def _discard(output: OutputFolder, _: Any) -> list[Any]:
    output.discard()
    return []


class MakeRecords(beam.PTransform):
    """From a PCollection of documents to a finished dataset, or to one for each window.

    A document is an `(id, text)` pair, or a string, whose id is its hash. `settings` are the flags of
    `maskmill-data build` that shape or clean a dataset, such as `sequence_length`, `pack` and `dedup`. The
    size of a PCollection is not known beforehand, so `shards` is 8 unless you set it: allow one for each
    32 MB of text and pass. The result is a PCollection of each dataset's path, which appears when the
    dataset is complete. A window's is `output/<its start, in UTC>`.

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
        is_windowed = _is_windowed(elements)
        settings = self._settings
        options = elements.pipeline.options
        output = OutputFolder(DATASET, self._output, self._overwrite, takes_over_late=True)
        text_bytes = settings.shards * TEXT_PER_SHARD // settings.passes
        with connection_of(bucket_options(options)).in_use():
            recipe = Recipe.prepare(self._tokenizer, settings, self._curation, CorpusOptions())
            recipe = recipe.sized_for(text_bytes)
            output.check()
            if not options.view_as(TestOptions).dry_run:
                with locked(self._output):
                    output.stage(recipe.worker_files)

        if not is_windowed:
            return elements | BatchDocuments() | BuildDataset(recipe, output)
        datasets = elements | BatchEachWindow(recipe.parts, output) | BuildDataset(recipe, output)
        datasets | _DiscardAtTheEnd(output)
        return datasets
