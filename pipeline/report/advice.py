"""Warnings about what spoils training, each with its cure."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from maskmill.corpus.tally import reading_warnings
from maskmill.dataset.manifest import MANY_UNKNOWN, SPLITS, Manifest
from maskmill.dataset.schema import Shard

_MOSTLY_PADDING = 0.4
_MANY_DUPLICATES = 0.01
_MANY_REPEATED = 0.1
_LEAST_EVIDENCE = 5  # Sampled 13-grams.
_CURE_OF_REASON = {
    "empty": "Check --input and --text-field",
    "min_tokens": "Lower --min-tokens",
    "max_tokens_per_char": "Raise --max-tokens-per-char",
    "contaminated": "Check --decontaminate",
    "repeated_lines": "Raise --drop-repeated-lines",
}


def why_empty(stats: dict[str, Any], splits: dict[str, list[Shard]]) -> str:
    """For a build that has no training row to write."""
    if splits["validation"]:
        return (
            f"All {stats['documents']:,} documents fell in the validation split. "
            "Lower --validation-fraction, to 0 if need be."
        )
    if stats["documents"]:
        return (
            f"The corpus is empty of rows: none of its {stats['documents']:,} documents has the two tokens "
            "that a row needs. Join them with --pack, or read longer documents with --documents."
        )
    causes = [
        f"{count:,} documents were dropped as {reason}. {_CURE_OF_REASON[reason]}."
        for reason, count in Counter(stats["dropped_documents"]).most_common()
        if reason in _CURE_OF_REASON
    ]
    if stats["skipped"]:
        causes.append(
            f"{stats['skipped']:,} bad rows or files were skipped. Check --format and --text-field."
        )
    if stats["dropped_documents"].keys() - {"empty"}:
        return f"No document is left for a row. {' '.join(causes)}"
    return f"The corpus is empty. {' '.join(causes) or 'Check --input, --text-field and --documents.'}"


def _document_warnings(manifest: Manifest) -> Iterator[str]:
    stats = manifest.stats
    padding = manifest.padding_share
    cut_files = stats.get("files_cut_at_line_ends", 0)
    if manifest.sources.get("documents") == "auto" and cut_files:
        each = stats["tokens"] / max(1, stats["documents"])
        if stats.get("hard_wrapped_files"):
            yield (
                f"{stats['hard_wrapped_files']:,} files look hard-wrapped, like a book, and were cut into "
                f"documents of {each:,.0f} tokens on average. If each is one text, use --documents file."
            )
        elif cut_files >= 10 and stats["tokens"] < 50_000 * cut_files and stats["documents"] > 3 * cut_files:
            yield (
                f"{cut_files:,} small files were cut into documents of {each:,.0f} tokens on average. "
                "If each file is one text, use --documents file."
            )
    if padding > _MOSTLY_PADDING and not manifest.settings.pack:
        yield (
            f"Rows are mostly padding ({padding:.0%}), because the documents are short. Use --pack, a "
            "smaller --sequence-length, or another --documents if they were cut in the wrong places."
        )


def _pair_warnings(manifest: Manifest) -> Iterator[str]:
    stats = manifest.stats
    rows = sum(map(manifest.records, SPLITS))
    negatives = stats.get("negatives", rows / 2)
    from_same = stats.get("same_document_negatives", 0)
    if stats["documents"] == 1:
        yield (
            "The corpus is a single document, so a false B comes from a distant place in it. If it holds "
            "several, part them with blank lines or set --documents."
        )
    elif negatives and from_same > 0.05 * negatives:
        yield (
            f"{from_same / negatives:.0%} of the false B parts come from a distant place in A's own "
            "document, for want of others. Add documents, or cut them smaller with --documents."
        )
    if negatives < 0.4 * rows:
        yield (
            f"Only {negatives / rows:.0%} of the rows have has_next 0: the shards hold too little different "
            "text to swap. Use fewer --shards, more text, or --no-next-sentence."
        )


def _repetition_warnings(manifest: Manifest) -> Iterator[str]:
    stats = manifest.stats
    dedup = manifest.sources.get("dedup")
    if (copies := stats.get("duplicate_documents", 0)) > _MANY_DUPLICATES * stats["documents"]:
        yield (
            f"{copies:,} of the {stats['documents']:,} documents are copies of others, and are trained on "
            "again. Drop them with --dedup exact, or near copies too with --dedup near."
        )
    if not (sample := stats.get("sampled_ngrams")):
        return
    cure = "Remove menus and footers with --drop-repeated-lines."
    if dedup != "near":
        cure = "Drop near copies with --dedup near, and menus and footers with --drop-repeated-lines."
    leaked = sample["validation_in_train"] / max(1, sample["validation"])
    repeated = sample["repeated"] / max(1, sample["total"])
    if leaked > _MANY_REPEATED and sample["validation_in_train"] >= _LEAST_EVIDENCE:
        yield (
            f"About {leaked:.0%} of the validation text is also in the training text, so its perplexity will "
            f"look better than it is. {cure}"
        )
    elif (
        repeated > _MANY_REPEATED + copies / max(1, stats["documents"])
        and sample["repeated"] >= _LEAST_EVIDENCE
    ):
        yield f"About {repeated:.0%} of the text repeats other documents. {cure}"


def vocabulary_warnings(stats: dict[str, Any], size: int, min_documents: int) -> Iterator[str]:
    yield from reading_warnings(stats, "corpus_stats.json")
    if stats.get("added_pieces", stats["pieces"]) < size:
        yield (
            f"For {size:,} pieces, the corpus has too few words that stand in {min_documents} documents or "
            "more. Add text, or lower --size. If the text is not private, --min-documents 1 takes rare words."
        )


def warnings_for(manifest: Manifest) -> Iterator[str]:
    yield from reading_warnings(manifest.stats, "manifest.json")
    if manifest.unknown_share > MANY_UNKNOWN:
        yield (
            f"{manifest.unknown_share:.1%} of the tokens are unknown to this tokenizer. Use a multilingual "
            "one, or learn one from the corpus with `maskmill-data vocab`."
        )
    yield from _document_warnings(manifest)
    yield from _repetition_warnings(manifest)
    if not manifest.settings.no_next_sentence:
        yield from _pair_warnings(manifest)
    if not manifest.records("validation"):
        yield (
            "There are no validation rows, so training will report no perplexity on held-out text. Whole "
            "documents are held out: raise --validation-fraction, or cut them smaller with --documents."
        )
