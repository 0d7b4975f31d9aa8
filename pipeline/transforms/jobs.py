"""The jobs. Each is a list of stages, from the tasks of a plan or from documents to a finished folder."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import apache_beam as beam

from maskmill.base.staging import Staging
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from pipeline.transforms.cleaning import DropDuplicates, DropRepeatedLines, NameKeptTwins
from pipeline.transforms.primitives import GroupStep, Receive, Step
from pipeline.vocab.options import VocabOptions
from pipeline.workers import word_counts
from pipeline.workers.batches import read, tidy
from pipeline.workers.decontaminating import decontaminate
from pipeline.workers.dropping import DroppedList
from pipeline.workers.duplicates import DuplicateSearch
from pipeline.workers.parcels import FINAL_STAGE
from pipeline.workers.publishing import publish
from pipeline.workers.recipe import Recipe
from pipeline.workers.repeated_lines import LineSearch
from pipeline.workers.sharding import Sharding
from pipeline.workers.tagging import Tagging
from pipeline.workers.tokenizing import drop_unfit, tokenize


def _plan(pipeline: beam.Pipeline, tasks: Sequence[Any]) -> beam.PCollection:
    return pipeline | "Plan" >> beam.Create(tasks).with_output_types(Any)


@beam.ptransform_fn
def ReadCorpus(pipeline: beam.Pipeline, tasks: Sequence[Task], reading: CorpusOptions) -> beam.PCollection:
    """Gives batches of documents."""
    return _plan(pipeline, tasks) | Step("Read", read, reading)


@beam.ptransform_fn
def BuildDataset(batches: beam.PCollection, recipe: Recipe, staging: Staging) -> beam.PCollection:
    """From batches of documents to the path of a published dataset."""
    settings, curation, dropped = recipe.settings, recipe.curation, DroppedList(recipe.settings.shards or 1)
    lines = LineSearch(curation.drop_repeated_lines or 0, recipe.parts, dropped)
    duplicates = DuplicateSearch(curation, recipe.parts, recipe.tokenizer.vocabulary.dtype, dropped)
    sharding = Sharding(settings, staging)
    stages = [
        Step("Tidy", tidy, dropped),
        Step("Decontaminate", decontaminate, staging, dropped) if curation.decontaminate else None,
        DropRepeatedLines(lines) if curation.drop_repeated_lines else None,
        Step("Tokenize", tokenize, staging),
        Step("Drop stubs and junk", drop_unfit, curation, dropped),
        DropDuplicates(duplicates) if curation.dedup != "none" else None,
        Step("Cut windows", sharding.cut_windows),
        Receive(sharding.route, sharding.write),
        NameKeptTwins(duplicates) if curation.dedup == "near" else None,
        Receive(dropped.route, dropped.write, staging),
        GroupStep(FINAL_STAGE, publish, settings, recipe.sources, staging),
    ]
    return reduce(or_, filter(None, stages), batches)


@beam.ptransform_fn
def LearnVocabulary(
    pipeline: beam.Pipeline,
    tasks: Sequence[Task],
    reading: CorpusOptions,
    options: VocabOptions,
    base: bytes | None,
    output: str,
) -> beam.PCollection:
    return (
        _plan(pipeline, tasks)
        | Step("Count words", word_counts.count, options, reading)
        | Receive(word_counts.ADDING, word_counts.add_up)
        | GroupStep(FINAL_STAGE, word_counts.learn, options, base, output)
    )


@beam.ptransform_fn
def TagCorpus(
    pipeline: beam.Pipeline, tasks: Sequence[Task], tagging: Tagging, settings: dict[str, Any]
) -> beam.PCollection:
    return (
        _plan(pipeline, list(enumerate(tasks)))
        | Step("Tag", tagging.tag)
        | GroupStep(FINAL_STAGE, tagging.publish, settings)
    )
