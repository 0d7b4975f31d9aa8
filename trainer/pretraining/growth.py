"""Growing a model's embeddings to a vocabulary that `maskmill-data vocab --extend` has added to."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from maskmill.base.terminal import log
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.models.folder import StoredModel
from trainer.models.weights import words_name


def extends(longer: Tokenizer, base: Tokenizer) -> bool:
    count = len(base.pieces)
    return (
        bool(base.continuation_prefix) and len(longer.pieces) > count and longer.pieces[:count] == base.pieces
    )


def _old_ids(piece: str, ids: Mapping[str, int], prefix: str) -> Iterator[int]:
    """What WordPiece would make of a piece's text, longest match first. An unknown character is left out."""
    lead, rest = prefix * piece.startswith(prefix), piece.removeprefix(prefix)
    while rest:
        end = next((end for end in range(len(rest), 0, -1) if lead + rest[:end] in ids), 0)
        if end:
            yield ids[lead + rest[:end]]
        lead, rest = prefix, rest[max(end, 1) :]


def grown(stored: StoredModel, tokenizer: Tokenizer) -> StoredModel:
    """Each new piece starts as the mean of those that it replaces."""
    base, config, tensors = stored.tokenizer, stored.config, dict(stored.tensors)
    ids, count = {piece: number for number, piece in enumerate(base.pieces)}, len(base.pieces)
    sources = [
        list(_old_ids(piece, ids, base.continuation_prefix)) or [base.special.unk]
        for piece in tokenizer.pieces[count:]
    ]
    for name in (words_name(config), f"{config.names['output']}.bias"):
        if (table := stored.tensor(name)) is not None:
            tensors[name] = np.concatenate([table[:count], [table[source].mean(0) for source in sources]])
    log.info(f"Added {len(sources):,} pieces to the embeddings of {stored.source}.")
    config = msgspec.structs.replace(config, vocab_size=len(tokenizer.pieces))
    return replace(stored, config=config, tokenizer=tokenizer, tensors=tensors)
