"""What `pretrain` says of its numbers, and which model it keeps."""

import json
import random
import shutil
from dataclasses import replace

import pytest
from matplotlib.image import imread

import trainer
from maskmill.dataset.manifest import read_manifest
from tests import toy
from tests.trainer.runs import entries
from trainer.pretraining.findings import DatasetHistory, findings_of

FALLING_LOSS = [(step, 6 - step / 200) for step in range(10, 901, 10)]
RISING_LOSS = [(step, 6 + step / 200) for step in range(10, 901, 10)]
FLAT_LOSS = [(step, 6.0) for step in range(10, 901, 10)]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, corpus, vocab):
    folder = toy.build_directly(corpus, tmp_path_factory.mktemp("data"), vocab, validation_fraction=0.3)
    return read_manifest(str(folder))


def findings(manifest, perplexities, losses=FALLING_LOSS, epochs=9.0):
    dataset = DatasetHistory(
        "data", manifest, epochs, list(zip((0, 300, 600, 900), perplexities, strict=False))
    )
    return [(finding.label, finding.step) for finding in findings_of([dataset], losses, 900, 0.01, False)]


@pytest.mark.parametrize(
    ("perplexities", "losses", "epochs", "expected"),
    [
        ([90, 40, 31, 30], FALLING_LOSS, 9, []),
        ([90, 40, 30, 31], FALLING_LOSS, 9, []),
        ([90, 40, 50, 70], FALLING_LOSS, 9, [("overfitting begins", 300)]),
        ([90, 40, 50, 70], FALLING_LOSS, 0.5, [("worse from here", 300)]),
        ([90, 40, 50, 70], RISING_LOSS, 9, [("worse from here", 300)]),
        ([90, 92, 91, 91], FALLING_LOSS, 9, [("worse from here", 0)]),
        ([90, 60, 40, 30], FALLING_LOSS, 9, [("still falling", 600)]),
        ([], FALLING_LOSS, 0.5, [("still falling", 600), ("no validation set", None)]),
        ([], FALLING_LOSS, 9, [("no validation set", None)]),
        ([], FLAT_LOSS, 0.5, [("no validation set", None)]),
        ([], [], 0.5, [("no validation set", None)]),
    ],
)
def test_findings_of_the_curves(manifest, perplexities, losses, epochs, expected):
    assert findings(manifest, perplexities, losses, epochs) == expected


def test_findings_of_the_data(manifest, dataset):
    healthy = [90, 40, 31, 30]
    assert findings(read_manifest(str(dataset)), healthy) == [("small validation set", None)]
    foreign = replace(manifest, stats=manifest.stats | {"unknown_tokens": manifest.stats["tokens"] // 10})
    assert findings(foreign, healthy) == [("many unknown tokens", None)]


def skewed_texts(count):
    """Random words, of which the first are far commoner. That much can be learnt, and the rest memorized."""
    rng = random.Random(0)
    weights = [1 / rank**1.5 for rank in range(1, len(toy.WORDS) + 1)]
    return [" ".join(rng.choices(toy.WORDS, weights, k=14)) for _ in range(count)]


def marked_pixels(run):
    """Count the pixels of curves.png in the red of the findings."""
    picture = imread(run / "curves.png")
    return int(((picture[..., 0] > 0.8) & (picture[..., 1] < 0.2)).sum())


FLAGS = {"steps": 300, "batch_size": 16, "learning_rate": 0.01, "validate_every": 30}
ROWS = {"sequence_length": 16, "no_next_sentence": True}


@pytest.mark.slow
def test_a_run_that_overfits_says_so_and_keeps_its_best_model(train_command, build, micro, tmp_path):
    data = build(skewed_texts(700), validation_fraction=0.9, **ROWS)
    run = tmp_path / "run"
    scores = trainer.pretrain(data, micro, run, **FLAGS)
    curve = {entry["step"]: entry["pooled_perplexity"] for entry in entries(run, "validation")}
    best_step = min(curve, key=curve.get)
    assert 0 < best_step < 300
    assert scores["step"] == best_step
    assert trainer.evaluate(data, run)["pooled_perplexity"] == pytest.approx(curve[best_step], rel=1e-4)
    (finding,) = scores["findings"]
    assert "overfits" in finding
    assert f"--steps {best_step}" in finding
    assert scores["epochs"] == pytest.approx(300 * 16 / toy.manifest(data)["splits"]["train"]["records"])
    assert marked_pixels(run)

    kept = (run / "model/model.safetensors").read_bytes()
    shutil.rmtree(run / "model")
    flags = "--steps", 300, "--batch-size", 16, "--learning-rate", 0.01, "--json"
    again = train_command("pretrain", "--data", data, "--model", micro, "--output", run, *flags)
    assert json.loads(again.out) == scores
    assert f"epochs over {data}" in again.err
    assert (run / "model/model.safetensors").read_bytes() == kept


@pytest.mark.slow
def test_a_run_that_does_not_overfit_has_no_findings(build, micro, tmp_path):
    data = build(skewed_texts(6000), validation_fraction=0.15, **ROWS)
    scores = trainer.pretrain(data, micro, tmp_path / "run", **FLAGS)
    assert scores["findings"] == []
    assert scores["step"] == 300
    assert not (tmp_path / "run/best-model").exists()
    assert not marked_pixels(tmp_path / "run")


@pytest.mark.slow
def test_validation_on_other_text_leaves_both_models(build, dataset, micro, tmp_path):
    data = build(skewed_texts(100), validation_fraction=0, **ROWS)
    scores = trainer.pretrain(
        data, micro, tmp_path / "run", validate_on=dataset, steps=30, learning_rate=0.05
    )
    assert scores["step"] == 30
    start = scores["start"]["datasets"][str(dataset)]["pooled_perplexity"]
    assert trainer.evaluate(dataset, tmp_path / "run/best-model")["pooled_perplexity"] == pytest.approx(start)
    assert "--learning-rate below 0.05, or mix it into --data" in scores["findings"][0]
