"""Agreement with transformers, which runs in an environment of its own."""

import json
from pathlib import Path

import numpy as np

from pipeline.tokenizer.files import load_tokenizer
from tests import toy
from trainer.bert.config import BertConfig
from trainer.bert.folder import StoredModel, read_model, write_model
from trainer.ner.model import TaggingModel
from trainer.pretrain.run import load_model

TEXT = "Café कुछ w1ab, 雪!"


def test_logits_and_saved_folders(peer_python, data_command, tmp_path):
    rng, lengths = np.random.default_rng(0), np.array([[24], [9], [5]])
    real = np.arange(24) < lengths
    ids, segments = rng.integers(5, 200, (3, 24)) * real, (np.arange(24) > lengths // 2) * real * 1
    np.savez(tmp_path / "batch.npz", input_ids=ids, token_type_ids=segments, attention_mask=real * 1)

    corpus = toy.write_jsonl(tmp_path / "corpus", [*toy.documents(50), TEXT])
    data_command("vocab", "--input", corpus, "--output", tmp_path / "vocab", "--size", 300)
    learned, public = load_tokenizer(str(tmp_path / "vocab")), read_model(toy.TINY)
    fresh = StoredModel(
        "new", BertConfig(300, 32, 3, 4, 48, hidden_act="gelu_new", initializer_range=0.2), learned
    )
    models = {toy.TINY: (load_model(public), public.tokenizer)}
    for name, stored in {"again": public, "fresh": fresh}.items():
        model = load_model(stored)
        write_model(str(tmp_path / name), model.config, stored.tokenizer, model.named_weights(), {})
        models[tmp_path / name] = model, stored.tokenizer
    tagger = TaggingModel(fresh.config, learned, ["O", "B-X", "I-X"], True, 64)
    tagger.save(str(tmp_path / "tagger"))

    requests = [part for source in models for part in ("BertForPreTraining", source)]
    requests += ["AutoModelForTokenClassification", tmp_path / "tagger"]
    script = Path(__file__).with_name("transformers_side.py")
    *reports, of_tagger = map(
        json.loads, toy.run(script, tmp_path, TEXT, *requests, python=peer_python).out.splitlines()
    )
    for number, ((model, tokenizer), report) in enumerate(zip(models.values(), reports, strict=True)):
        tokens, pairs = np.load(tmp_path / f"{number}.npz").values()
        state = model.encode(ids, segments)
        np.testing.assert_allclose(
            np.reshape(model.token_logits(state), tokens.shape)[real], tokens[real], rtol=0, atol=1e-4
        )
        np.testing.assert_allclose(model.next_sentence_logits(state, 24), pairs, rtol=0, atol=1e-4)
        assert report == {
            "ids": [tokenizer.special.cls, *tokenizer.encode([TEXT])[0], tokenizer.special.sep],
            "odd": [],
        }
    emissions = np.load(tmp_path / "3.npz")["arr_0"][real]
    np.testing.assert_allclose(tagger.emissions(ids, np.flatnonzero(real)), emissions, rtol=0, atol=1e-4)
    assert of_tagger["odd"] == ["crf.end", "crf.start", "crf.transitions"]
