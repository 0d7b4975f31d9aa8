"""The last step of a build: adding up what the others reported, and writing the manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.tally import Tally
from maskmill.dataset.manifest import SPLITS, Manifest
from maskmill.dataset.schema import Dropped
from maskmill.dataset.settings import Settings
from maskmill.outputs.folder import OutputFolder
from pipeline.curation.repetition import repetition_stats
from pipeline.report.advice import why_empty
from pipeline.workers.dropping import first_examples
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


def _dropped(group: Group) -> Dropped:
    examples = sorted(chain.from_iterable(group["dropped examples"]), key=lambda d: (d.reason, d.id))
    return Dropped(sorted(group["dropped file"], key=lambda file: file.path), first_examples(examples))


def publish(settings: Settings, sources: dict[str, Any], build: OutputFolder, group: Group) -> Iterator[str]:
    """Publishes the dataset, and yields its path."""
    output = window_folder(build, group.window)
    if output.is_published():  # The runner is trying again after all went well.
        output.discard()
        yield output.path
        return
    stats = _stats(group)
    tokenizer = staged_tokenizer(build)
    splits = {split: [shard for _, shard in sorted(group[split])] for split in SPLITS}
    if splits["train"]:
        manifest = Manifest(
            settings,
            sources,
            tokenizer.vocabulary.size,
            tokenizer.special,
            stats,
            splits,
            hashlib.sha256(tokenizer.definition).hexdigest(),
            _dropped(group),
            document_hashes=stored_hashes(group[HASHES]) if group.window else None,
        )
        output.publish(manifest)
        yield output.path
    elif group.window:
        log.warning(f"Nothing is written for the window {group.window}. {why_empty(stats, splits)}")
        output.discard()
    else:
        raise InputError(why_empty(stats, splits))
