"""A tokenizer: its special tokens, its pieces, and text to ids."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.base.errors import InputError
from pipeline.sampling.vocabulary import SpecialTokens, Vocabulary
from pipeline.tokenizer.ascii_shortcut import AsciiShortcut, has_shortcut, is_mostly_ascii
from pipeline.tokenizer.encoding import VERSION, Backend, Encoded

_SPELLINGS = {
    "pad": ("[PAD]", "<pad>"),
    "unk": ("[UNK]", "<unk>"),
    "cls": ("[CLS]", "<s>", "<cls>"),
    "sep": ("[SEP]", "</s>", "<sep>"),
    "mask": ("[MASK]", "<mask>"),
}


class Tokenizer:
    """Wraps the content of a tokenizer.json.

    That content is kept and stored as it came, because what 1.0 serializes can't be read by 0.23.
    """

    def __init__(self, definition: bytes, name: str) -> None:
        self.definition = definition
        self.name = name
        try:
            self._backend = Backend(definition.decode("utf-8-sig"))
        except Exception as error:  # 0.23 raises the base class.
            raise InputError(
                f"tokenizers {VERSION} can't read the tokenizer of {name}: {error}. "
                "Give a tokenizer.json, a vocab.txt, a folder with one of them, or a hub name."
            ) from None
        self._ids: dict[str, int] = self._backend.inner.get_vocab()
        self.special = SpecialTokens(**{role: self._special_id(role) for role in _SPELLINGS})

    def _special_id(self, role: str) -> int:
        for spelling in _SPELLINGS[role]:
            if spelling in self._ids:
                return self._ids[spelling]
        raise InputError(
            f"The tokenizer of {self.name} has no {role} token ({' or '.join(_SPELLINGS[role])}). "
            "Use a BERT tokenizer, or learn one with `maskmill-data vocab`."
        )

    @cached_property
    def parsed(self) -> dict[str, Any]:
        return json.loads(self.definition)

    @cached_property
    def pieces(self) -> list[str]:
        """The text of each id. An id that is not in use has an empty one."""
        pieces = [""] * (max(self._ids.values()) + 1)
        for piece, number in self._ids.items():
            pieces[number] = piece
        return pieces

    @cached_property
    def continuation_prefix(self) -> str:
        return self.parsed["model"].get("continuing_subword_prefix") or ""

    @cached_property
    def word_starts(self) -> np.ndarray | None:
        """(V,) bool, or None when this tokenizer's pieces don't show where words begin."""
        if prefix := self.continuation_prefix:
            return np.array([not piece.startswith(prefix) for piece in self.pieces])
        if self.parsed["model"].get("type") == "WordLevel":
            return np.ones(len(self.pieces), bool)
        for marker in "Ġ▁":  # Byte-level BPE and SentencePiece mark the space before a word.
            if sum(piece.startswith(marker) for piece in self.pieces) > len(self.pieces) / 20:
                starts = re.compile(rf"{marker}|\W|Ċ")
                return np.array([bool(starts.match(piece)) for piece in self.pieces])
        return None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        is_ordinary = np.array([bool(piece) for piece in self.pieces])
        is_ordinary[list(vars(self.special).values())] = False
        is_ordinary[[t["id"] for t in self.parsed.get("added_tokens", []) if t.get("special")]] = False
        if not is_ordinary.any():
            raise InputError(f"The tokenizer of {self.name} has only special tokens. Use another.")
        starts = np.ones_like(is_ordinary) if self.word_starts is None else self.word_starts
        return Vocabulary(self.special, is_ordinary, starts)

    @cached_property
    def _as_text(self) -> np.ndarray:
        """Narrows ids. Should a model match a typed [SEP] as a whole word, it becomes unknown."""
        ids = np.where(self.vocabulary.is_ordinary, np.arange(self.vocabulary.size), self.special.unk)
        return ids.astype(self.vocabulary.dtype)

    @cached_property
    def _shortcut(self) -> AsciiShortcut | None:
        return AsciiShortcut(self.parsed) if has_shortcut(self.parsed) else None

    def encode(self, texts: Sequence[str]) -> Encoded:
        """No special token is added or matched."""
        encoder = self._shortcut if is_mostly_ascii(texts) and self._shortcut else self._backend
        ids, lengths = encoder.encode(texts)
        return self._as_text.take(ids), lengths

    def encode_each(self, texts: Sequence[str]) -> list[np.ndarray]:
        ids, lengths = self.encode(texts)
        return [
            ids[end - n : end] for end, n in zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True)
        ]
