"""Splits documents into sentences, words and tokens. A word is whatever gets a tag: see `Splitting`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, pairwise

import numpy as np

from maskmill.annotations.passage import Documents, Passage
from maskmill.text.sentences import DEFAULT_RULES, Break, SentenceRules
from maskmill.text.splitting import (
    BERT_WORD,
    WORD,
    join_splits,
    join_words,
    split_at_words,
    without_invisible,
)
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.arrays import concat_ranges, gather_rows, lengths_of, row_bounds, row_starts
from maskmill.words.breaks import find_layout, words_at
from maskmill.words.subwords import PUBLIC, Splitting, TokenizedWord, tokenize_words

_BETWEEN_SPACES = re.compile(r"(\S+)")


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
    # For each kind of break inside a sentence, the words after one. A cell's edge is itself a word, a comma.
    breaks: Mapping[Break, np.ndarray] = field(default_factory=dict)

    @property
    def word_count(self) -> int:
        return len(self.char_start)

    @cached_property
    def visible_vocabulary(self) -> list[str]:
        """The vocabulary without the invisible characters that may lie inside a word."""
        return self.vocabulary if self.text.isascii() else list(map(without_invisible, self.vocabulary))


def _gaps_and_words(passage: Passage, text: str, splitting: Splitting) -> list[str]:
    """Returns a passage's `text` as gaps and words in turn, from a gap to a gap. A gap may be empty."""
    if splitting not in PUBLIC:
        return split_at_words(text, WORD)
    if not passage.words:
        return _BETWEEN_SPACES.split(text) if splitting == "typed" else split_at_words(text, BERT_WORD)
    text, starts, ends = join_words(passage.words)
    offsets = [0, *chain.from_iterable(zip(starts, ends, strict=True)), len(text)]
    return [text[start:end] for start, end in pairwise(offsets)]


def _index_words(gaps_and_words: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Returns the distinct words, and for each occurrence its index among them and its offset."""
    words = gaps_and_words[1::2]
    index_of: dict[str, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(index_of.__getitem__, words), np.int64, len(words))
    return list(index_of), indices, row_starts(lengths_of(gaps_and_words))[1::2]


def _spellings(word: str, tokenized: TokenizedWord) -> list[str]:
    """Returns the words that `word` is split into. Usually that is the word itself."""
    if len(tokenized.char_start) == 1:
        return [word]
    return [word[start:end] for start, end in pairwise([*tokenized.char_start, len(word)])]


def tokenize(
    documents: Documents, tokenizer: Tokenizer, splitting: Splitting, rules: SentenceRules = DEFAULT_RULES
) -> TokenizedText:
    """Split documents into sentences and words, and tokenize each distinct word once."""
    passages = list(chain.from_iterable(documents))
    passage_starts = row_bounds(lengths_of(passage.text for passage in passages))
    if splitting == "typed" and any(passage.words for passage in passages):
        splitting = "given"
    layout = find_layout([passage.text for passage in passages], None if splitting in PUBLIC else rules)
    splits = (_gaps_and_words(*each, splitting) for each in zip(passages, layout.texts, strict=True))
    distinct, occurrences, occurrence_start = _index_words(join_splits(splits))
    tokenized = tokenize_words(distinct, tokenizer, splitting)

    # Copy each distinct word's tokens to its occurrences.
    token_ids, token_counts = gather_rows([word.token_ids for word in tokenized], occurrences)
    first_token = row_bounds(token_counts)
    char_start = occurrence_start
    vocabulary = distinct
    word_ids = occurrences
    if any(len(word.char_start) > 1 for word in tokenized):  # Some have become several words.
        token_offsets, word_counts = gather_rows([word.first_token for word in tokenized], occurrences)
        char_offsets, _ = gather_rows([word.char_start for word in tokenized], occurrences)
        first_token = np.append(first_token[:-1].repeat(word_counts) + token_offsets, len(token_ids))
        char_start = np.repeat(char_start, word_counts) + char_offsets
        spellings = list(map(_spellings, distinct, tokenized))
        vocabulary = list(chain.from_iterable(spellings))
        word_ids = concat_ranges(row_starts(lengths_of(spellings))[occurrences], word_counts)

    document_offsets = passage_starts[row_bounds(lengths_of(documents))]
    return TokenizedText(
        text="".join(passage.text for passage in passages),
        token_ids=token_ids,
        first_token=first_token,
        char_start=char_start,
        char_end=char_start + lengths_of(vocabulary)[word_ids],
        vocabulary=vocabulary,
        word_ids=word_ids,
        passage_starts=passage_starts,
        sentence_bounds=words_at(layout.sentence_starts, char_start),
        document_bounds=words_at(document_offsets, char_start),
        breaks=layout.break_words(char_start),
    )
