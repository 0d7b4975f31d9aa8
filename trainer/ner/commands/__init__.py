"""The `ner-*` subcommands of `maskmill-train`: their flags, and what they print."""

from typing import Any

from trainer.ner.commands import check, curate, evaluate, tag, train


def add_commands(commands: Any) -> None:
    for module in (check, train, evaluate, tag, curate):
        module.add_command(commands)
