"""Made-up vocabularies and corpora, and ways to run the commands on them."""

import json
import os
import random
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

import pipeline
from maskmill.dataset.manifest import read_manifest
from pipeline import read_batches
from pipeline.report.advice import warnings_for

ROOT = Path(__file__).parents[1]
TINY, BASE = "google/bert_uncased_L-2_H-128_A-2", "google-bert/bert-base-uncased"
PAD, UNK, CLS, SEP, MASK = range(5)
WORDS = [f"w{number}" for number in range(200)]
LETTERS = "abcdefghijklmnopqrstuvwxyz"
PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *WORDS,
    *'[].,"#',
    *LETTERS,
    *(f"##{c}" for c in LETTERS),
]
ID = {piece: number for number, piece in enumerate(PIECES)}
SMALL = "--sequence-length", 32, "--shards", 2

TWO_DEVICES = """
import sys, tensorflow as tf
from trainer.task import main
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
sys.exit(main(sys.argv[1:]))
"""


def documents(count=300, seed=0, lengths=(2, 400)):
    """Random words, a fifth of which have two or three pieces."""
    rng = random.Random(seed)

    def word():
        return rng.choice(WORDS) + "".join(rng.choices(LETTERS, k=rng.choice([0] * 8 + [1, 2])))

    return [" ".join(word() for _ in range(rng.randint(*lengths))) for _ in range(count)]


def ids_of(text):
    """WordPiece by hand, for `documents`."""
    ids = []
    for word in text.split():
        stem = word.rstrip(LETTERS)
        ids += [ID[stem], *(ID[f"##{letter}"] for letter in word[len(stem) :])]
    return ids


def write_jsonl(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
    return path


class InlinePool:
    """In place of the worker processes."""

    map = staticmethod(map)

    def start(self, size, prepare):
        pass

    def close(self):
        pass


def inline():
    """Local jobs run their steps in this process, which spares a test the workers' start."""
    return patch("pipeline.runners.machine.WorkerPool", InlinePool)


def build_directly(source, output, tokenizer, fan_out=256, **flags):
    with inline(), patch("pipeline.workers.route.FAN_OUT", fan_out):
        pipeline.build(
            source, output, tokenizer, **{"sequence_length": 32, "shards": 2, "workers": 1} | flags
        )
    return output


def _json_lines(folder, pattern):
    return [
        json.loads(line)
        for file in sorted(Path(folder).glob(pattern))
        for line in file.read_bytes().splitlines()
    ]


def dropped(folder):
    return _json_lines(folder, "dropped/*")


def tagged(folder):
    return _json_lines(folder, "*.jsonl")


def manifest(folder):
    return json.loads((Path(folder) / "manifest.json").read_text())


def warnings(folder):
    return " ".join(warnings_for(read_manifest(str(folder))))


def checksums(folder):
    return {s["path"]: s["sha256"] for split in manifest(folder)["splits"].values() for s in split["shards"]}


def rows(folder, split="train"):
    (masked, segments), (label, has_next) = next(read_batches(folder, split, 10**7))
    return SimpleNamespace(
        masked=masked,
        segments=segments,
        original=label[..., 0],
        selected=label[..., 1] == 1,
        has_next=has_next[:, 0],
    )


def parts(row):
    """A and B of a row, as lists."""
    first, last = np.flatnonzero(row == SEP)
    return row[1:first].tolist(), row[first + 1 : last].tolist()


def replacing(arguments, *changes):
    """Returns the arguments with `changes` added. A flag that takes one path is replaced."""
    kept = list(arguments)
    for flag in {"--model", "--tokenizer", "--output", "--dev"} & set(changes) & set(kept):
        del kept[kept.index(flag) : kept.index(flag) + 2]
    return [*kept, *changes]


def in_process(main, capfd):
    def run(*args, status=0):
        capfd.readouterr()
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        out, err = capfd.readouterr()
        assert code == status, err
        assert "Traceback" not in err
        return SimpleNamespace(out=out, err=err)

    return run


def start(*args, python=sys.executable, env=None, **kwargs):
    command, environment = [str(python), *map(str, args)], os.environ | (env or {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT}
    return subprocess.Popen(command, env=environment, text=True, **pipes | kwargs)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.kill()
    assert status is None or process.returncode == status, err
    return SimpleNamespace(out=out, err=err)


def run(*args, status=0, **kwargs):
    return finish(start(*args, **kwargs), status)


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, finish(process, None)
        assert time.monotonic() < deadline
        time.sleep(0.005)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
