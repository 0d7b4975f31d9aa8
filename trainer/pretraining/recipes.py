"""The defaults of pre-training that depend on the model."""

from typing import Any

from trainer.models.folder import StoredModel

_TUNED_WIDTH = 128  # The learning rates were chosen at this width, for a batch of 32.
_MAX_SAMPLED_WIDTH = 512  # In wider models, the logits are too little of the work to be worth sampling.
_ADAMW_RECIPE: dict[str, Any] = {
    "optimizer": "adamw",
    "schedule": "linear",
    "softmax": "full",
    "mask_rate": None,
    "penalty_weight": 0.0,
}


def _scaled_rate(tuned_rate: float, width: int, exponent: float) -> float:
    """Return the learning rate for a model of this width, to two digits. Wider models need lower rates."""
    width_ratio = _TUNED_WIDTH / max(_TUNED_WIDTH, width)
    return float(f"{tuned_rate * width_ratio**exponent:.2g}")


def recipe_for(stored: StoredModel) -> dict[str, Any]:
    """Return the default settings for a checkpoint, a new classic BERT or a new ModernBERT."""
    width = stored.config.hidden_size
    if stored.tensors:  # A high rate and the entropy penalty both undo what a good checkpoint knows.
        return _ADAMW_RECIPE | {"learning_rate": _scaled_rate(1.5e-4, width, 1)}
    if stored.config.model_type == "bert":
        return _ADAMW_RECIPE | {"learning_rate": _scaled_rate(2e-3, width, 1.5), "penalty_weight": 0.1}
    return {
        "optimizer": "muon",
        "schedule": "trapezoid",
        "softmax": "sampled" if width <= _MAX_SAMPLED_WIDTH else "full",
        "mask_rate": 0.3,
        "penalty_weight": 0.0,
        "learning_rate": _scaled_rate(1e-2, width, 1.25),
    }
