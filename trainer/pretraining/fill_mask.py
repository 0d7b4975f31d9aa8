"""A model's predictions for the masks in a text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from keras import ops

from maskmill.base.errors import InputError
from trainer.models.folder import StoredModel, read_model
from trainer.pretraining.model import PretrainingModel, has_masked_lm_head

Predictions = list[tuple[str, float]]


def _encode(text: str, stored: StoredModel) -> np.ndarray:
    """Return the ids (1, L) of a text in which `[MASK]` or the model's own mask token marks the gaps."""
    tokenizer = stored.tokenizer
    special = tokenizer.special
    mask_token = re.escape(tokenizer.pieces[special.mask])
    # A mask stands for a whole token, and in some vocabularies that includes the whitespace before a word.
    fragments = re.split(rf"\s*(?:\[MASK\]|{mask_token})", text)
    if len(fragments) == 1:
        raise InputError(f"{text!r} has no [MASK]. Put one where the model should guess.")
    ids = [special.cls]
    for fragment_ids in tokenizer.encode_each(fragments):
        ids += [*fragment_ids.tolist(), special.mask]
    ids[-1] = special.sep
    limit = stored.config.max_length
    if len(ids) > limit:
        raise InputError(f"{text[:40]!r}... has {len(ids)} tokens, and the model takes {limit}. Shorten it.")
    return np.array([ids], np.int32)


def fill_masks(model_source: str, texts: Sequence[str], top: int) -> Iterator[list[Predictions]]:
    """Yield, for each text, the `top` likeliest tokens and their probabilities at each of its masks."""
    stored = read_model(model_source)
    if not has_masked_lm_head(stored):
        raise InputError(
            f"{model_source} has no masked-token head. Use a pre-trained model, or pretrain this one."
        )
    tokenizer = stored.tokenizer
    encoded_texts = [_encode(text, stored) for text in texts]
    model = PretrainingModel.load(stored)

    def likeliest(probabilities: np.ndarray) -> Predictions:
        # A model may have more embeddings than its tokenizer has tokens.
        top_ids = np.argsort(-probabilities[: len(tokenizer.pieces)])[:top]
        return [(tokenizer.text_of(token_id), float(probabilities[token_id])) for token_id in top_ids]

    for ids in encoded_texts:
        mask_positions = np.flatnonzero(ids[0] == tokenizer.special.mask)
        hidden = model.encoder(ids, token_positions=mask_positions)  # (masks, H)
        probabilities = np.asarray(ops.softmax(model.token_logits(hidden)))  # (masks, V)
        yield [likeliest(row) for row in probabilities]
