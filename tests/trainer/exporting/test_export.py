"""An export beside the model that it came from."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import trainer
from maskmill.base.errors import RunError
from maskmill.tagging.features import SPELLING_FEATURES
from maskmill.tagging.settings import TaggerSettings
from pipeline import InputError
from tests import toy
from tests.test_promises import without
from tests.test_stored_files import EXPORT_1, FORMAT_1, FORMAT_2
from tests.trainer import small_models

TEXTS = [*toy.documents(30, lengths=(1, 70)), "", "雪 w1 é 👩‍👩‍👧"]


def random_tagger(folder, family, vocab, **changes):
    from trainer.models.weights import named_weights, snapshot
    from trainer.ner.model.transformer import TransformerTagger

    new = small_models.stored(family, vocab, **changes)
    settings = TaggerSettings(["O", "B-X", "I-X"], 24, "words", 1, head="crf", features=SPELLING_FEATURES)
    model = TransformerTagger(new.config, new.tokenizer, settings)
    new.load_into(model)
    rng = np.random.default_rng(0)
    tensors = snapshot(named_weights(model))
    model.save(
        str(folder),
        {name: t + rng.normal(0, 0.1, t.shape).astype("f4") for name, t in tensors.items()},
        settings,
    )
    return folder


def assert_same_entities(one, other, tolerance):
    ours, theirs = (
        [vars(e) for some in trainer.Tagger(m).tag_all(TEXTS) for e in some] for m in (one, other)
    )
    assert len(ours) > 20 and ours == [pytest.approx(entity, abs=tolerance) for entity in theirs]


@pytest.mark.parametrize(
    ("family", "activation"),
    [
        *zip(
            small_models.FAMILIES,
            ["gelu", "gelu", "relu", "silu", "gelu_new", "gelu", "gelu", "gelu"],
            strict=True,
        )
    ],
)
def test_every_family_gives_its_own_entities(vocab, tmp_path, family, activation):
    model = random_tagger(tmp_path / "model", family, vocab, hidden_act=activation)
    assert trainer.export(model, tmp_path / "out")["agreement"] == 1
    onnx.checker.check_model(tmp_path / "out/model.onnx", full_check=True)
    assert_same_entities(tmp_path / "out", model, 1e-3)


@pytest.mark.parametrize(("family", "is_wide"), [("bert", False), ("modernbert", False), ("bert", True)])
def test_int8_is_near_and_does_not_depend_on_the_batch(vocab, tmp_path, monkeypatch, family, is_wide):
    if is_wide:
        monkeypatch.setattr("trainer.ner.model.transformer.WIDEST_WITH_FIXED_SCALES", 0)
    result = trainer.export(random_tagger(tmp_path / "model", family, vocab), tmp_path / "out", int8=True)
    scales_by_token = "ReduceMax" in {
        node.op_type for node in onnx.load(tmp_path / "out/model.onnx").graph.node
    }
    assert scales_by_token == is_wide
    assert 0 < result["relative_error"] < 0.05 and 0.95 < result["agreement"] <= 1
    tagger = trainer.Tagger(tmp_path / "out")
    with ThreadPoolExecutor(4) as threads:
        alone = [[entity.span for entity in some] for some in threads.map(tagger.tag, TEXTS)]
    assert alone == [[entity.span for entity in some] for some in tagger.tag_all(TEXTS)]


def test_a_fixed_scale_spans_the_values_unless_an_outlier_makes_it_coarse():
    from trainer.graphs.fixed_scales import fixed_scale

    values = np.random.default_rng(0).normal(1, 1, (500, 16))
    step, zero_point = fixed_scale(values)
    rounded = (np.rint(values / step + zero_point).clip(0, 255) - zero_point) * step
    assert np.abs(rounded - values).max() <= step < 0.04
    values[0, 0] = 100
    assert fixed_scale(values) is None
    assert fixed_scale(np.zeros((5, 16))) is None


def test_a_plain_encoder_runs_as_documented_also_with_its_weights_apart(micro, tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.graphs.graph._LARGEST_FILE", 0)
    assert trainer.export(micro, tmp_path / "out")["kind"] == "encoder"
    assert (tmp_path / "out/model.onnx.data").exists()
    ids = np.array([[2, 9, 3, 7, 3], [2, 8, 3, 0, 0]])
    segments = np.array([[0, 0, 0, 1, 1], [0] * 5])
    feed = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": segments}
    (hidden,) = onnxruntime.InferenceSession(tmp_path / "out/model.onnx").run(["last_hidden_state"], feed)
    expected = np.array(trainer.load_encoder(micro)((ids, segments)))
    np.testing.assert_allclose(hidden[ids > 0], expected[ids > 0], atol=1e-5)
    with pytest.raises(InputError, match="encoder with no tags"):
        trainer.Tagger(tmp_path / "out")


def test_the_commands_take_an_export(train_command, corpus, tmp_path):
    flags = "export", "--model", FORMAT_2 / "tagger", "--output", tmp_path / "out"
    assert json.loads(train_command(*flags, "--json", "--check-on", corpus).out)["checked_tokens"] > 1000
    ours, theirs = (trainer.evaluate_tagger(FORMAT_2 / "dev.conll", m) for m in (tmp_path / "out", flags[2]))
    assert ours["types"] == theirs["types"]
    assert ours["f1"] > 0.9
    train_command(*flags)  # The same export is there already.
    assert "--overwrite" in train_command(*flags, "--int8", status=2).err
    assert "int8" in train_command(*flags, "--overwrite", "--int8").out
    (tmp_path / "out/vocab.txt").write_text("edited")
    assert "vocab.txt has changed" in train_command(*flags, "--overwrite", status=2).err
    (tmp_path / "out/vocab.txt").unlink()
    (tmp_path / "out/notes").write_text("mine")
    assert "notes is in the way" in train_command(*flags, "--overwrite", status=2).err
    assert os.listdir(tmp_path) == ["out"]


def test_an_export_that_fails_its_check_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.graphs.layers.FloatLayers.activate", lambda _, values, name: values)
    with pytest.raises(RunError, match="nothing was written"):
        trainer.export(FORMAT_1 / "tagger", tmp_path / "out")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["export.json", "model.onnx", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    path = shutil.copytree(EXPORT_1 / "float32", tmp_path / "export") / name
    for damage in (lambda: path.write_bytes(path.read_bytes()[:-9] + bytes(9)), path.unlink):
        damage()
        with pytest.raises(InputError, match=name):
            trainer.Tagger(path.parent)


def test_serving_needs_neither_tensorflow_nor_keras_nor_beam():
    bare = without(
        "tensorflow", "keras", "jax", "apache_beam", "onnx", "safetensors", "matplotlib", "pyarrow"
    )
    model, dev = ("--model", EXPORT_1 / "int8"), FORMAT_2 / "dev.conll"
    assert '"LOC"' in toy.run("-c", bare, "trainer", "ner-tag", *model, dev).out
    assert (
        json.loads(toy.run("-c", bare, "trainer", "ner-eval", *model, "--data", dev, "--json").out)["f1"]
        > 0.9
    )
    assert (
        "maskmill[serve]"
        in toy.run("-c", without("onnxruntime"), "trainer", "ner-tag", *model, dev, status=2).err
    )


@pytest.mark.slow
def test_an_export_in_a_bucket(bucket, vocab, tmp_path):
    model = random_tagger(tmp_path, "bert", vocab)
    trainer.export(model, f"{bucket.url}/export")
    assert_same_entities(f"{bucket.url}/export", model, 1e-3)


def test_one_changed_digit_in_the_index_is_noticed(vocab, tmp_path):
    trainer.export(random_tagger(tmp_path / "model", "bert", vocab), tmp_path / "out")
    index = json.loads((tmp_path / "out/export.json").read_text())
    index["crf"]["start"][1] += 9
    (tmp_path / "out/export.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match=r"export\.json is damaged"):
        trainer.Tagger(tmp_path / "out")
