"""Hugging Face folders as they come, whole or not."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from maskmill.base.hub import open_folder
from pipeline import InputError
from tests import toy
from trainer.models.folder import read_model
from trainer.models.weights import named_weights
from trainer.pretraining.model import PretrainingModel


def load(folder):
    return named_weights(PretrainingModel.load(read_model(str(folder))))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "albert"}, "model_type 'albert'"),
        ({"model_type": "deberta-v2"}, "relative_attention"),
        ({"position_embedding_type": "relative_key"}, "'relative_key'"),
        ({"hidden_act": "mish"}, "hidden_act 'mish'"),
        ({"is_decoder": True}, "is_decoder"),
        ({"tie_word_embeddings": False}, "tie_word_embeddings"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ({"model_type": "distilbert", "sinusoidal_pos_embds": True}, "sinusoidal_pos_embds"),
        ({"model_type": "modernbert", "rope_scaling": {"rope_type": "yarn"}}, "rope_scaling"),
        ({"model_type": "modernbert", "rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, "yarn"),
        ({"num_hidden_layers": 2}, "layer.1"),
        ({"intermediate_size": 9}, "shape"),
        ({"hidden_size": "16"}, "config.json.*hidden_size"),
        ({"num_attention_heads": 0}, "config.json.*num_attention_heads"),
        ({"num_attention_heads": 3}, "config.json.*num_attention_heads"),
    ],
)
def test_an_unsupported_or_damaged_config_is_refused_by_name(micro, changed_copy, changes, message):
    with pytest.raises(InputError, match=message):
        load(changed_copy(micro, "config.json", **changes))


def test_public_checkpoints_load_with_their_heads(train_command, caplog):
    result = train_command("fill-mask", "--model", toy.TINY, "Paris is the capital of [MASK].", "--json")
    assert "france" in [guess["token"] for guess in json.loads(result.out)["masks"][0]]
    assert "fresh" not in result.err
    assert "has no [MASK]" in train_command("fill-mask", "--model", toy.TINY, "No mask.", status=2).err
    caplog.set_level("INFO", "maskmill")
    load("sentence-transformers/all-MiniLM-L6-v2")
    assert "cls.predictions.bias" in caplog.text and "cls.seq_relationship.weight" in caplog.text
    assert "bert.encoder" not in caplog.text


def test_weights_that_the_config_has_no_place_for_are_named(changed_copy, caplog, tmp_path):
    hub, folder = open_folder(toy.TINY), tmp_path / "tiny"
    folder.mkdir()
    for name in ("config.json", "model.safetensors", "vocab.txt"):
        (folder / name).write_bytes(hub.read(name))
    load(changed_copy(folder, "config.json", num_hidden_layers=1))
    assert "bert.encoder.layer.1.output.dense.weight" in caplog.text and "layer.0" not in caplog.text


def test_old_names_of_norms_and_half_precision_files_in_shards_load(micro, changed_copy):
    folder, tensors = changed_copy(micro, "config.json"), load_file(micro / "model.safetensors")
    old = {
        n.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): t.astype("f2")
        for n, t in tensors.items()
    }
    places = {name: f"part-{number % 2}.safetensors" for number, name in enumerate(old)}
    for part in set(places.values()):
        save_file({name: old[name] for name in old if places[name] == part}, folder / part)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    for name, weight in load(folder).items():
        np.testing.assert_allclose(weight.numpy(), tensors[name], atol=1e-3)
    (folder / "part-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"part-1\.safetensors, which is missing"):
        load(folder)
