"""A word's tokens, and the places inside it at which an entity may begin or end.

tokenizers 1.0 gives no offsets, so they are found here. Each character is tokenized alone, which shows how
long it is once normalized. Wherever those lengths and the lengths of the word's tokens add up to the same
sum, both a character and a token end.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import regex

from maskmill.text.splitting import UNSPACED
from maskmill.tokenizer.tokenizer import Tokenizer

_CHARACTER = regex.compile(r"\X")  # With its marks.
_BLANK_MARKERS = "Ġ▁"  # Of byte-level BPE and SentencePiece.


class TokenizedWord(NamedTuple):
    ids: list[int]
    firsts: Sequence[int] = (0,)  # The token that each of its units starts at,
    starts: Sequence[int] = (0,)  # and the character.


def _encode(texts: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
    """A text with no tokens, such as a lone control character, is given the unknown token."""
    encoded = tokenizer.encode_each([text.encode(errors="replace").decode() for text in texts])
    return [ids.tolist() or [tokenizer.special.unk] for ids in encoded]


def whole_words(words: Iterable[str], tokenizer: Tokenizer) -> list[TokenizedWord]:
    """Each word as one unit, and as if it followed a blank: how the text was spaced changes no token."""
    blank = "" if tokenizer.continuation_prefix else " "
    return [TokenizedWord(ids) for ids in _encode((blank + word for word in words), tokenizer)]


class _Divider:
    def __init__(self, words: Iterable[str], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        characters = list({character for word in words for character in _CHARACTER.findall(word)})
        self._alone = dict(zip(characters, map(self.unmarked, _encode(characters, tokenizer)), strict=True))
        self._lengths = {
            character: len(character) if tokenizer.special.unk in ids else sum(map(self._length, ids))
            for character, ids in self._alone.items()
        }

    def _length(self, token: int) -> int:
        piece = self._tokenizer.pieces[token]
        return len(piece.removeprefix(self._tokenizer.continuation_prefix).lstrip(_BLANK_MARKERS))

    def unmarked(self, ids: list[int]) -> list[int]:
        """Without a first token that stands only for a blank."""
        return ids[1:] if len(ids) > 1 and not self._length(ids[0]) else ids

    def at_tokens(self, word: str, ids: list[int]) -> TokenizedWord | None:
        """None if the tokens don't spell the word."""
        characters = _CHARACTER.findall(word)
        *of_characters, total = accumulate(map(self._lengths.__getitem__, characters), initial=0)
        *of_tokens, spelt = accumulate(map(self._length, ids), initial=0)
        if spelt != total or self._tokenizer.special.unk in ids:
            return None
        start_at = dict(zip(of_characters, accumulate(map(len, characters), initial=0), strict=False))
        inner = {
            length: at for at, length in enumerate(of_tokens) if 0 < length < total and length in start_at
        }
        return TokenizedWord(ids, [0, *inner.values()], [0, *map(start_at.__getitem__, inner)])

    def at_characters(self, word: str) -> TokenizedWord:
        characters = _CHARACTER.findall(word)
        parts = [self._alone[character] for character in characters]
        firsts, starts = (list(accumulate(map(len, some[:-1]), initial=0)) for some in (parts, characters))
        return TokenizedWord(list(chain.from_iterable(parts)), firsts, starts)


def divided_words(words: Sequence[str], tokenizer: Tokenizer, divide_all: bool) -> list[TokenizedWord]:
    """A run of kana, Thai or the like has a unit for each token. With `divide_all`, so has every word."""
    runs = [word for word in words if not word.isascii() and UNSPACED.match(word)]
    divider = _Divider(words if divide_all else runs, tokenizer)
    found = {
        run: divider.at_tokens(run, divider.unmarked(ids)) or divider.at_characters(run)
        for run, ids in zip(runs, _encode(runs, tokenizer), strict=True)
    }
    others = [word for word in words if word not in found]
    for word, whole in zip(others, whole_words(others, tokenizer), strict=True):
        found[word] = (divide_all and divider.at_tokens(word, whole.ids)) or whole
    return [found[word] for word in words]
