"""The settings of pre-training."""

from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option


@dataclass(frozen=True)
class PretrainOptions(Options):
    steps: int | None = option(None, "steps to train (default: one epoch, and at least 1,000)", at_least=1)
    weights: tuple[float, ...] = option(
        (), "each dataset's share of the rows (default: in proportion to size)", above=0
    )
    validate_on: tuple[str, ...] = option((), "datasets to score, and not to train on", metavar="DIR")
    remask: bool = option(False, "draw fresh masks for every batch")
    mask_rate: float | None = option(
        None, "draw fresh masks at this rate (default: depends on the model)", above=0, at_most=1
    )
    penalty_weight: float | None = option(
        None, "weight of the entropy term in the loss (default: depends on the model)", at_least=0, below=1
    )
    optimizer: str | None = option(
        None,
        "muon updates the blocks' matrices, and AdamW the rest (default: depends on the model)",
        choices=("adamw", "muon"),
    )
    schedule: str | None = option(
        None,
        "how the learning rate falls after the warm-up (default: depends on the model)",
        choices=("linear", "trapezoid"),
    )
    softmax: str | None = option(
        None,
        "softmax of the training loss; scores always use the full one (default: depends on the model)",
        choices=("full", "sampled"),
    )
    validate_every: int | None = option(
        None, "steps between validations (default: a tenth of the run)", at_least=1
    )
    compile_for: str | None = option(
        None,
        "only compile the step for a TPU such as v5e:2x2, and say whether it fits",
        metavar="TPU_TOPOLOGY",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.softmax == "sampled" and self.penalty_weight:
            raise InputError("The entropy term needs every logit. Use --penalty-weight 0, or --softmax full.")


@dataclass(frozen=True)
class EvaluateOptions(Options):
    split: str = option("validation", "the split to score", choices=("train", "validation"))
    batch_size: int = option(32, "rows at a time; the scores don't depend on it", at_least=1)


@dataclass(frozen=True)
class FillMaskOptions(Options):
    top: int = option(5, "predictions for each mask", at_least=1)
