"""The defaults of pre-training that depend on the model."""

from typing import Any

from trainer.models.folder import StoredModel


def recipe_for(stored: StoredModel) -> dict[str, Any]:
    """Wider models want smaller steps. The rates were chosen at a width of 128, for a batch of 32."""
    narrowness = 128 / max(128, stored.config.hidden_size)
    recipe: dict[str, Any] = {
        "optimizer": "adamw",
        "schedule": "linear",
        "softmax": "full",
        "mask_rate": None,
        "penalty_weight": 0.0,
    }
    if stored.tensors:  # Large steps and the entropy penalty both undo what a good checkpoint knows.
        rate = 1.5e-4 * narrowness
    elif stored.config.model_type == "bert":
        rate, recipe["penalty_weight"] = 2e-3 * narrowness**1.5, 0.1
    else:
        rate, softmax = 1e-2 * narrowness**1.25, "sampled" if stored.config.hidden_size <= 512 else "full"
        recipe |= {"optimizer": "muon", "schedule": "trapezoid", "softmax": softmax, "mask_rate": 0.3}
    return recipe | {"learning_rate": float(f"{rate:.2g}")}
