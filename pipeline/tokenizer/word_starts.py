"""Which pieces begin a word, for --masking word."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from pipeline.tokenizer.classes import model_kind
from pipeline.tokenizer.definitions import Definition


def _starts_byte_level_word(piece: str) -> bool:
    """After a space or at a line end or ASCII punctuation. Other signs stand for parts of characters."""
    return bool(re.match(r"[ĠĊ]|(?=[\0-\x7f])\W", piece))


def _starts_sentencepiece_word(piece: str) -> bool:
    """After a space or at punctuation. Vowel signs and joiners belong to their word."""
    return bool(re.match(r"\W", piece)) and not unicodedata.category(piece[0]).startswith(("M", "Cf"))


_RULES: dict[str, Callable[[str], bool]] = {"Ġ": _starts_byte_level_word, "▁": _starts_sentencepiece_word}


def find_word_starts(definition: Definition, pieces: list[str]) -> np.ndarray | None:
    """(V,) bool, or None when the pieces don't show where words begin."""
    if prefix := definition["model"].get("continuing_subword_prefix"):
        return np.array([not piece.startswith(prefix) for piece in pieces])
    if model_kind(definition) == "WordLevel":
        return np.ones(len(pieces), bool)
    for marker, starts_word in _RULES.items():
        splitter = str(definition.get("pre_tokenizer"))
        is_used = ("ByteLevel" if marker == "Ġ" else "Metaspace") in splitter
        if is_used or sum(piece.startswith(marker) for piece in pieces) > len(pieces) / 20:
            by_first = {first: starts_word(first) for first in {piece[:1] for piece in pieces}}
            return np.array([by_first[piece[:1]] for piece in pieces])
    return None
