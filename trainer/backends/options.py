"""Where and how a run computes."""

from dataclasses import dataclass

from maskmill.base.options import Options, option


@dataclass(frozen=True)
class HardwareOptions(Options):
    """These may change when a run is resumed."""

    backend: str | None = option(
        None, "what trains the model (default: tensorflow, and jax for a TPU)", choices=("tensorflow", "jax")
    )
    strategy: str = option(
        "auto",
        "auto uses TF_CONFIG's workers, else all local devices",
        choices=("auto", "single", "mirrored", "multi-worker", "tpu"),
    )
    tpu: str = option("local", "the TPU of --strategy tpu, which has to be this machine's own")
    precision: str = option(
        "auto", "of the arithmetic; weights stay float32", choices=("auto", "float32", "bfloat16", "float16")
    )
    accumulate: int = option(1, "work through each batch in this many parts, to save memory", at_least=1)
    recompute: bool = option(False, "compute activations again for the gradient, to save memory")
    checkpoint_every: int = option(1000, "steps between checkpoints", at_least=1)
    keep_checkpoints: int = option(3, "checkpoints to keep", at_least=2)


@dataclass(frozen=True)
class InferenceOptions(Options):
    backend: str | None = option(
        None, "what runs a Keras model (default: tensorflow)", choices=("tensorflow", "jax")
    )
