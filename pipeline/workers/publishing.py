"""The last step of a build: adding up what the others reported, and writing the manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.tally import Tally, merge_stats
from maskmill.dataset.manifest import SPLITS, Manifest
from maskmill.dataset.schema import Build, Dropped, Shard
from maskmill.dataset.settings import Settings
from maskmill.outputs.folder import OutputFolder
from pipeline.curation.repetition import repetition_stats
from pipeline.report.advice import why_empty
from pipeline.workers.dropping import first_examples
from pipeline.workers.history import HISTORY
from pipeline.workers.parcels import Group
from pipeline.workers.stream_windows import HASHES, stored_hashes
from pipeline.workers.tokenizing import staged_tokenizer
from pipeline.workers.window_folders import window_folder


def _stats(group: Group) -> dict[str, Any]:
    reasons = sum(group["dropped counts"], Counter[str]())
    return Tally.merge(group["tally"]).as_stats() | {
        "empty_documents": reasons["empty"],
        "dropped_documents": dict(sorted(reasons.items())),
        "sampled_ngrams": repetition_stats(group["sample"]),
    }


def _in_order(files: Iterable[Shard]) -> list[Shard]:
    return sorted(files, key=lambda file: (len(file.path), file.path))


def _dropped(group: Group) -> Dropped:
    examples = sorted(chain.from_iterable(group["dropped examples"]), key=lambda d: (d.reason, d.id))
    return Dropped(_in_order(group["dropped file"]), first_examples(examples))


def _appended(earlier: Manifest, new: Manifest) -> Manifest:
    """Return the manifest of a dataset with the files and the counts of both."""
    stats = merge_stats([earlier.stats, new.stats])
    for name in ("dropped_documents", "sampled_ngrams"):
        counts = Counter(earlier.stats[name])
        counts.update(new.stats[name])
        stats[name] = dict(sorted(counts.items()))
    return replace(
        new,
        settings=replace(new.settings, shards=(earlier.settings.shards or 0) + (new.settings.shards or 0)),
        stats=stats,
        splits={split: earlier.splits[split] + new.splits[split] for split in SPLITS},
        dropped=Dropped(
            earlier.dropped.files + new.dropped.files,
            first_examples(earlier.dropped.examples + new.dropped.examples),
        ),
        builds=earlier.builds + new.builds,
        history=earlier.history + new.history,
    )


def publish(
    settings: Settings, sources: dict[str, Any], partitions: int, job: OutputFolder, group: Group
) -> Iterator[str]:
    """Publishes the dataset, and yields its path."""
    output = window_folder(job, group.time_window)
    if output.is_published():  # The runner is trying again after all went well.
        output.discard()
        yield output.path
        return
    tokenizer = staged_tokenizer(job)
    splits = {split: _in_order(group[split]) for split in SPLITS}
    manifest = Manifest(
        settings,
        sources,
        tokenizer.vocabulary.size,
        tokenizer.special,
        _stats(group),
        splits,
        hashlib.sha256(tokenizer.definition).hexdigest(),
        _dropped(group),
        document_hashes=stored_hashes(group[HASHES]) if group.time_window else None,
        builds=[Build({split: len(shards) for split, shards in splits.items()}, partitions)],
        history=_in_order(group[HISTORY]),
    )
    if output.appends and (earlier := output.index()):
        manifest = _appended(earlier, manifest)
    if manifest.splits["train"]:
        output.publish(manifest)
        yield output.path
    elif group.time_window:
        log.warning(
            f"Nothing is written for the window {group.time_window}. {why_empty(manifest.stats, splits)}"
        )
        output.discard()
    else:
        raise InputError(why_empty(manifest.stats, splits))
