"""Splits documents into sentences, words and tokens. A word is whatever gets a tag: see `Splitting`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import regex

from maskmill.annotations.passage import Documents, Passage
from maskmill.text.splitting import BERT_WORD, WORD, join_words, sentence_starts, without_invisible
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.arrays import concat_ranges, gather_rows, lengths_of, row_starts
from maskmill.words.subwords import Splitting, TokenizedWord, tokenize_words

_SPLIT_AT_WORDS = regex.compile(f"({WORD.pattern})", regex.V1).split
_SPLIT_AT_BERT_WORDS = regex.compile(f"({BERT_WORD.pattern})", regex.V1).split
# On ASCII both come to this, which is three times as fast.
_SPLIT_ASCII = re.compile("([0-9A-Za-z]+|[!-~])").split


@dataclass(frozen=True)
class TokenizedText:
    """Some documents, concatenated.

    A `bounds` array holds the first word of each sentence or document, and then the number of words.
    """

    text: str  # All the passages, joined with nothing between them.
    token_ids: np.ndarray  # (tokens,)
    first_token: np.ndarray  # (words + 1,): each word's first token, and then the number of tokens
    char_start: np.ndarray  # (words,): offsets into `text`
    char_end: np.ndarray  # (words,)
    vocabulary: list[str]  # The spellings that occur, so that work on a spelling is done once.
    word_ids: np.ndarray  # (words,): indices into `vocabulary`
    passage_starts: np.ndarray  # (passages + 1,): offsets into `text`
    sentence_bounds: np.ndarray
    document_bounds: np.ndarray

    @property
    def word_count(self) -> int:
        return len(self.char_start)

    @cached_property
    def visible_vocabulary(self) -> list[str]:
        """The vocabulary without the invisible characters that may lie inside a word."""
        return [without_invisible(word) for word in self.vocabulary]


def _gaps_and_words(passage: Passage, splitting: Splitting) -> list[str]:
    """Returns a passage's text as gaps and words in turn, from a gap to a gap. A gap may be empty."""
    if splitting != "given" or not passage.words:
        if passage.text.isascii():
            return _SPLIT_ASCII(passage.text)
        return (_SPLIT_AT_BERT_WORDS if splitting == "given" else _SPLIT_AT_WORDS)(passage.text)
    text, starts, ends = join_words(passage.words)
    offsets = [0, *chain.from_iterable(zip(starts, ends, strict=True)), len(text)]
    return [text[start:end] for start, end in pairwise(offsets)]


def _index_words(
    passages: Sequence[Passage], splitting: Splitting
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Returns the distinct words, and for each occurrence its index among them and its offset."""
    gaps_and_words = [""]
    for passage in passages:
        first_gap, *rest = _gaps_and_words(passage, splitting)
        gaps_and_words[-1] += first_gap
        gaps_and_words += rest
    words = gaps_and_words[1::2]
    index_of = {word: index for index, word in enumerate(dict.fromkeys(words))}
    indices = np.fromiter(map(index_of.__getitem__, words), np.int64, len(words))
    return list(index_of), indices, row_starts(lengths_of(gaps_and_words))[1::2]


def _spellings(word: str, tokenized: TokenizedWord) -> list[str]:
    """Returns the words that `word` is split into. Usually that is the word itself."""
    if len(tokenized.char_start) == 1:
        return [word]
    return [word[start:end] for start, end in pairwise([*tokenized.char_start, len(word)])]


def _sentence_offsets(
    passages: Sequence[Passage],
    passage_starts: np.ndarray,
    splitting: Splitting,
    non_final_words: Collection[str],
) -> list[int]:
    """Returns the offsets at which sentences start, in any order. Every passage starts one."""
    offsets = passage_starts.tolist()
    if splitting != "given":
        for passage, passage_start in zip(passages, passage_starts.tolist(), strict=False):
            offsets += [passage_start + start for start in sentence_starts(passage.text, non_final_words)]
    return offsets


def tokenize(
    documents: Documents, tokenizer: Tokenizer, splitting: Splitting, non_final_words: Collection[str] = ()
) -> TokenizedText:
    """Split documents into sentences and words, and tokenize each distinct word once."""
    passages = list(chain.from_iterable(documents))
    passage_starts = np.append(0, np.cumsum(lengths_of(passage.text for passage in passages)))
    distinct, occurrences, occurrence_start = _index_words(passages, splitting)
    tokenized = tokenize_words(distinct, tokenizer, splitting)

    # Copy each distinct word's tokens to its occurrences.
    token_ids, token_counts = gather_rows([word.token_ids for word in tokenized], occurrences)
    first_token = row_starts(token_counts)
    char_start = occurrence_start
    vocabulary = distinct
    word_ids = occurrences
    if any(len(word.char_start) > 1 for word in tokenized):  # Some have become several words.
        token_offsets, word_counts = gather_rows([word.first_token for word in tokenized], occurrences)
        char_offsets, _ = gather_rows([word.char_start for word in tokenized], occurrences)
        first_token = np.repeat(first_token, word_counts) + token_offsets
        char_start = np.repeat(char_start, word_counts) + char_offsets
        spellings = list(map(_spellings, distinct, tokenized))
        vocabulary = list(chain.from_iterable(spellings))
        word_ids = concat_ranges(row_starts(lengths_of(spellings))[occurrences], word_counts)

    sentence_offsets = _sentence_offsets(passages, passage_starts, splitting, frozenset(non_final_words))
    document_offsets = passage_starts[np.append(0, np.cumsum(lengths_of(documents)))]
    return TokenizedText(
        text="".join(passage.text for passage in passages),
        token_ids=token_ids,
        first_token=np.append(first_token, len(token_ids)),
        char_start=char_start,
        char_end=char_start + lengths_of(vocabulary)[word_ids],
        vocabulary=vocabulary,
        word_ids=word_ids,
        passage_starts=passage_starts,
        sentence_bounds=np.unique(np.searchsorted(char_start, sentence_offsets)),
        document_bounds=np.unique(np.searchsorted(char_start, document_offsets)),
    )
