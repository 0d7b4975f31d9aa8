"""Measuring a dataset from its records, for `inspect`."""

from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from maskmill.base import storage
from maskmill.base.terminal import printable
from maskmill.dataset.manifest import SPLITS, TOKENIZER, Manifest, read_manifest
from maskmill.dataset.reader import read_rows
from maskmill.sampling.rows import Rows
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.report.advice import warnings_for
from pipeline.report.summary import Facts, as_lines, dataset_facts

_SAMPLED_TOKENS = 8 << 20  # Rows are shuffled, so the first ones are a fair sample.


@dataclass(frozen=True)
class Token:
    original: str
    shown: str  # What the model sees in its place.
    treatment: str | None  # masked, random or kept, if it was selected.
    joins_previous: bool


@dataclass(frozen=True)
class ShownRow:
    has_next: bool
    tokens: list[Token]
    padding: int

    def as_text(self) -> str:
        def spell(token: Token) -> str:
            text = f"⟦{token.original}→{token.shown}⟧" if token.treatment else token.original
            return text if token.joins_previous else f" {text}"

        text = "".join(map(spell, self.tokens)).strip()
        return printable(text).replace("\n", "\\n")


@dataclass(frozen=True)
class Survey:
    folder: str
    manifest: Manifest
    sampled_rows: int
    rates: dict[str, float]
    histograms: dict[str, np.ndarray]  # How many rows have each value.
    examples: list[ShownRow]

    def facts(self) -> Facts:
        rates = self.rates
        becomes = "{masked_share:.1%} masked, {random_share:.1%} random, {kept_share:.1%} kept".format(
            **rates
        )
        return [
            *dataset_facts(self.manifest),
            ("has_next", f"{rates['has_next_share']:.1%} of the first {self.sampled_rows:,} training rows"),
            ("selected", f"{rates['selection_rate']:.1%} of their tokens: {becomes}"),
        ]

    def as_text(self) -> str:
        lines = [self.folder, as_lines(self.facts())]
        if self.examples:
            lines.append("\nSelected tokens are marked ⟦original→what the model sees⟧.")
        lines += [f"\nhas_next {e.has_next:d}, {e.padding} padding\n{e.as_text()}" for e in self.examples]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        manifest = self.manifest
        return {
            "records": {split: manifest.records(split) for split in SPLITS},
            "sequence_length": manifest.settings.sequence_length,
            "stats": manifest.stats,
            "padding_share": manifest.padding_share,
            "unknown_rate": manifest.unknown_share,
            "sampled_rows": self.sampled_rows,
            **self.rates,
            "dropped_examples": [asdict(document) for document in manifest.dropped.examples],
            "warnings": list(warnings_for(manifest)),
            "examples": [{"has_next": int(e.has_next), "text": e.as_text()} for e in self.examples],
        }


def _example(rows: Rows, row: int, length: int, tokenizer: Tokenizer) -> ShownRow:
    prefix = tokenizer.continuation_prefix
    vocabulary = tokenizer.vocabulary
    tokens = []
    for at in range(length):
        original = rows.original[row, at]
        shown = rows.masked[row, at]
        in_text = vocabulary.is_ordinary[rows.original[row, [at - 1, at]]].all()
        joins = bool(in_text and not vocabulary.starts_word[original])
        treatment = {tokenizer.special.mask: "masked", original: "kept"}.get(shown, "random")
        text = tokenizer.text_of(original).removeprefix(prefix if joins else "")
        tokens.append(
            Token(text, tokenizer.text_of(shown), treatment if rows.selected[row, at] else None, joins)
        )
    return ShownRow(bool(rows.has_next[row]), tokens, rows.original.shape[1] - length)


def survey(folder: str, examples: int) -> Survey:
    manifest = read_manifest(folder)
    tokenizer = load_tokenizer(storage.join(folder, TOKENIZER))
    special = manifest.special_tokens
    length = manifest.settings.sequence_length
    blocks = list(islice(read_rows(folder, manifest, "train", _SAMPLED_TOKENS // length // 32), 32))
    rows = Rows(*(np.concatenate(parts) for parts in zip(*(vars(b).values() for b in blocks), strict=True)))
    lengths = (rows.original != special.pad).sum(1)
    is_text = ~np.isin(rows.original, [special.pad, special.cls, special.sep])
    seen = rows.masked[rows.selected]
    original = rows.original[rows.selected]
    masked = float(np.mean(seen == special.mask))
    kept = float(np.mean(seen == original))
    rates = {
        "has_next_share": float(rows.has_next.mean()),
        "selection_rate": len(seen) / max(1, int(is_text.sum())),
        "masked_share": masked,
        "random_share": 1 - masked - kept,
        "kept_share": kept,
    }
    histograms = {
        "Row length, padding aside": np.bincount(lengths, minlength=length + 1),
        "Length of A": np.bincount((rows.original == special.sep).argmax(1) - 1, minlength=length + 1),
        "Selected tokens in a row": np.bincount(rows.selected.sum(1)),
    }
    shown = [_example(rows, row, int(lengths[row]), tokenizer) for row in range(min(examples, len(rows)))]
    return Survey(folder, manifest, len(rows), rates, histograms, shown)
