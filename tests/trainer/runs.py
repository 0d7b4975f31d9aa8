"""Starting training runs as processes, and comparing what they leave."""

import json
import re
import shlex

import numpy as np
from safetensors.numpy import load_file

from tests import toy


def difference(run, other):
    """Return how far apart two runs' weights are, in the kept model and after the last step."""
    ours, theirs = (load_file(folder / "model/model.safetensors") for folder in (run, other))
    pairs = [(ours[name], theirs[name]) for name in ours]
    if checkpoints(other):
        our_last, their_last = (load_file(checkpoints(folder)[-1]) for folder in (run, other))
        pairs += [(our_last[name], their_last[name]) for name in ours if name in our_last]
    return max(np.abs(first - second).max() for first, second in pairs)


def entries(run, split):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [entry for entry in lines if entry.pop("split") == split]


def last_scores(run):
    return entries(run, "validation")[-1]


def checkpoints(run):
    return sorted(run.glob("checkpoints/step-?????????.safetensors"))


def command_in_card(card, **paths):
    """Return the arguments of the command in a model card, with paths for its placeholders."""
    (typed,) = re.findall(r"```sh\nmaskmill-train (.*?)```", card, re.DOTALL)
    return [paths.get(word, word) for word in shlex.split(typed.replace("\\\n", ""))]


def two_workers(*flags):
    cluster = {"worker": [f"127.0.0.1:{toy.free_port()}" for _ in range(2)]}
    configs = ({"cluster": cluster, "task": {"type": "worker", "index": index}} for index in range(2))
    return [
        toy.start("-m", "trainer.task", *flags, env={"TF_CONFIG": json.dumps(config)}) for config in configs
    ]


def in_one_process(*commands, **kwargs):
    """Several commands for the price of one start."""
    program = (
        "import json, sys; from trainer.cli import main; sys.exit(any(map(main, json.loads(sys.argv[1]))))"
    )
    return toy.run("-c", program, json.dumps([list(map(str, command)) for command in commands]), **kwargs)
