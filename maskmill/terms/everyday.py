"""A guard against terms that are also everyday words, such as "was" (a syndrome) or "can" (a container).

In raw text such a term outnumbers all true entities, and a tagger trained on its matches tags it everywhere.
A tokenizer's vocabulary is ordered by frequency, so its first words are the everyday words of its language.
"""

from itertools import islice

import numpy as np

from maskmill.base.terminal import log
from maskmill.terms.keys import normalize
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText

_EVERYDAY_SHARE = 1 / 60  # Of a vocabulary: about 500 words of BERT's.
_MOST_NAMED = 10


def find_everyday_terms(terms: TermList, tokenizer: Tokenizer) -> set[str]:
    """Return the keys of the terms that are single letters, or among the tokenizer's most frequent words."""
    is_word_start = tokenizer.word_starts
    ids = range(len(tokenizer.pieces)) if is_word_start is None else np.flatnonzero(is_word_start).tolist()
    spellings = map(tokenizer.text_of, ids)
    # Single characters come first in a vocabulary, however rare they are.
    words = (spelling for spelling in spellings if len(spelling) > 1 and spelling.isalpha())
    frequent = normalize(islice(words, int(len(tokenizer.pieces) * _EVERYDAY_SHARE)))
    return {key for key in map(str.casefold, [*frequent, *"abcdefghijklmnopqrstuvwxyz"]) if key in terms}


def warn_of_everyday_terms(terms: TermList, tokenizer: Tokenizer) -> None:
    """Name the terms whose matches `drop_everyday_matches` drops, if there are any."""
    if everyday := sorted(find_everyday_terms(terms, tokenizer)):
        more = f" and {len(everyday) - _MOST_NAMED} more" if len(everyday) > _MOST_NAMED else ""
        log.warning(
            f"Some terms are also everyday words: {', '.join(everyday[:_MOST_NAMED])}{more}. They become "
            "labels only where capitals set them apart. Remove from the list any that is no entity."
        )


def drop_everyday_matches(matches: SpanArray, text: TokenizedText, everyday: set[str]) -> SpanArray:
    """Return the matches without those of everyday terms that are written as any other word would be.

    "was" is dropped, and so is "Was" at the start of a sentence. "WAS" stays, and "May" inside a sentence.
    """
    if not everyday:
        return matches
    offsets = zip(
        text.char_start[matches.start].tolist(), text.char_end[matches.end - 1].tolist(), strict=True
    )
    spellings = normalize(text.text[char_start:char_end] for char_start, char_end in offsets)
    starts_sentence = np.isin(matches.start, text.sentence_bounds).tolist()
    is_kept = []
    for spelling, is_first in zip(spellings, starts_sentence, strict=True):
        case_evidence = spelling[1:] if is_first else spelling
        is_kept.append(spelling.casefold() not in everyday or case_evidence != case_evidence.lower())
    return matches[np.array(is_kept, bool)]
