"""Turning the chunks of one shard into its file."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.dataset.example import ExampleEncoder
from maskmill.dataset.settings import Settings
from maskmill.sampling.chunks import Chunks, Grid, pack
from maskmill.sampling.isolation import pack_isolated
from maskmill.sampling.masking import mask
from maskmill.sampling.pairing import pair
from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.rows import Rows, frame_pairs, frame_singles
from maskmill.sampling.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 16  # Keeps the temporaries in the processor's cache.
_encoder = lru_cache(maxsize=1)(ExampleEncoder)


def _canonical_order(chunks: Chunks) -> np.ndarray:
    """An order that doesn't depend on how the chunks arrived. Only identical chunks tie, and as
    they end up side by side, whatever follows has to shuffle them again."""
    return np.lexsort((chunks.index["document"], chunks.index["key"]))


def make_examples(
    chunks: Chunks, settings: Settings, vocabulary: Vocabulary, stream: RandomStream, counts: Counter[str]
) -> Iterator[np.ndarray]:
    """Blocks of serialized examples, in shuffled order. Adds what it did to `counts`."""
    seams = None
    separators = 0
    if settings.pack:
        chunks = chunks[_canonical_order(chunks)[stream.permutation(len(chunks))]]
    if settings.isolate:
        packed = pack_isolated(chunks, settings.chunk_length, vocabulary.special)
        chunks, separators = packed, len(packed.tokens) - len(chunks.tokens)
        counts["inner_separators"] += separators
    elif settings.pack:
        chunks, seams = pack(chunks, settings.chunk_length, settings.shortest_chunk)
    order = _canonical_order(chunks)
    order = order[chunks.lengths[order] >= settings.shortest_chunk]
    tokens = Grid(chunks, settings.chunk_length, order)
    index = tokens.index
    lengths = tokens.lengths
    counts["tokens_written"] += int(lengths.sum()) - separators
    if not len(index):
        return

    pairing = None
    if not settings.no_next_sentence:
        seam_rows = None if seams is None else Grid(seams, settings.chunk_length, order)
        pairing = pair(tokens, vocabulary.starts_part, settings.min_span, stream, seam_rows)
        negative = pairing.b_from != np.arange(len(index))
        own_document = index["document"][pairing.b_from] == index["document"]
        counts["negatives"] += int(negative.sum())
        counts["same_document_negatives"] += int((negative & own_document).sum())

    encoder = _encoder(settings.sequence_length, vocabulary.size)
    shuffled = stream.permutation(len(index))
    step = ceil_div(_TOKENS_AT_ONCE, settings.sequence_length)
    for at in range(0, len(index), step):
        chosen = shuffled[at : at + step]
        if pairing:
            framed = frame_pairs(tokens, pairing, chosen, vocabulary.special)
        else:
            framed = frame_singles(tokens[chosen], lengths[chosen], vocabulary.special)
        masks = mask(framed[0], vocabulary, settings.mask_rate, settings.masking == "word", stream)
        yield encoder.encode(Rows(*masks, *framed))
