"""Tokenizes words, and splits a word at its tokens where an entity may begin or end inside it.

tokenizers 1.0 returns no offsets, so they are computed here. Tokenizing a character alone shows how long it
is once normalized. Wherever those lengths and the lengths of the word's tokens add up to the same sum, both a
character and a token end.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, compress, pairwise
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from maskmill.text.splitting import BERT_WORD, GRAPHEME, UNSPACED, without_invisible
from maskmill.tokenizer.tokenizer import Tokenizer

Splitting = Literal["given", "typed", "words", "tokens"]
"""How text is split into words, which are what gets a tag.

`words`: by the pattern `WORD`. In scripts without spaces, such as Japanese and Thai, each token is a word.
`tokens`: each token is a word, in every script.
`given`: a file's own words, or else BERT's, with no sentence splitting. Public taggers were trained so.
`typed`: as `given`, but raw text is tokenized as it is typed, with no space put before each word. That is
what a public tagger needs whose tokens hold their spaces, as in SentencePiece and byte-level BPE.
"""

PUBLIC = ("given", "typed")

_MOST_REMEMBERED = 60_000  # Words.
_LONGEST_REMEMBERED = 50  # Characters.
_SPACE_MARKERS = "Ġ▁"  # How byte-level BPE and SentencePiece write a leading space.


class TokenizedWord(NamedTuple):
    """A word's tokens. If it is split into several words, the last two fields say where each starts."""

    token_ids: list[int]
    first_token: Sequence[int] = (0,)
    char_start: Sequence[int] = (0,)


