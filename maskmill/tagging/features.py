"""Word features: what an encoder is told about each word beside its tokens.

A feature is one id for each word. Its embedding is added to the embeddings of the word's tokens. The id 0
means that there is nothing to tell. Stored taggers depend on these ids, so a change needs a new feature name.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from maskmill.annotations.tags import iob2_labels
from maskmill.tagging.settings import Feature, TaggerSettings
from maskmill.terms.term_list import TermList
from maskmill.words.tag_ids import to_tag_ids
from maskmill.words.tokenization import TokenizedText

SPELLING_FEATURES: tuple[Feature, ...] = ("case_ids", "shape_ids")

_NO_CASE, _LOWER, _UPPER, _TITLE, _MIXED = range(5)
_LENGTH_LIMITS = (1, 2, 3, 4, 6, 9)  # Longer words share one more bucket.
_LENGTH_BUCKETS = len(_LENGTH_LIMITS) + 1
_ATTACHED = 1  # A word that follows no gap. One that follows a space has nothing to tell.
_BREAK_IDS = {"cell": 2, "line": 3, "paragraph": 3}


def _case_id(word: str) -> int:
    if word.islower():
        return _LOWER
    if word.isupper():
        return _UPPER
    if word.istitle():
        return _TITLE
    return _NO_CASE if word.lower() == word else _MIXED


def _shape_id(word: str) -> int:
    """Tells apart words by their length, and by whether they have letters, digits, both or neither."""
    content = 1 if word.isalpha() else any(map(str.isalpha, word)) + 2 * any(map(str.isdigit, word))
    return 1 + content * _LENGTH_BUCKETS + bisect_left(_LENGTH_LIMITS, len(word))


class _Spelling(NamedTuple):
    id_of: Callable[[str], int]
    id_count: int


_SPELLINGS = {
    "case_ids": _Spelling(_case_id, _MIXED + 1),
    "shape_ids": _Spelling(_shape_id, 1 + 4 * _LENGTH_BUCKETS),
}


def _hide_uniform_case(case_ids: np.ndarray, sentence_bounds: np.ndarray) -> np.ndarray:
    """Case says nothing in a sentence that is all in lower case or all in capitals, so it is hidden there."""
    starts = sentence_bounds[:-1]
    has_lower = np.logical_or.reduceat((case_ids != _NO_CASE) & (case_ids != _UPPER), starts)
    has_upper = np.logical_or.reduceat(case_ids >= _UPPER, starts)
    return case_ids * (has_lower & has_upper).repeat(sentence_bounds[1:] - starts)


def _gap_ids(text: TokenizedText, settings: TaggerSettings) -> np.ndarray:
    """Tells what lies before each word of a sentence but the first. Only breaks seen in training are told."""
    ids = np.zeros(text.word_count + 1, np.int32)
    ids[1:-1][text.char_start[1:] == text.char_end[:-1]] = _ATTACHED
    if "cell" in text.breaks:
        ids[text.breaks["cell"] + 1] = 0  # As after a comma and a space.
    for kind, words in text.breaks.items():
        if kind in _BREAK_IDS and kind in settings.crossings:
            ids[words] = _BREAK_IDS[kind]
    ids[text.sentence_bounds] = 0
    return ids[:-1]


def term_id_names(terms: TermList) -> list[str]:
    """Returns what each id of `term_ids` stands for. The last two are for terms that have several types."""
    return [*iob2_labels(terms.types), "B-", "I-"]


def id_count(feature: Feature, terms: TermList | None) -> int:
    """Returns the number of rows in a feature's embedding table."""
    if feature == "term_ids":
        assert terms is not None
        return len(term_id_names(terms))
    if feature == "gap_ids":
        return max(_BREAK_IDS.values()) + 1
    return _SPELLINGS[feature].id_count


def word_features(
    text: TokenizedText, settings: TaggerSettings, terms: TermList | None
) -> dict[str, np.ndarray]:
    """Returns each feature's ids, (words,)."""
    ids: dict[str, np.ndarray] = {}
    for feature in settings.features:
        if feature == "term_ids":
            assert terms is not None
            ids[feature] = to_tag_ids(terms.match(text), text.word_count)
        elif feature == "gap_ids":
            ids[feature] = _gap_ids(text, settings)
        else:
            vocabulary_ids = np.fromiter(map(_SPELLINGS[feature].id_of, text.visible_vocabulary), np.int32)
            ids[feature] = vocabulary_ids[text.word_ids]
    if "case_ids" in ids:
        ids["case_ids"] = _hide_uniform_case(ids["case_ids"], text.sentence_bounds)
    return ids


def encoder_inputs(text: TokenizedText, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the encoder's inputs by name, (tokens,). Every token has its word's features."""
    token_counts = text.first_token[1:] - text.first_token[:-1]
    inputs = {name: ids.repeat(token_counts) for name, ids in features.items()}
    return {"input_ids": text.token_ids, **inputs}
