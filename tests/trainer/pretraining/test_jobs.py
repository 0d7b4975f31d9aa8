"""Adapting a model: mixtures, watched datasets and defaults."""

import json
import shutil

import pytest
from safetensors.numpy import load_file, save_file

import trainer
from pipeline import InputError
from tests import toy
from tests.trainer.runs import checkpoints, difference, entries
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.pretraining.jobs import PretrainingJob
from trainer.pretraining.options import PretrainOptions
from trainer.training.options import TrainingOptions


@pytest.fixture
def narrow(build):
    """Text of a few words only, which a model can't learn without forgetting the others."""
    texts = [" ".join(f"w{(n * k) % 4}" for k in range(5 + n)) for n in range(40)]
    return build(texts, sequence_length=16, validation_fraction=0.3, no_next_sentence=True)


@pytest.mark.slow
def test_a_mixed_run_with_muon_scores_each_dataset_and_resumes(
    train_command, dataset, narrow, micro, tmp_path
):
    flags = "pretrain", "--data", dataset, "--data", narrow, "--weights", 3, 1, "--model", micro, "--json"
    flags += "--optimizer", "muon", "--schedule", "trapezoid", "--mask-rate", 0.3, "--learning-rate", 0.01
    flags += "--steps", 20, "--batch-size", 8, "--checkpoint-every", 7, "--output"
    result = train_command(*flags, tmp_path / "unbroken")
    scores = json.loads(result.out)
    assert list(scores["datasets"]) == [str(dataset), str(narrow)] and f"step 0 on {narrow}" in result.err
    assert scores["pooled_perplexity"] == scores["datasets"][str(dataset)]["pooled_perplexity"]
    before, after = entries(tmp_path / "unbroken", f"validation on {narrow}")
    assert (before["step"], after["step"]) == (0, 20) and after["pooled_perplexity"] < before[
        "pooled_perplexity"
    ] / 2

    broken = shutil.copytree(tmp_path / "unbroken", tmp_path / "broken")
    checkpoints(broken)[-1].unlink()
    with (broken / "metrics.jsonl").open("a") as file:
        file.write('{"step": 2')
    assert "after step 14" in train_command(*flags, broken).err
    assert difference(tmp_path / "unbroken", broken) == 0
    assert entries(broken, "validation") == entries(tmp_path / "unbroken", "validation")


@pytest.mark.slow
def test_a_run_on_a_stream_keeps_to_the_windows_that_it_began_with(dataset, build, micro, tmp_path):
    stream, run = tmp_path / "stream", tmp_path / "run"
    hours = [stream / f"2026-01-01T0{hour}-00-00" for hour in range(4)]
    for hour in (0, 2):
        shutil.copytree(dataset, hours[hour])
    hours[1].mkdir()  # Still being written.
    flags = {"steps": 4, "batch_size": 4, "checkpoint_every": 2}
    scores = trainer.pretrain(stream, micro, run, **flags)
    assert scores["records"] == 2 * toy.manifest(dataset)["splits"]["validation"]["records"]

    unbroken = shutil.copytree(run, tmp_path / "unbroken")
    checkpoints(run)[-1].unlink()
    shutil.copytree(dataset, hours[1], dirs_exist_ok=True)
    assert trainer.pretrain(stream, micro, run, **flags) == scores and difference(run, unbroken) == 0

    shutil.rmtree(hours[2])
    with pytest.raises(InputError, match=f"{hours[2].name}, which is gone"):
        trainer.pretrain(stream, micro, run, **flags)
    shutil.copytree(build(toy.documents(9)), hours[3])
    with pytest.raises(InputError, match="differ in their sequence_length"):
        trainer.pretrain(stream, micro, tmp_path / "new", **flags)


def set_up_job(dataset, model):
    devices = find_devices(HardwareOptions())
    return PretrainingJob([str(dataset)], str(model), None, PretrainOptions(), TrainingOptions(), devices)


def test_a_checkpoint_without_a_masked_lm_head_is_told_that_it_starts_fresh(dataset, micro, tmp_path, caplog):
    for model in (micro, "modern-tiny"):
        set_up_job(dataset, model)
    assert "head starts fresh" not in caplog.text
    headless = shutil.copytree(micro, tmp_path / "headless")
    tensors = load_file(headless / "model.safetensors")
    encoder = {name: tensor for name, tensor in tensors.items() if name.startswith("bert.")}
    save_file(encoder, headless / "model.safetensors")
    set_up_job(dataset, headless)
    assert f"{headless} has no usable masked-LM head, so the head starts fresh" in caplog.text


def test_datasets_with_different_tokenizers_are_refused(dataset, build, corpus, micro, tmp_path):
    other = build(corpus, tokenizer=toy.TINY, sequence_length=16, validation_fraction=0.1)
    for flags in ({"data": [dataset, other]}, {"data": dataset, "validate_on": other}):
        with pytest.raises(InputError, match="different tokenizers"):
            trainer.pretrain(model=micro, output=tmp_path / "run", **flags)


@pytest.mark.slow
def test_a_modern_size_learns_with_no_flags_on_isolated_documents(build, tmp_path):
    texts = [
        f"the {word} is the {word} . " * (1 + n % 3) + str(n)
        for n, word in enumerate(["cat", "dog", "sun"] * 200)
    ]
    packing = {"pack": True, "no_next_sentence": True, "isolate": True, "validation_fraction": 0.1}
    scores = trainer.pretrain(
        build(texts, tokenizer=toy.TINY, **packing), "modern-tiny", tmp_path / "run", steps=60
    )
    settings = json.loads((tmp_path / "run/run.json").read_text())["settings"]
    assert (settings["optimizer"], settings["softmax"]) == ("muon", "sampled") and scores[
        "pooled_perplexity"
    ] < 5
