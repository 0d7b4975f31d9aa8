"""Which pieces begin a word."""

import re
import unicodedata

import numpy as np

from maskmill.tokenizer.classes import model_kind
from maskmill.tokenizer.definitions import Definition


def _is_inside_word(first: str, marker: str) -> bool:
    """Of a sign that isn't a letter: whether it stands for a part of a character, a vowel or a joiner."""
    if marker == "Ġ":
        return not first.isascii() and first not in "ĠĊ"
    return unicodedata.category(first).startswith(("M", "Cf"))


def find_word_starts(definition: Definition, pieces: list[str]) -> tuple[np.ndarray, np.ndarray] | None:
    """Two (V,) bool: the pieces that begin a word, and those at which part B of a row may begin.

    The second also has every piece that opens with a sign. The bytes of the shards depend on it, so it stays.
    Returns None when the pieces don't show where words begin.
    """
    if prefix := definition["model"].get("continuing_subword_prefix"):
        starts = np.array([not piece.startswith(prefix) for piece in pieces])
        return starts, starts
    if model_kind(definition) == "WordLevel":
        return np.ones(len(pieces), bool), np.ones(len(pieces), bool)
    firsts = [piece[:1] for piece in pieces]
    for marker in "Ġ▁":  # Byte-level BPE and SentencePiece mark the space before a word.
        if firsts.count(marker) > len(pieces) / 20:
            signs = {first for first in set(firsts) if re.match(rf"{marker}|\W|Ċ", first)}
            openers = {first for first in signs if not _is_inside_word(first, marker)}
            return np.array([first in openers for first in firsts]), np.array(
                [first in signs for first in firsts]
            )
    return None
