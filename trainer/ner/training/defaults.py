"""The defaults of `ner-train` that depend on the model or the data. docs/ner.md has them as a table."""

from typing import Any

from maskmill.base.arithmetic import ceil_div
from maskmill.tagging.settings import HeadKind
from trainer.models.config import EncoderConfig
from trainer.models.folder import StoredModel

_NARROW = 256  # The widest model that needs help to use a word's context and its later tokens.
_LEARNING_RATES = {128: 5e-4, 256: 2e-4, 512: 1e-4, 768: 8e-5}  # Up to each width.
_WIDE_LEARNING_RATE = 3e-5
_FEWEST_STEPS = 200
_STEPS_ON_A_CORPUS = 1400
_MOST_EPOCHS = 50


def _learning_rate(config: EncoderConfig) -> float:
    width = config.hidden_size
    rates = (rate for widest, rate in _LEARNING_RATES.items() if width <= widest)
    return next(rates, _WIDE_LEARNING_RATE)


def default_settings(model: StoredModel, head: HeadKind) -> dict[str, Any]:
    config = model.config
    is_narrow = config.hidden_size <= _NARROW
    settings: dict[str, Any] = {
        "learning_rate": _learning_rate(config),
        "embedding_rate_factor": 1.0,
        "dropout": None,  # The model's own.
        "token_dropout": 0.1 if is_narrow else 0.0,
        # transformers reads a word's tag at its first token, so a plain token classifier must too.
        "pooling": "mean" if is_narrow and head != "softmax" else "first",
        "context": 0,
        "max_length": 256,
    }
    if is_narrow and config.model_type == "modernbert":
        # Its weights are larger than BERT's, so need larger steps. It has no dropout of its own.
        settings["learning_rate"] *= 6
        settings["dropout"] = 0.1
        settings["token_dropout"] = 0.2
        if model.tensors:
            settings["embedding_rate_factor"] = 0.1  # Such steps would spoil pre-trained embeddings.
    return settings


def default_epochs(width: int, steps_in_epoch: int, steps_in_files: int) -> int:
    """A small file is trained for more epochs, enough for 200 steps, but at most 50.

    An epoch has more steps than the annotation files fill if there is a labelled corpus too. A narrow student
    of one goes on improving for much longer, and gets at least twice the steps that the files alone would.
    """
    usual = 10 if width <= _NARROW else 5 if width <= 512 else 3
    if steps_in_epoch > steps_in_files and width <= _NARROW:
        steps = max(_STEPS_ON_A_CORPUS, 2 * usual * steps_in_files)
        return min(_MOST_EPOCHS, ceil_div(steps, steps_in_epoch))
    return max(usual, min(_MOST_EPOCHS, ceil_div(_FEWEST_STEPS, steps_in_epoch)))
