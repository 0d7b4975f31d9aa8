"""Bounding how much text is tagged at once: short documents go together, and a long one in pieces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from maskmill.annotations.passage import Documents, Passage
from maskmill.base.batches import batches_by_size
from maskmill.tagging.entity import Prediction

CHARACTERS_AT_ONCE = 1 << 18
_MARGIN = 1 << 12  # Characters. It holds a word's sentence and those that the sentence sees.


def read_ahead(documents: Iterable[Sequence[Passage]], size: int = CHARACTERS_AT_ONCE) -> Iterator[Documents]:
    """Yields whole documents, about `size` characters at a time."""
    return batches_by_size(documents, lambda document: sum(len(each.text) + 1 for each in document), size)


def predict_in_pieces(predict: Callable[[str], Prediction], text: str, size: int) -> Iterator[Prediction]:
    """Yields the words and entities that start in each `size` characters, with offsets into all of `text`.

    Each piece is tagged with a margin on either side, so a cut changes neither its words nor its sentences.
    """
    start = 0
    while start < len(text):
        offset = max(0, start - _MARGIN)
        piece = predict(text[offset : start + size + _MARGIN])
        end = start + size
        entities = []
        for entity in piece.entities:
            if start <= entity.start + offset < end:
                entities.append(replace(entity, start=entity.start + offset, end=entity.end + offset))
                end = max(end, entity.end + offset)  # No entity is cut.
        words = slice(*np.searchsorted(piece.char_start + offset, [start, end]))
        yield Prediction(
            entities=entities,
            char_start=piece.char_start[words] + offset,
            char_end=piece.char_end[words] + offset,
            marginals=piece.marginals[words].astype(np.float32),
            word_confidence=piece.word_confidence[words],
            entity_probability=piece.entity_probability[words],
        )
        start = end


def join_pieces(pieces: Iterable[Prediction]) -> Prediction:
    entities, *arrays = zip(*pieces, strict=True)
    return Prediction([entity for some in entities for entity in some], *map(np.concatenate, arrays))
