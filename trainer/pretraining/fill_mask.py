"""A model's guesses for the masks in a text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from keras import ops

from maskmill.base.errors import InputError
from trainer.models.folder import StoredModel, read_model
from trainer.pretraining.model import PretrainingModel

Guesses = list[tuple[str, float]]


def _encode(text: str, stored: StoredModel) -> np.ndarray:
    special, limit = stored.tokenizer.special, stored.config.max_length
    # A mask stands for a whole token, and in some vocabularies the blank before a word is part of that.
    parts = re.split(rf"\s*(?:\[MASK\]|{re.escape(stored.tokenizer.pieces[special.mask])})", text)
    if len(parts) == 1:
        raise InputError(f"{text!r} has no [MASK]. Put one where the model should guess.")
    ids = [special.cls]
    for part in stored.tokenizer.encode_each(parts):
        ids += [*part.tolist(), special.mask]
    ids[-1] = special.sep
    if len(ids) > limit:
        raise InputError(f"{text[:40]!r}... has {len(ids)} tokens, and the model takes {limit}. Shorten it.")
    return np.array([ids], np.int32)


def fill_masks(model_source: str, texts: Sequence[str], top: int) -> Iterator[list[Guesses]]:
    """For each text, for each of its masks, the likeliest tokens and their probabilities."""
    stored = read_model(model_source)
    if (
        f"{stored.config.names['transform.dense']}.weight" not in stored.tensors
        or "classifier.weight" in stored.tensors
    ):
        raise InputError(
            f"{model_source} has no masked-token head. Use a pre-trained model, or pretrain this one."
        )
    rows, tokenizer = [_encode(text, stored) for text in texts], stored.tokenizer
    model = PretrainingModel.load(stored)
    for ids in rows:
        hidden = model.encoder(ids, token_positions=np.flatnonzero(ids[0] == tokenizer.special.mask))
        chances = np.asarray(ops.softmax(model.token_logits(hidden)))[:, : len(tokenizer.pieces)]
        yield [[(tokenizer.text_of(i), float(row[i])) for i in np.argsort(-row)[:top]] for row in chances]
