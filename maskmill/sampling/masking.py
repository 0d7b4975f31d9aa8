"""The masking rule, which the pipeline, the in-memory generator and the trainer's --remask all use."""

import numpy as np

from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.vocabulary import Vocabulary

_SCALE = 1 << 15


def mask(
    original: np.ndarray, vocabulary: Vocabulary, rate: float, whole_words: bool, stream: RandomStream
) -> tuple[np.ndarray, np.ndarray]:
    """The masked ids and the selection, both (N, L), for rows that start with [CLS].

    Takes one random word for each position, in order, so a slice of the rows can be masked alone.
    """
    words = stream.words(*original.shape)
    ordinary = vocabulary.are_ordinary(original)
    draws = words.astype(np.uint16) >> 1
    if whole_words:
        starts = vocabulary.starts_word.take(original)
        starts[:, 1:] |= ~ordinary[:, :-1]  # A row may begin in the middle of a word.
        first_piece = np.maximum.accumulate(np.arange(original.shape[1]) * starts, axis=1)
        draws = np.take_along_axis(draws, first_piece, axis=1)
    draws |= ~ordinary * np.uint16(_SCALE)
    selected = draws < round(rate * _SCALE)

    bare = np.flatnonzero(~selected.any(1))
    selected[bare] = (draws[bare] == draws[bare].min(1, keepdims=True)) & ordinary[bare]
    selected[bare[~ordinary[bare].any(1)], 1] = True  # Nothing but unknown tokens to choose from.

    at = np.flatnonzero(selected)
    spare = words.ravel().take(at) >> 16
    action = (spare & 0xFFFF) * 10 >> 16  # 0 to 9
    masked = original.copy()
    flat = masked.reshape(-1)
    flat[at[action < 8]] = vocabulary.special.mask
    random = np.flatnonzero(action == 8)
    flat[at[random]] = vocabulary.ordinary_ids[(spare[random] >> 16) * len(vocabulary.ordinary_ids) >> 32]
    return masked, selected
