"""A tagged file as training examples: the units that tagging will see, each with its tag."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.tags import Span, covering, tags_of
from maskmill.base.terminal import log
from maskmill.ner.encoder_windows import FRAME, Pooling, to_windows
from maskmill.ner.predictor import TaggerSettings
from maskmill.ner.units import UnitKind, Units, to_units
from maskmill.tokenizer.tokenizer import Tokenizer

_FEW_MISFITS = 0.02  # As a share of the entities.
_NEVER_CUT = 64  # Tokens.


@dataclass(frozen=True)
class Examples:
    units: Units
    tags: np.ndarray  # (units,)
    windows: np.ndarray  # (examples, 4): the fields of `Window`
    pooling: Pooling


def _gold_spans(data: AnnotatedFile, units: Units) -> list[Span]:
    """In characters, counted through all the passages."""
    return [
        Span(kind, base + start, base + end)
        for passage, base in zip(data.passages, units.passage_starts.tolist(), strict=False)
        for kind, start, end in passage.spans
    ]


def _misfits(data: AnnotatedFile, units: Units) -> int:
    """How many entities begin or end inside a unit."""
    edges = np.array([span[1:] for span in _gold_spans(data, units)]).reshape(-1, 2)
    return int((~np.isin(edges[:, 0], units.starts) | ~np.isin(edges[:, 1], units.ends)).sum())


def choose_units(data: AnnotatedFile, tokenizer: Tokenizer) -> UnitKind:
    """Words, unless entities often end inside them, as before a Korean particle, and tokens fit better."""
    few = _FEW_MISFITS * sum(data.types.values())
    between_letters = sum(
        0 < at < len(passage.text) and passage.text[at - 1 : at + 1].isalnum()
        for passage in data.passages
        for span in passage.spans
        for at in span[1:]
    )
    if between_letters <= few:  # The usual case, which needs no tokenizing.
        return "words"
    kinds: list[UnitKind] = ["words", "tokens"]
    of_words, of_tokens = (_misfits(data, to_units(data.documents, tokenizer, kind)) for kind in kinds)
    return "tokens" if of_words - of_tokens > few else "words"


def _longest_example(units: Units, settings: TaggerSettings) -> int:
    """Rows are as long as the longest example, so the longest few are cut: they would slow every step."""
    room = settings.max_length - FRAME
    if settings.units == "given":  # A run of the first release must keep its number of steps.
        return room
    usual = np.quantile(np.diff(units.firsts[units.sentence_edges]), 0.995, method="higher")
    return min(room, max(_NEVER_CUT, int(usual)))


def _cuts(units: Units, continues: np.ndarray, room: int) -> list[int]:
    """The sentences' edges, but for those inside an entity, and more of them where a sentence is too long."""
    cuts = [0]
    for _, end in pairwise(units.sentence_edges[~continues[units.sentence_edges]].tolist()):
        while units.firsts[end] - units.firsts[first := cuts[-1]] > room and end - first > 1:
            last = max(first + 1, int(np.searchsorted(units.firsts, units.firsts[first] + room, "right")) - 1)
            cuts.append(next((at for at in range(last, first, -1) if not continues[at]), last))
        cuts.append(end)
    return cuts


def make_examples(data: AnnotatedFile, tokenizer: Tokenizer, settings: TaggerSettings) -> Examples:
    units = to_units(data.documents, tokenizer, settings.units)
    if misfits := _misfits(data, units):
        log.info(f"Entities that begin or end inside a {settings.units[:-1]} are widened to it: {misfits:,}.")
    tags = tags_of(
        covering(_gold_spans(data, units), units.starts.tolist(), units.ends.tolist()), len(units.starts)
    )
    continues = np.array([tag[0] == "I" for tag in [*tags, "O"]])
    cuts = _cuts(units, continues, _longest_example(units, settings))
    for cut in cuts:
        if continues[cut]:  # An entity that is longer than a window.
            tags[cut] = f"B{tags[cut][1:]}"
    units = replace(units, sentence_edges=np.array(cuts))
    numbers = {label: number for number, label in enumerate(settings.labels)}
    windows = to_windows(units, settings.max_length, settings.context)
    return Examples(
        units, np.array([numbers[tag] for tag in tags], np.int32), np.array(windows), settings.pooling
    )
