"""The settings of `export`."""

from dataclasses import dataclass

from maskmill.base.options import option
from trainer.backends.options import InferenceOptions


@dataclass(frozen=True)
class ExportOptions(InferenceOptions):
    int8: bool = option(False, "quantize to 8 bits: a quarter of the size, and faster")
    check_on: tuple[str, ...] = option(
        (), "text to measure the agreement on (default: some English)", metavar="PATH"
    )
    overwrite: bool = option(False, "replace an export in --output")
