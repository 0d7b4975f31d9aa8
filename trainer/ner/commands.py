"""The `ner-*` subcommands of `maskmill-train`."""

from typing import Any

from trainer.ner import check, tag_command, train_command
from trainer.ner.curation import commands as curation_commands
from trainer.ner.evaluation import command as eval_command


def add_commands(commands: Any) -> None:
    for module in (check, train_command, eval_command, tag_command, curation_commands):
        module.add_command(commands)
