"""Growing a model's embeddings to a vocabulary that `maskmill-data vocab --extend` has added to."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from maskmill.base.terminal import log
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.models.folder import StoredModel
from trainer.models.weights import words_name


def extends(longer: Tokenizer, base: Tokenizer) -> bool:
    """Return whether `base` is a WordPiece vocabulary, and `longer` is that with tokens added at the end."""
    base_size = len(base.pieces)
    is_wordpiece = bool(base.continuation_prefix)
    return is_wordpiece and len(longer.pieces) > base_size and longer.pieces[:base_size] == base.pieces


def _split_token(token: str, base_ids: Mapping[str, int], continuation_prefix: str) -> list[int]:
    """Return the ids of a new token's text in the base vocabulary, longest match first, as WordPiece does.

    A character that the base vocabulary lacks is skipped.
    """
    prefix = continuation_prefix if token.startswith(continuation_prefix) else ""
    rest = token.removeprefix(continuation_prefix)
    ids = []
    while rest:
        matched = next((end for end in range(len(rest), 0, -1) if prefix + rest[:end] in base_ids), 0)
        if matched:
            ids.append(base_ids[prefix + rest[:matched]])
        rest = rest[max(matched, 1) :]
        prefix = continuation_prefix
    return ids


def grown(stored: StoredModel, tokenizer: Tokenizer) -> StoredModel:
    """Return the model with the longer vocabulary. A new token starts as the mean of those it replaces."""
    base = stored.tokenizer
    base_size = len(base.pieces)
    base_ids = {token: token_id for token_id, token in enumerate(base.pieces)}
    replaced_ids = [
        _split_token(token, base_ids, base.continuation_prefix) or [base.special.unk]
        for token in tokenizer.pieces[base_size:]
    ]
    tensors = dict(stored.tensors)
    for name in (words_name(stored.config), f"{stored.config.names['output']}.bias"):
        table = stored.tensor(name)
        if table is not None:
            new_rows = [table[ids].mean(0) for ids in replaced_ids]
            tensors[name] = np.concatenate([table[:base_size], new_rows])
    log.info(f"Added {len(replaced_ids):,} tokens to the embeddings of {stored.source}.")
    config = msgspec.structs.replace(stored.config, vocab_size=len(tokenizer.pieces))
    return replace(stored, config=config, tokenizer=tokenizer, tensors=tensors)
