"""Gradients, compiling and devices, in a folder for each backend. Importing this loads none of them."""

import os
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from trainer.backends.options import HardwareOptions

if TYPE_CHECKING:
    from maskmill.tagging.convolution_scorer import RowFunction
    from trainer.backends.contract import Devices, InferenceFunction, ModelFunction, RowModel
    from trainer.models.weights import Weights


def load_keras(wanted: str | None = None) -> str:
    """Keras fixes its backend when it is imported, so this comes first. Returns the backend's name."""
    if "keras" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It announces itself whatever the level.
        os.environ["KERAS_BACKEND"] = wanted or os.environ.get("KERAS_BACKEND", "tensorflow")
    loaded = require("keras").backend.backend()
    if loaded not in ((wanted,) if wanted else ("tensorflow", "jax")):
        raise InputError(
            f"Keras has been loaded with its {loaded} backend, and can't change it. "
            f"Start Python again with KERAS_BACKEND={wanted or 'tensorflow'} in the environment."
        )
    return loaded


def _backend(name: str | None, part: str) -> Any:
    return require(f"trainer.backends.{load_keras(name)}.{part}")


def find_devices(options: HardwareOptions) -> "Devices":
    """Must come before any other use of the backend's devices."""
    if options.strategy == "tpu" and options.backend == "tensorflow":
        raise InputError("This TensorFlow has no TPU kernels. Use --strategy tpu with --backend jax.")
    return _backend("jax" if options.strategy == "tpu" else options.backend, "devices").find(options)


def absent_tpu(topology: str, options: HardwareOptions) -> "Devices":
    """Devices that can be compiled for, and not run on."""
    if options.backend == "tensorflow":
        raise InputError("This TensorFlow has no TPU compiler. Use --compile-for with --backend jax.")
    # Left to itself, libtpu asks a cloud's metadata server where it is running.
    os.environ.update(JAX_PLATFORMS="cpu", TPU_SKIP_MDS_QUERY="1", TPU_WORKER_HOSTNAMES="localhost")
    return _backend("jax", "topology").describe_tpu(topology, options)


def inference_function(function: "ModelFunction", weights: "Weights", pad_id: int) -> "InferenceFunction":
    """Turn `function(inputs, token_positions)`, which reads `weights`, into a function of NumPy arrays.

    It runs on one device. A backend may pad the batch: "input_ids" with `pad_id`, other inputs with 0.
    """
    return _backend(None, "inference").inference_function(function, weights, pad_id)


def row_function(function: "RowModel", weights: "Weights") -> "RowFunction":
    """Like `inference_function`, for arrays with a row for each output. A backend may add rows of zeros."""
    return _backend(None, "inference").row_function(function, weights)


def exact_arithmetic() -> AbstractContextManager[None]:
    """Inside this, float32 products are not rounded to TF32 or bfloat16, as GPUs and TPUs do by default."""
    return _backend(None, "inference").exact_arithmetic()


def load_for_inference(backend: str | None, threads: int | None = None) -> None:
    """Load Keras to run a model, and say so if that will leave this machine's GPU idle."""
    if threads:  # TensorFlow reads these when it first computes.
        os.environ.update(TF_NUM_INTRAOP_THREADS=str(threads), TF_NUM_INTEROP_THREADS=str(threads))
    _backend(backend, "devices").prepare_for_inference()