def _encode(texts: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
    """Returns each text's token ids. One with none, such as a control character, gets the unknown token."""
    valid_texts = [without_invisible(text).encode(errors="replace").decode() for text in texts]
    return [ids.tolist() or [tokenizer.special.unk] for ids in tokenizer.encode_each(valid_texts)]


def _offsets(lengths: Iterable[int]) -> list[int]:
    """Returns where items of these lengths start, and then their total."""
    return list(accumulate(lengths, initial=0))


def _encode_together(words: Sequence[str], tokenizer: Tokenizer) -> list[list[int]] | None:
    """Returns what `_encode` does, from one text of all the words. It takes a WordPiece and plain ASCII.

    Each word has at least one token that starts a word. Returns None if some word has more.
    """
    assert tokenizer.word_starts is not None
    ids, _ = tokenizer.encode([" ".join(words)])
    starts = np.flatnonzero(tokenizer.word_starts[ids]).tolist()
    if len(starts) != len(words):
        return None
    all_ids = ids.tolist()
    return [all_ids[start:end] for start, end in pairwise([*starts, len(all_ids)])]


def _tokenize_whole(words: Sequence[str], tokenizer: Tokenizer) -> list[TokenizedWord]:
    """Tokenize each word as if it followed a space, so that a text's spacing changes no token."""
    if not tokenizer.continuation_prefix:
        return [TokenizedWord(ids) for ids in _encode((f" {word}" for word in words), tokenizer)]
    plain = [word for word in words if word.isascii() and word.isalnum()]
    ids_of = dict(zip(plain, _encode_together(plain, tokenizer) or (), strict=False))
    if others := [word for word in words if word not in ids_of]:
        ids_of.update(zip(others, _encode(others, tokenizer), strict=True))
    return [TokenizedWord(ids_of[word]) for word in words]


class _Splitter:
    """Splits any of the words that it was made for."""

    def __init__(self, words: Iterable[str], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._tokens_of: dict[str, list[int]] = {}
        self._normalized_length: dict[str, int] = {}
        graphemes = list({grapheme for word in words for grapheme in GRAPHEME.findall(word)})
        for grapheme, ids in zip(graphemes, _encode(graphemes, tokenizer), strict=True):
            ids = self.without_space_token(ids)
            is_unknown = tokenizer.special.unk in ids
            self._tokens_of[grapheme] = ids
            self._normalized_length[grapheme] = len(grapheme) if is_unknown else sum(map(self._length, ids))

    def _length(self, token_id: int) -> int:
        """Returns the length of a token's text, without its markers."""
        token = self._tokenizer.pieces[token_id]
        return len(token.removeprefix(self._tokenizer.continuation_prefix).lstrip(_SPACE_MARKERS))

    def without_space_token(self, ids: list[int]) -> list[int]:
        """Drop a first token that stands only for a space."""
        return ids[1:] if len(ids) > 1 and not self._length(ids[0]) else ids

    def split_at_tokens(self, word: str, ids: list[int]) -> TokenizedWord | None:
        """Split wherever a token and a grapheme start together. Returns None if `ids` don't spell `word`."""
        graphemes = GRAPHEME.findall(word)
        *grapheme_starts, word_length = _offsets(self._normalized_length[each] for each in graphemes)
        *token_starts, tokens_length = _offsets(map(self._length, ids))
        if tokens_length != word_length or self._tokenizer.special.unk in ids:
            return None
        # Both dictionaries are keyed by an offset into the normalized word.
        char_at = dict(zip(grapheme_starts, _offsets(map(len, graphemes)), strict=False))
        token_at = {
            start: token
            for token, start in enumerate(token_starts)
            if 0 < start < word_length and start in char_at
        }
        return TokenizedWord(ids, [0, *token_at.values()], [0, *(char_at[start] for start in token_at)])

    def split_at_graphemes(self, word: str) -> TokenizedWord:
        """Make each grapheme a word, tokenized alone."""
        graphemes = GRAPHEME.findall(word)
        return _from_parts(graphemes, [self._tokens_of[grapheme] for grapheme in graphemes])


def _from_parts(parts: Sequence[str], tokens: Sequence[list[int]]) -> TokenizedWord:
    first_token = _offsets(map(len, tokens))[:-1]
    char_start = _offsets(map(len, parts))[:-1]
    return TokenizedWord(list(chain.from_iterable(tokens)), first_token, char_start)


def _tokenize_as_typed(texts: Sequence[str], tokenizer: Tokenizer) -> list[TokenizedWord]:
    """Tokenize what lies between spaces as one, and split it where a token and one of BERT's words start."""
    splitter = _Splitter((text for text in texts if not (text.isascii() and text.isalnum())), tokenizer)

    def split(text: str, whole: TokenizedWord) -> TokenizedWord:
        starts = {0, *(word.start() for word in BERT_WORD.finditer(text))}
        if len(starts) == 1:
            return whole
        if at_tokens := splitter.split_at_tokens(text, whole.token_ids):
            is_word_start = [start in starts for start in at_tokens.char_start]
            first_token = list(compress(at_tokens.first_token, is_word_start))
            return TokenizedWord(
                whole.token_ids, first_token, list(compress(at_tokens.char_start, is_word_start))
            )
        first, *others = (text[start:end] for start, end in pairwise([*sorted(starts), len(text)]))
        other_ids = map(splitter.without_space_token, _encode(others, tokenizer))
        return _from_parts([first, *others], [*_encode([f" {first}"], tokenizer), *other_ids])

    return list(map(split, texts, _tokenize_whole(texts, tokenizer)))


def _tokenize_and_split(words: Sequence[str], tokenizer: Tokenizer, split_all: bool) -> list[TokenizedWord]:
    """Tokenize words, and split runs of kana, Thai and the like at their tokens; with `split_all`, all."""
    unspaced = [word for word in words if not word.isascii() and UNSPACED.match(word)]
    if not unspaced and not split_all:
        return _tokenize_whole(words, tokenizer)
    splitter = _Splitter(words if split_all else unspaced, tokenizer)
    tokenized = {}
    for word, ids in zip(unspaced, _encode(unspaced, tokenizer), strict=True):
        split = splitter.split_at_tokens(word, splitter.without_space_token(ids))
        tokenized[word] = split or splitter.split_at_graphemes(word)

    others = [word for word in words if word not in tokenized]
    for word, whole in zip(others, _tokenize_whole(others, tokenizer), strict=True):
        split = splitter.split_at_tokens(word, whole.token_ids) if split_all else None
        tokenized[word] = split or whole
    return [tokenized[word] for word in words]


_remembered = WeakKeyDictionary[Tokenizer, dict[Splitting, dict[str, TokenizedWord]]]()


def tokenize_words(words: Sequence[str], tokenizer: Tokenizer, splitting: Splitting) -> list[TokenizedWord]:
    """Tokenize distinct words. Most words of a text have been seen in earlier ones, and are remembered."""
    by_splitting = _remembered.setdefault(tokenizer, {})
    if len(by_splitting.get(splitting, ())) > _MOST_REMEMBERED:
        by_splitting[splitting] = {}  # Not cleared, as another thread may be reading it.
    known = by_splitting.setdefault(splitting, {})
    new = [word for word in words if word not in known]
    if not new:
        return [known[word] for word in words]
    if splitting == "given":
        tokenized = _tokenize_whole(new, tokenizer)
    elif splitting == "typed":
        tokenized = _tokenize_as_typed(new, tokenizer)
    else:
        tokenized = _tokenize_and_split(new, tokenizer, split_all=splitting == "tokens")
    fresh = dict(zip(new, tokenized, strict=True))
    known.update(item for item in fresh.items() if len(item[0]) <= _LONGEST_REMEMBERED)
    return [fresh.get(word) or known[word] for word in words]
