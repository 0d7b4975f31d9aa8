"""The flags and the printing that the subcommands of `maskmill-train` share."""

import argparse
import json
import sys
from collections.abc import Mapping
from typing import Any

from maskmill.base.terminal import printable
from trainer.backends.hosts import find_hosts
from trainer.backends.options import HardwareOptions
from trainer.models.sizes import SIZES
from trainer.training.options import TrainingOptions

_MODEL_HELP = "a model's folder, or its hub name, which may end in @REVISION"


def add_json_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def add_model_flag(command: Any, takes_export: bool = False, required: bool = True) -> None:
    help = f"{_MODEL_HELP}; or an export" if takes_export else _MODEL_HELP
    command.add_argument("--model", required=required, help=help)


def add_training_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", required=True, help=f"{_MODEL_HELP}; or a size: {', '.join(SIZES)}")
    command.add_argument("--output", metavar="RUN", help="the run's folder (on Vertex AI: AIP_*)")
    add_json_flag(command)
    TrainingOptions.add_flags(command, "optimization")
    HardwareOptions.add_flags(command, "hardware and checkpoints")


def is_chief(args: argparse.Namespace) -> bool:
    """Return whether this host is the chief, which is the one that prints a run's results."""
    if args.strategy == "tpu":
        return sys.modules["jax"].process_index() == 0
    return find_hosts(args.strategy).number == 0


def print_values(values: Mapping[str, Any], as_json: bool = False) -> None:
    """Print named results as JSON, or else one a line, skipping those that are None."""
    if as_json:
        print(json.dumps(values, indent=2))
        return
    for name, value in values.items():
        if value is not None:
            print(printable(f"  {name:<24}{_format(value)}"))


def _format(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {count:,}" for key, count in value.items())
    if isinstance(value, float):
        return f"{value:,.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return str(value)
