"""The settings of pre-training."""

from dataclasses import dataclass

from pipeline.base.options import Options, option


@dataclass(frozen=True)
class PretrainOptions(Options):
    steps: int | None = option(None, "steps to train (default: one epoch, and at least 1,000)", at_least=1)
    penalty_weight: float = option(0.1, "weight of the entropy term in the loss", at_least=0, below=1)
    remask: bool = option(False, "draw fresh masks for every batch")
    validate_every: int | None = option(
        None, "steps between validations (default: a tenth of the run)", at_least=1
    )
    compile_for: str | None = option(
        None,
        "only compile the step for a TPU such as v5e:2x2, and say whether it fits",
        metavar="TPU_TOPOLOGY",
    )


@dataclass(frozen=True)
class EvaluateOptions(Options):
    split: str = option("validation", "the split to score", choices=("train", "validation"))
    batch_size: int = option(32, "rows at a time; the scores don't depend on it", at_least=1)


@dataclass(frozen=True)
class FillMaskOptions(Options):
    top: int = option(5, "guesses for each mask", at_least=1)
