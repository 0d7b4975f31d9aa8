"""The examples, run as users would run them."""

import json
import math
import os

import pytest

from tests import toy
from tests.test_stored_files import FORMAT_1

pytestmark = pytest.mark.slow


def test_own_beam_pipeline(corpus, vocab, tmp_path):
    assert str(tmp_path) in toy.run("examples/own_beam_pipeline.py", corpus, vocab, tmp_path).out
    assert toy.manifest(tmp_path)["stats"]["documents"] == sum(len(text) > 200 for text in toy.documents())


def test_in_python(corpus, tmp_path):
    printed = toy.run("examples/in_python.py", corpus, toy.TINY, tmp_path, 3).out
    built, adapted, scored, entities, tagged = printed.splitlines()
    assert built == "Built from 300 documents" and adapted.startswith("Perplexity")
    assert float(scored[4:]) > 0.5 and "text='ValueError'" in entities and tagged.endswith("300 documents")


def test_plain_keras():
    printed = toy.run("examples/plain_keras.py", FORMAT_1 / "data", FORMAT_1 / "model").out
    assert "masked_perplexity" in printed and printed.endswith("[[0 1 2 2]]\n")


def test_read_from_pytorch(peer_python):
    printed = toy.run(
        "examples/read_from_pytorch.py", FORMAT_1 / "data", FORMAT_1 / "model", python=peer_python
    ).out
    assert 0 < float(printed.split()[1]) < 2 * math.log(len(toy.PIECES))


def test_open_in_transformers(peer_python, train_command):
    arguments = FORMAT_1 / "model", "w1 [MASK] w2"
    theirs = toy.run("examples/open_in_transformers.py", *arguments, python=peer_python).out.split()[1::2]
    ours = json.loads(train_command("fill-mask", "--json", "--model", *arguments).out)["masks"][0]
    assert theirs == [guess["token"] for guess in ours]


def test_launch_sets_tf_config_and_tries_again(tmp_path):
    stand_in = tmp_path / "maskmill-train"
    stand_in.write_text(
        f'#!/bin/sh\necho "$TF_CONFIG"\n[ -e {tmp_path}/once ] || {{ touch {tmp_path}/once; exit 1; }}\n'
    )
    stand_in.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOSTS": "a:1,b:2", "INDEX": "1"}
    printed = toy.run("examples/launch.sh", "pretrain", python="bash", env=environment).out.splitlines()
    expected = {"cluster": {"worker": ["a:1", "b:2"]}, "task": {"type": "worker", "index": 1}}
    assert list(map(json.loads, printed)) == [expected] * 2
