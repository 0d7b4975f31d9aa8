"""Judging from a corpus which terms are also everyday words, such as Reading (a town) or was (a syndrome).

Their matches can outnumber the true ones, and a tagger that learns from them tags them everywhere.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.base.terminal import log
from maskmill.terms.capitals import case_by_position, spellings_of
from maskmill.terms.keys import SPACED_CHARACTER, fold, normalize
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.tokenization import TokenizedText, tokenize

SAMPLE_CHARACTERS = 4_000_000
_MOST_NAMED = 10

_ENOUGH_TERMS = 10  # Seen of one type, for it to be judged alone.
_CAPITALIZED_SHARE = 0.75  # Of the terms of a type of proper names.
_LOWER_CASE_SHARE = 0.1  # Of the uses of a proper name that is also an everyday word.

_LONGEST_FUNCTION_WORD = 3  # Letters.
_FUNCTION_WORD_SHARE = 1 / 2000  # Of all words.
_BLOCK_WORDS = 500
_EVEN_SPREAD = 0.7  # Of the blocks that a word would occur in if it were scattered at random.
_ENOUGH_DISTINCT_WORDS = 1000
_FREQUENT_PIECES = 1 / 60  # Of a tokenizer's vocabulary.


@dataclass
class _Uses:
    """How often a term is written in each way, where the writer had the choice."""

    lower_case: int = 0
    capitalized: int = 0
    lower_case_in: set[int] = field(default_factory=set)  # The passages.


def _count_uses(terms: TermList, text: TokenizedText) -> dict[int, dict[str, _Uses]]:
    """Return the uses of each folded key that occurs, by the index of its type."""
    uses = defaultdict[int, dict[str, _Uses]](lambda: defaultdict(_Uses))
    matches = terms.find_all(text)
    if len(matches):
        matches = matches[~case_by_position(matches, text)]
    passages = text.passage_starts.searchsorted(text.char_start[matches.start], "right").tolist()
    spellings = spellings_of(matches, text)
    for type_index, spelling, passage in zip(matches.type.tolist(), spellings, passages, strict=True):
        if spelling.islower():
            uses[type_index][fold(spelling)].lower_case += 1
            uses[type_index][fold(spelling)].lower_case_in.add(passage)
        elif spelling[0].isupper() and not spelling.isupper():
            uses[type_index][fold(spelling)].capitalized += 1
    return uses


def _are_proper_names(uses: dict[str, _Uses]) -> bool:
    capitalized = sum(use.capitalized >= use.lower_case for use in uses.values())
    return capitalized >= _CAPITALIZED_SHARE * len(uses)


def _listed_in_lower_case(terms: TermList) -> Iterator[str]:
    """Yield the folded keys that the list writes in lower case, unless it writes most of their type so."""
    for keys in terms.keys_by_type.values():
        in_lower_case = list(filter(str.islower, keys))
        if 2 * len(in_lower_case) <= len(keys) or len(keys) < _ENOUGH_TERMS:
            yield from map(fold, in_lower_case)


def _names_in_lower_case(terms: TermList, text: TokenizedText, fewest_texts: int) -> set[str]:
    """Return the terms that the text often writes in lower case, though it capitalizes their type."""
    by_type = list(_count_uses(terms, text).values())
    # Of types that are seen too little to tell, case is taken to matter if it varies within some term.
    rare_types = [uses for uses in by_type if len(uses) < _ENOUGH_TERMS]
    case_varies = any(use.lower_case and use.capitalized for uses in rare_types for use in uses.values())
    names = [uses for uses in by_type if _are_proper_names(uses) or (case_varies and uses in rare_types)]
    return {
        key
        for uses in names
        for key, use in uses.items()
        if use.lower_case >= _LOWER_CASE_SHARE * (use.lower_case + use.capitalized)
        and len(use.lower_case_in) >= fewest_texts
    }.difference(_listed_in_lower_case(terms))


def _evenly_spread(terms: TermList, text: TokenizedText) -> Iterator[str]:
    """Yield the terms that are frequent words and don't come in bursts, as a word with a subject does."""
    counts = np.bincount(text.word_ids)
    block_count = -(-text.word_count // _BLOCK_WORDS)
    frequent = np.flatnonzero(counts >= _FUNCTION_WORD_SHARE * text.word_count).tolist()
    for id, spelling in zip(frequent, normalize(text.vocabulary[id] for id in frequent), strict=True):
        key = fold(spelling)
        if spelling == spelling.lower() and key in terms:
            blocks = len(np.unique(np.flatnonzero(text.word_ids == id) // _BLOCK_WORDS))
            at_random = block_count * (1 - (1 - 1 / block_count) ** counts[id])
            if blocks >= _EVEN_SPREAD * at_random:
                yield key


def _frequent_pieces(tokenizer: Tokenizer) -> set[str]:
    """Return the first words of a vocabulary, which is ordered by frequency in a larger corpus."""
    is_word_start = tokenizer.word_starts
    ids = range(len(tokenizer.pieces)) if is_word_start is None else np.flatnonzero(is_word_start).tolist()
    words = (word for word in map(tokenizer.text_of, ids) if len(word) > 1 and word.isalpha())
    return set(map(fold, normalize(islice(words, int(len(tokenizer.pieces) * _FREQUENT_PIECES)))))


def _function_words(terms: TermList, text: TokenizedText, tokenizer: Tokenizer) -> set[str]:
    """Return the terms that are used throughout the text, whatever its subject.

    The subject of the whole corpus is spread evenly too, and in little text every word is frequent. So a word
    must also be very short in a large text, or be frequent in the tokenizer's corpus.
    """
    is_large = len(text.vocabulary) >= _ENOUGH_DISTINCT_WORDS
    frequent_elsewhere = _frequent_pieces(tokenizer)

    def is_short(key: str) -> bool:
        return len(key) <= (_LONGEST_FUNCTION_WORD if SPACED_CHARACTER.match(key) else 1)

    spread = _evenly_spread(terms, text)
    return {key for key in spread if key in frequent_elsewhere or (is_large and is_short(key))}


def first_characters(texts: Iterable[str], room: int) -> Iterator[str]:
    """Yield texts until they have `room` characters. The last is cut short."""
    for text in texts:
        yield text[:room]
        room -= len(text)
        if room <= 0:
            return


def with_everyday_words(
    terms: TermList, texts: Iterable[str], tokenizer: Tokenizer, fewest_texts: int = 1
) -> TermList:
    """Return the list with the terms marked that are everyday words in these texts, and log them.

    A name must be in lower case in `fewest_texts` of them. Otherwise a list that is shipped with a tagger
    could tell that one document names somebody.
    """
    sample = first_characters(texts, SAMPLE_CHARACTERS)
    text = tokenize([[Passage(text)] for text in sample], tokenizer, "words")
    keys = chain.from_iterable(terms.keys_by_type.values())
    letters = {fold(key) for key in keys if len(key) == 1 and key.lower() != key.upper()}
    everyday = (
        letters | _function_words(terms, text, tokenizer) | _names_in_lower_case(terms, text, fewest_texts)
    )
    if everyday:
        counts = Counter(dict(zip(text.vocabulary, np.bincount(text.word_ids).tolist(), strict=True)))
        commonest = sorted(everyday, key=lambda key: (-counts[key], key))
        more = f" and {len(everyday) - _MOST_NAMED:,} more" if len(everyday) > _MOST_NAMED else ""
        log.info(
            f"In this text, some terms are also everyday words: {', '.join(commonest[:_MOST_NAMED])}{more}. "
            "They match only where capitals set them apart."
        )
    return terms.with_everyday(everyday)
