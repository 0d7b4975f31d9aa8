"""The facts about a dataset that its manifest gives, as labelled lines."""

from collections.abc import Iterable
from typing import Any

from maskmill.base.terminal import printable
from maskmill.dataset.manifest import SPLITS, Manifest

Facts = list[tuple[str, str]]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def corpus_facts(stats: dict[str, Any]) -> Facts:
    facts = [("read", f"{_count(n, 'file')} as {layout}") for layout, n in stats.get("files", {}).items()]
    others = f"{stats.get('empty_documents', 0):,} empty, {stats['skipped']:,} skipped"
    return [*facts, ("documents", f"{stats['documents']:,} (and {others})")]


def dataset_facts(manifest: Manifest) -> Facts:
    stats = manifest.stats
    facts = corpus_facts(manifest.stats)
    if reasons := stats.get("dropped_documents"):
        listed = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        facts.append(
            ("dropped", f"{_count(sum(reasons.values()), 'document')}, listed in dropped/: {listed}")
        )
    if "dropped_lines" in stats:
        facts.append(("removed", _count(stats["dropped_lines"], "repeated line")))
    detail = f"{manifest.unknown_share:.2%} unknown, {stats['tokens_dropped']:,} dropped"
    facts.append(("tokens", f"{stats['tokens']:,} ({detail})"))
    for split in SPLITS:
        shards = manifest.splits.get(split, [])
        megabytes = sum(shard.bytes for shard in shards) / 1e6
        rows = _count(manifest.records(split), "row")
        facts.append((split, f"{rows} in {_count(len(shards), 'shard')}, {megabytes:,.1f} MB"))
    facts.append(("padding", f"{manifest.padding_share:.1%} of rows of {manifest.settings.sequence_length}"))
    return facts


def as_lines(facts: Iterable[tuple[str, str]]) -> str:
    return printable("\n".join(f"  {label:<12}{value}" for label, value in facts))
