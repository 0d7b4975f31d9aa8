"""Which documents and lines a build leaves out."""

from dataclasses import dataclass

from maskmill.base.options import Options, option


@dataclass(frozen=True)
class CurationOptions(Options):
    dedup: str = option(
        "none", "keep one of equal, or of similar, documents", choices=("none", "exact", "near")
    )
    dedup_threshold: float = option(
        0.8, "least Jaccard index of token 5-grams for --dedup near", above=0, at_most=1
    )
    drop_repeated_lines: int | None = option(
        None, "remove lines that stand in N documents or more", at_least=2
    )
    min_tokens: int | None = option(None, "drop documents with fewer tokens", at_least=0)
    max_tokens_per_char: float | None = option(
        None, "drop documents with more tokens for each character", above=0
    )
    decontaminate: tuple[str, ...] = option(
        (), "drop documents that share 13 words in a row with these corpora or tagged files", metavar="PATH"
    )
