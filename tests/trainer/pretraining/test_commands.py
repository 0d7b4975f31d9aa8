"""`pretrain`, `evaluate` and `fill-mask`."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

import maskmill
from tests import toy
from tests.trainer.runs import command_in_card, entries
from trainer.models.folder import read_model
from trainer.pretraining.model import PretrainingModel


@pytest.fixture
def flags(dataset, micro, tmp_path):
    return "pretrain", "--data", dataset, "--model", micro, "--output", tmp_path / "run", "--batch-size", 8


def test_a_run_learns_leaves_its_record_and_refuses_other_settings(
    train_command, flags, dataset, micro, tmp_path
):
    run, flags = tmp_path / "run", (*flags, "--steps", 200, "--learning-rate", 0.02, "--checkpoint-every", 40)
    train_command(*flags)
    assert entries(run, "train")[-1]["loss"] < entries(run, "train")[0]["loss"] - 1
    assert [entry["step"] for entry in entries(run, "validation")] == [0, 100, 200]
    assert sorted(path.name[-15:-12] for path in (run / "checkpoints").iterdir()) == ["120", "160", "200"]
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")
    card = (run / "model/README.md").read_text()
    assert "pooled_perplexity" in card
    assert f"maskmill {maskmill.__version__}" in card
    local_path = str(tmp_path.parent).encode()
    assert not [path.name for path in (run / "model").iterdir() if local_path in path.read_bytes()]
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert "validation/pooled_perplexity" in EventAccumulator(str(run / "logs")).Reload().Tags()["tensors"]

    # The card's command has the run's own settings, so it is taken for the same run.
    command = command_in_card(card, DATA_1=dataset, MODEL=micro, RUN=run)
    assert "after step 200 of 200" in train_command(*command).err
    message = train_command(*flags, "--seed", 1, "--steps", 300, status=2).err
    assert "--steps was 200 and is now 300" in message and "--seed was 0 and is now 1" in message


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_without_pairs_or_validation_on_vertex(
    train_command, build, micro, tmp_path, monkeypatch, precision
):
    folders = {"AIP_MODEL_DIR": "model/", "AIP_CHECKPOINT_DIR": "saved/", "AIP_TENSORBOARD_LOG_DIR": "board/"}
    for name, folder in folders.items():
        monkeypatch.setenv(name, f"file://{tmp_path}/job/{folder}")
    data = build(toy.documents(5), no_next_sentence=True, validation_fraction=0)
    flags = "--steps", 60, "--learning-rate", 0.02, "--precision", precision
    assert (
        "no validation rows"
        in train_command("pretrain", "--data", f"file://{data}", "--model", micro, *flags).err
    )
    assert (
        entries(tmp_path / "job", "train")[-1]["loss"] < entries(tmp_path / "job", "train")[0]["loss"] - 0.5
    )
    assert all(any((tmp_path / "job" / folder).iterdir()) for folder in folders.values())
    before, after = (
        load_file(micro / "model.safetensors"),
        load_file(tmp_path / "job/model/model.safetensors"),
    )
    assert {tensor.dtype for tensor in after.values()} == {np.dtype("float32")}
    assert (before["cls.seq_relationship.weight"] == after["cls.seq_relationship.weight"]).all()


@pytest.mark.slow
def test_a_non_finite_loss_stops_the_run_and_spares_the_checkpoint(train_command, flags, tmp_path):
    flags = *flags, "--steps", 50, "--learning-rate", 1e30, "--checkpoint-every", 1
    assert "not finite" in train_command(*flags, status=1).err
    saved = list((tmp_path / "run/checkpoints").iterdir())
    assert saved and all(np.isfinite(tensor).all() for path in saved for tensor in load_file(path).values())


def test_evaluate_counts_every_record_once_at_any_batch_size(train_command, dataset, micro):
    rows, model = toy.rows(dataset, "validation"), PretrainingModel.load(read_model(str(micro)))
    hidden = model.encoder(rows.masked, rows.segments)
    logits = np.asarray(model.token_logits(hidden), np.float64)
    losses = np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, rows.original[..., None], -1)[..., 0]
    expected = {
        "masked_perplexity": np.exp((losses * rows.selected).sum(1) / rows.selected.sum(1)).mean(),
        "pooled_perplexity": np.exp(losses[rows.selected].mean()),
        "masked_accuracy": (logits.argmax(-1) == rows.original)[rows.selected].mean(),
        "next_sentence_accuracy": np.mean(
            np.argmax(model.next_sentence_logits(hidden[:, 0]), -1) != rows.has_next
        ),
        "records": len(rows.masked),
    }
    for size in (7, 10**9):  # No memory would hold the second, if it were filled up.
        found = train_command(
            "evaluate", "--model", micro, "--data", dataset, "--batch-size", size, "--json"
        ).out
        assert json.loads(found) == pytest.approx(expected, rel=1e-4)


def test_a_corrupt_record_names_its_shard(train_command, dataset, micro, tmp_path):
    shard = next(shutil.copytree(dataset, tmp_path / "data").glob("validation-00001*"))
    shard.write_bytes(shard.read_bytes()[:-1] + b"?")
    assert shard.name in train_command("evaluate", "--model", micro, "--data", shard.parent, status=2).err


def test_a_dataset_that_does_not_fit_is_refused_naming_both(
    train_command, flags, build, corpus, dataset, micro, tmp_path
):
    message = train_command(*toy.replacing(flags, "--model", toy.TINY), status=2).err
    assert all(part in message for part in (str(dataset), toy.TINY, "30,522", str(len(toy.PIECES))))
    longer = build(corpus, sequence_length=40)
    message = train_command("pretrain", "--data", longer, *flags[3:], status=2).err
    assert all(part in message for part in (str(longer), str(micro), "40 tokens", "32 positions"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--data", "/no/data"), "not a finished dataset"),
        (("--model", "/no/model"), "no model at"),
        (("--accumulate", 3), "multiple of 3"),
        (("--strategy", "multi-worker"), "TF_CONFIG"),
        (("--steps", 0), "--steps must be"),
        (("--step", 1), "unrecognized"),
    ],
)
def test_mistakes(train_command, flags, extra, message):
    assert message in train_command(*toy.replacing(flags, *extra), status=2).err


def test_a_model_in_the_output_folder_is_not_replaced(train_command, flags, micro, tmp_path):
    shutil.copytree(micro, tmp_path / "run/model")
    assert "from elsewhere" in train_command(*flags, status=2).err
