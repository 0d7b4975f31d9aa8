"""A tokenizer: its special tokens, its pieces, and text to ids."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from maskmill.base.errors import InputError
from maskmill.sampling.vocabulary import SpecialTokens, Vocabulary
from maskmill.tokenizer.ascii_shortcut import (
    SHORTCUT_PAYS_AFTER,
    SHORTEST_FOR_SHORTCUT,
    AsciiShortcut,
    has_shortcut,
    is_mostly_ascii,
)
from maskmill.tokenizer.classes import model_kind
from maskmill.tokenizer.definitions import Definition
from maskmill.tokenizer.encoding import VERSION, Backend, Encoded
from maskmill.tokenizer.word_starts import find_word_starts

_GEMMA_SPELLINGS = {"cls": "<bos>", "sep": "<eos>"}
_SPELLINGS: dict[str, tuple[str, ...]] = {
    "pad": ("[PAD]", "<pad>"),
    "unk": ("[UNK]", "<unk>"),
    "cls": ("[CLS]", "<s>", "<cls>"),
    "sep": ("[SEP]", "</s>", "<sep>"),
    "mask": ("[MASK]", "<mask>"),
}

# Byte-level BPE spells a printable byte as itself, and the others, in order, as the characters from 256 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
_BYTE_OF_CHARACTER = dict(enumerate(_UNPRINTABLE, 256))


class Tokenizer:
    """Wraps the content of a tokenizer.json.

    That content is kept and stored as it came, because what 1.0 serializes can't be read by 0.23.
    """

    revision: str | None = None  # The hub's commit, where it came from there.

    def __init__(self, definition: bytes, name: str, parsed: Definition | None = None) -> None:
        self.definition = definition
        self.name = name
        self._ascii_characters = 0
        if parsed:
            self.parsed = parsed
        try:
            self._backend = Backend(definition.decode("utf-8-sig"))
        except Exception as error:  # 0.23 raises the base class.
            raise InputError(
                f"tokenizers {VERSION} can't read the tokenizer of {name}: {error}. "
                "Give a tokenizer.json, a vocab.txt, a folder with one of them, or a hub name."
            ) from None
        self._ids: dict[str, int] = self._backend.inner.get_vocab()
        self.special = SpecialTokens(**{role: self._special_id(role) for role in _SPELLINGS})

    def _frames_with_gemma_tokens(self) -> bool:
        framing = json.dumps(self.parsed.get("post_processor"))
        return "<bos>" in framing or not any(spelling in self._ids for spelling in _SPELLINGS["cls"])

    def _special_id(self, role: str) -> int:
        spellings = _SPELLINGS[role]
        # Gemma's vocabulary, which mmBERT has, also holds <s> and </s>, but as HTML.
        if (
            role in _GEMMA_SPELLINGS
            and _GEMMA_SPELLINGS[role] in self._ids
            and self._frames_with_gemma_tokens()
        ):
            spellings = (_GEMMA_SPELLINGS[role],)
        for spelling in spellings:
            if spelling in self._ids:
                return self._ids[spelling]
        raise InputError(
            f"The tokenizer of {self.name} has no {role} token ({' or '.join(_SPELLINGS[role])}). "
            "Use a BERT tokenizer, or learn one with `maskmill-data vocab`."
        )

    @cached_property
    def parsed(self) -> Definition:
        return json.loads(self.definition)

    @cached_property
    def pieces(self) -> list[str]:
        """The text of each id. An id that is not in use has an empty one."""
        pieces = [""] * (max(self._ids.values()) + 1)
        for piece, number in self._ids.items():
            pieces[number] = piece
        return pieces

    def text_of(self, number: int) -> str:
        """Return a piece as text, without the space before it. Part of a character shows as in \\xe2."""
        text = self.pieces[number]
        if "ByteLevel" in str(self.parsed.get("pre_tokenizer")):
            with suppress(UnicodeEncodeError):  # An added token is spelled plainly.
                text = text.translate(_BYTE_OF_CHARACTER).encode("latin-1").decode(errors="backslashreplace")
        return text.lstrip(" ▁") or text

    @cached_property
    def continuation_prefix(self) -> str:
        return self.parsed["model"].get("continuing_subword_prefix") or ""

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray] | None:
        return find_word_starts(self.parsed, self.pieces)

    @property
    def word_starts(self) -> np.ndarray | None:
        """(V,) bool, or None when this tokenizer's pieces don't show where words begin."""
        return self._starts[0] if self._starts else None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        is_ordinary = np.array([bool(piece) for piece in self.pieces])
        is_ordinary[list(vars(self.special).values())] = False
        is_ordinary[[t["id"] for t in self.parsed.get("added_tokens", []) if t.get("special")]] = False
        if not is_ordinary.any():
            raise InputError(f"The tokenizer of {self.name} has only special tokens. Use another.")
        anywhere = np.ones_like(is_ordinary)
        return Vocabulary(self.special, is_ordinary, *(self._starts or (anywhere, anywhere)))

    @cached_property
    def _as_text(self) -> np.ndarray:
        """(V,): each id as the dataset stores it. A [SEP] that was typed in the text becomes unknown."""
        ids = np.where(self.vocabulary.is_ordinary, np.arange(self.vocabulary.size), self.special.unk)
        return ids.astype(self.vocabulary.dtype)

    @cached_property
    def _shortcut(self) -> AsciiShortcut | None:
        return AsciiShortcut(self.parsed) if has_shortcut(self.parsed) else None

    @cached_property
    def _matched_specials(self) -> set[str]:
        """The special tokens that the model itself would find in text, as Unigram does with any piece."""
        if model_kind(self.parsed) != "Unigram":
            return set()
        return {self.pieces[number] for number in np.flatnonzero(~self.vocabulary.is_ordinary)} - {""}

    @cached_property
    def _without_specials(self) -> Backend:
        hidden = self._matched_specials
        model = self.parsed["model"]
        vocab = [
            (f"\U0010ffff{piece}" if piece in hidden else piece, score) for piece, score in model["vocab"]
        ]
        added = [
            token
            for token in self.parsed["added_tokens"]
            if token["id"] >= len(vocab) or not token["special"]
        ]
        return Backend(json.dumps(self.parsed | {"added_tokens": added, "model": model | {"vocab": vocab}}))

    def _encoder_for(self, texts: Sequence[str]) -> Backend | AsciiShortcut:
        if any(piece in text for piece in self._matched_specials for text in texts):
            return self._without_specials
        characters = sum(map(len, texts))
        if characters < SHORTEST_FOR_SHORTCUT or not is_mostly_ascii(texts):
            return self._backend
        self._ascii_characters += characters
        return (
            self._ascii_characters > SHORTCUT_PAYS_AFTER * len(self._ids) and self._shortcut
        ) or self._backend

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Return the texts' ids end to end, and their lengths. No special token is added or matched."""
        ids, lengths = self._encoder_for(texts).encode(texts)
        return self._as_text.take(ids), lengths

    def encode_each(self, texts: Sequence[str]) -> list[np.ndarray]:
        ids, lengths = self.encode(texts)
        return [
            ids[end - n : end] for end, n in zip(np.cumsum(lengths).tolist(), lengths.tolist(), strict=True)
        ]
