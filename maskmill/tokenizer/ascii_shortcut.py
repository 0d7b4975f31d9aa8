"""The ids of a BERT tokenizer, with its normalizer run only on the words that need it.

The normalizer takes nearly nine tenths of the tokenizer's time, yet to printable ASCII it does nothing
but lower the case, and BERT tokenizes each word alone. So the other words are lifted out, each leaving a
mark, and the text is tokenized with no normalizer. The lifted words go through the whole tokenizer, and
their ids replace the marks. No rule of Unicode is written a second time here.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from maskmill.tokenizer.encoding import Backend, Encoded

_MARK = b"\x01"  # The normalizer deletes it, so no text has it as a token.
_MOST_EXTRA_BYTES = 0.03  # For each character. With more, lifting costs what it saves.
SHORTCUT_PAYS_AFTER = 20  # Characters of text for each piece of the vocabulary, which it loads twice more.
SHORTEST_FOR_SHORTCUT = 500  # Characters in one call. Below this, its own steps cost more than it saves.


def has_shortcut(definition: dict[str, Any]) -> bool:
    """An added token that isn't special is matched in the raw text, even across words."""
    normalizer, splitter, model = (definition.get(k) or {} for k in ("normalizer", "pre_tokenizer", "model"))
    return (
        (normalizer.get("type"), splitter.get("type")) == ("BertNormalizer", "BertPreTokenizer")
        and normalizer["clean_text"]
        and model.get("type", "WordPiece") == "WordPiece"
        and all(token["special"] for token in definition.get("added_tokens", []))
    )


def is_mostly_ascii(texts: Sequence[str]) -> bool:
    sample = "".join([text[::61] for text in texts])
    return len(sample.encode()) <= (1 + _MOST_EXTRA_BYTES) * len(sample)


class AsciiShortcut:
    def __init__(self, definition: dict[str, Any]) -> None:
        vocab = definition["model"]["vocab"]
        self._mark = max(vocab.values()) + 1
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
        definition = definition | {
            "model": definition["model"] | {"vocab": vocab | {_MARK.decode(): self._mark}},
            "added_tokens": [{"id": self._mark, "content": _MARK.decode(), **flags}],
        }
        self._whole = Backend(json.dumps(definition))
        self._bare = Backend(json.dumps(definition | {"normalizer": None}))
        table = bytes(b if 32 <= b < 127 else 32 if b in b"\t\n\r" else ord(_MARK) for b in range(256))
        self._table = table.lower() if definition["normalizer"]["lowercase"] else table

    def _lift(self, text: str) -> tuple[str, str]:
        """Return the normalized text with a mark for each lifted word, and those words, each marked."""
        raw = text.encode().replace(_MARK, b"")
        plain = raw.translate(self._table) + b" "
        kept = []
        lifted = []
        end = 0
        while (at := plain.find(_MARK, end)) >= 0:
            start = plain.rfind(b" ", 0, at) + 1
            kept.append(plain[end:start])
            end = plain.find(b" ", at)
            lifted.append(raw[start:end])
        return _MARK.join([*kept, plain[end:]]).decode(), _MARK.join([*lifted, b""]).decode()

    def encode(self, texts: Sequence[str]) -> Encoded:
        parts = [self._lift(text) for text in texts]
        ids, lengths = self._bare.encode([plain for plain, _ in parts])
        lifted, _ = self._whole.encode([words for _, words in parts if words])
        marks = np.flatnonzero(ids == self._mark)
        ends = np.flatnonzero(lifted == self._mark)
        sizes = np.diff(ends, prepend=-1) - 1
        ids = np.insert(ids, np.repeat(marks, sizes), np.delete(lifted, ends))
        np.add.at(lengths, np.searchsorted(np.cumsum(lengths), marks, "right"), sizes - 1)
        return ids[ids != self._mark], lengths
