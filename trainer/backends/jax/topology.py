"""Compiling for a TPU that isn't there, with the real compiler."""

import os
import re
from typing import Any

import jax
from jax.experimental import topologies

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from trainer.backends.jax.devices import JaxDevices, keep_tensorflow_on_the_host
from trainer.backends.jax.program import JaxProgram
from trainer.backends.options import HardwareOptions
from trainer.types import Batch

_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


class AbsentTpu(JaxDevices):
    def memory_of(self, program: JaxProgram, batch: Batch, numbers: int) -> dict[str, Any]:
        """Whether a program `fits`, and its `bytes_per_device`. The compiler refuses one that doesn't."""
        try:
            memory = program.trace(batch, numbers).lower().compile().memory_analysis()
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            used = re.search(r"([\d.]+)([KMGT])\b|\(size=(\d+)\)", str(error))
            size = used and (int(used[3]) if used[3] else int(float(used[1]) * _UNITS[used[2]]))
            return {"fits": False, "bytes_per_device": size}
        held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
        size = held + memory.temp_size_in_bytes + memory.generated_code_size_in_bytes
        return {"fits": True, "bytes_per_device": size}


def describe_tpu(topology: str, options: HardwareOptions) -> AbsentTpu:
    keep_tensorflow_on_the_host()
    jax.config.update("jax_platforms", "cpu")
    require("libtpu")
    # libtpu wants a type, and the topology overrules it.
    os.environ.setdefault("TPU_ACCELERATOR_TYPE", "v5litepod-4")
    try:
        return AbsentTpu(options, topologies.get_topology_desc(topology, "tpu").devices)
    except RuntimeError as error:
        raise InputError(
            f"--compile-for {topology} is not a TPU that the compiler knows ({error}). "
            "Name one as in v5e:2x2, v6e:2x4 or v5p:2x2x1."
        ) from None
