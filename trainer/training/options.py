"""The settings that every training run has."""

from dataclasses import dataclass

from maskmill.base.options import Options, option


@dataclass(frozen=True)
class TrainingOptions(Options):
    """The optimization settings. They decide the weights, so a run can't be resumed with other values."""

    batch_size: int = option(32, "rows in a step, or sentences for a tagger, over all devices", at_least=1)
    learning_rate: float | None = option(None, "peak learning rate (default: depends on the model)", above=0)
    warmup: float = option(0.1, "share of the steps in which the learning rate rises", at_least=0, at_most=1)
    weight_decay: float = option(0.01, "weight decay, for all but biases and norms", at_least=0)
    clip_norm: float = option(1.0, "clip the gradient to this global norm", above=0)
    dropout: float | None = option(
        None, "one rate for all dropout (default: depends on the model)", at_least=0, below=1
    )
    seed: int = option(0, "seed for new weights, data order and dropout", at_least=0, below=2**31)
