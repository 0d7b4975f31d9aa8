"""The jobs. Each is a list of stages, from the tasks of a plan or from documents to a finished folder."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.dataset.manifest import SPLITS, next_number
from maskmill.outputs.folder import OutputFolder
from pipeline.transforms.cleaning import DropDuplicates, DropRepeatedLines, ResolveRepresentatives
from pipeline.transforms.primitives import GroupStep, Receive, Step
from pipeline.vocab.options import VocabOptions
from pipeline.workers import word_counts
from pipeline.workers.batches import read, tidy
from pipeline.workers.decontaminating import decontaminate
from pipeline.workers.dropping import DroppedList
from pipeline.workers.duplicates import DuplicateSearch
from pipeline.workers.history import History
from pipeline.workers.parcels import FINAL_STAGE
from pipeline.workers.part_job import Part, PartJob
from pipeline.workers.publishing import publish
from pipeline.workers.recipe import Recipe
from pipeline.workers.repeated_ids import IdSearch
from pipeline.workers.repeated_lines import LineSearch
from pipeline.workers.sharding import Sharding
from pipeline.workers.tokenizing import drop_unfit, tokenize


def _plan(pipeline: beam.Pipeline, tasks: Sequence[Any]) -> beam.PCollection:
    return pipeline | "Plan" >> beam.Create(tasks).with_output_types(Any)


@beam.ptransform_fn
def ReadCorpus(pipeline: beam.Pipeline, tasks: Sequence[Task], reading: CorpusOptions) -> beam.PCollection:
    """Returns batches of documents."""
    return _plan(pipeline, tasks) | Step("Read", read, reading)


@beam.ptransform_fn
def BuildDataset(batches: beam.PCollection, recipe: Recipe, output: OutputFolder) -> beam.PCollection:
    """From batches of documents to the path of a published dataset."""
    settings = recipe.settings
    curation = recipe.curation
    earlier = recipe.earlier
    partitions = tuple(build.partitions for build in earlier.builds) if earlier else ()
    history = History(output, recipe.parts, partitions, recipe.is_appendable)
    dropped = DroppedList(settings.shards or 1, next_number(earlier.dropped.files) if earlier else 0)
    lines = LineSearch(curation.drop_repeated_lines or 0, history, dropped)
    duplicates = DuplicateSearch(curation, history, recipe.tokenizer.vocabulary.dtype, dropped)
    first_shards = {split: next_number(earlier.splits[split]) if earlier else 0 for split in SPLITS}
    sharding = Sharding(settings, output, first_shards)
    ids = IdSearch(recipe.parts) if recipe.sources.get("id_field") else None

    if ids:
        batches |= Step("Note ids", ids.note)
    batches |= Step("Tidy", tidy, dropped)
    if curation.decontaminate:
        batches |= Step("Decontaminate", decontaminate, output, dropped)
    if curation.drop_repeated_lines:
        batches |= DropRepeatedLines(lines)
    batches |= Step("Tokenize", tokenize, output)
    batches |= Step("Drop stubs and junk", drop_unfit, curation, dropped)
    if curation.dedup != "none":
        batches |= DropDuplicates(duplicates)
    batches |= Step("Cut windows", sharding.cut_chunks)
    reports = batches | Receive(sharding.route, sharding.write)
    if curation.dedup == "near":
        reports |= ResolveRepresentatives(duplicates)
    if ids:
        reports |= Receive(ids.route, ids.count)
    reports |= Receive(dropped.route, dropped.write, output)
    return reports | GroupStep(FINAL_STAGE, publish, settings, recipe.sources, recipe.parts, output)


@beam.ptransform_fn
def LearnVocabulary(
    pipeline: beam.Pipeline,
    tasks: Sequence[Task],
    reading: CorpusOptions,
    options: VocabOptions,
    base: bytes | None,
    output: OutputFolder,
) -> beam.PCollection:
    return (
        _plan(pipeline, tasks)
        | Step("Count words", word_counts.count, options, reading, output)
        | Receive(word_counts.ADDING, word_counts.add_up)
        | GroupStep(FINAL_STAGE, word_counts.learn, options, base, output)
    )


@beam.ptransform_fn
def RunParts(pipeline: beam.Pipeline, parts: Sequence[Part], job: PartJob) -> beam.PCollection:
    """Writes a part for each task, and publishes all. Returns the path of the published folder."""
    return _plan(pipeline, parts) | Step(job.step_name, job.run_part) | GroupStep(FINAL_STAGE, job.publish)


@beam.ptransform_fn
def RunPartsAndCountIds(
    pipeline: beam.Pipeline, parts: Sequence[Part | Task], job: PartJob, ids: IdSearch, reading: CorpusOptions
) -> beam.PCollection:
    """As `RunParts`. The tasks among the parts are of files that were published before."""
    return (
        _plan(pipeline, parts)
        | Step(job.step_name, job.run_part_and_send_ids, ids, reading)
        | Receive(ids.route, ids.count)
        | GroupStep(FINAL_STAGE, job.publish)
    )
