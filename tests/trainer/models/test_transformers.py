"""Agreement with transformers, which runs in an environment of its own."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from maskmill.tagging.settings import TaggerSettings
from maskmill.tokenizer.files import load_tokenizer
from tests import toy
from tests.trainer import small_models
from trainer.models.folder import read_model, write_model
from trainer.models.weights import named_weights, snapshot
from trainer.ner.model.architectures import load_tagger
from trainer.ner.model.transformer import TransformerTagger
from trainer.pretraining.growth import grown
from trainer.pretraining.model import PretrainingModel

pytestmark = pytest.mark.slow

LENGTHS = np.array([[40], [9], [5]])
REAL = np.arange(40) < LENGTHS
IDS = np.random.default_rng(0).integers(5, 200, REAL.shape) * REAL
SEGMENTS = (np.arange(40) > LENGTHS // 2) * REAL * 1


@pytest.fixture(scope="module")
def peer(peer_python, tmp_path_factory):
    """Returns what transformers makes of a folder. Its own models are in `peer.folder`."""
    folder = tmp_path_factory.mktemp("peer")
    np.savez(folder / "batch.npz", input_ids=IDS, token_type_ids=SEGMENTS, attention_mask=REAL * 1)
    script = Path(__file__).with_name("transformers_side.py")
    process = toy.start(
        script, folder, len(toy.PIECES), python=peer_python, stdin=subprocess.PIPE, stderr=None
    )

    def ask(family, head, source, text=None):
        print(json.dumps([family, head, str(source), text]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    ask.folder = folder
    assert process.stdout.readline() == "saved\n"
    yield ask
    toy.finish(process)


def assert_same_logits(model, report):
    hidden, (tokens, *pairs) = model.encoder(IDS, SEGMENTS), map(np.array, report["outputs"])
    np.testing.assert_allclose(np.asarray(model.token_logits(hidden))[REAL], tokens[REAL], rtol=0, atol=1e-4)
    assert len(pairs) == model.config.predicts_next_sentence and report["odd"] == []
    for theirs in pairs:
        np.testing.assert_allclose(model.next_sentence_logits(hidden[:, 0]), theirs, rtol=0, atol=1e-4)


def save(model, tokenizer, folder):
    write_model(str(folder), model.config, tokenizer, snapshot(named_weights(model)), model.head_config())
    return folder


@pytest.mark.parametrize("family", small_models.FAMILIES)
def test_a_pre_trained_model_in_and_out(peer, vocab, tmp_path, caplog, family):
    caplog.set_level("INFO", "maskmill")
    theirs = peer.folder / f"{family}-lm"
    stored = read_model(str(theirs), load_tokenizer(str(vocab)))
    model = PretrainingModel.load(stored)
    assert not caplog.text  # No weight is fresh, and none unused.
    assert_same_logits(model, peer(family, "lm", theirs))
    report = peer(family, "lm", save(model, stored.tokenizer, tmp_path), "w1ab w2")
    assert_same_logits(model, report)
    assert report["ids"] == [toy.CLS, *toy.ids_of("w1ab w2"), toy.SEP]


@pytest.mark.parametrize("family", small_models.FAMILIES)
def test_a_tagger_in_and_out(peer, vocab, tmp_path, family):
    theirs = shutil.copytree(peer.folder / f"{family}-tagger", tmp_path / "theirs")
    shutil.copy(vocab, theirs)
    (theirs / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    public = load_tagger(read_model(str(theirs)))
    ours = TransformerTagger(
        public.config, public.tokenizer, TaggerSettings(["O", "B-X", "I-X"], 40, head="softmax")
    )
    read_model(str(theirs)).load_into(ours)
    ours.save(str(tmp_path / "ours"), snapshot(named_weights(ours)), ours.settings)
    for source in (theirs, tmp_path / "ours"):
        report = peer(family, "tagger", source)
        expected = np.array(report["outputs"][0])[REAL]
        np.testing.assert_allclose(
            public.token_scores({"input_ids": IDS}, np.flatnonzero(REAL)), expected, rtol=0, atol=1e-4
        )
        assert report["odd"] == []


def test_a_public_model_and_a_learned_vocabulary(peer, data_command, tmp_path):
    text = "Café कुछ w1ab, 雪!"
    corpus = toy.write_jsonl(tmp_path / "corpus", [*toy.documents(50), text])
    data_command("vocab", "--input", corpus, "--output", tmp_path / "vocab", "--size", 300)
    public = read_model(toy.TINY)
    fresh = small_models.stored("bert", tmp_path / "vocab", max_position_embeddings=40)
    for stored, source in ((public, toy.TINY), (public, None), (fresh, None)):
        model, tokenizer = PretrainingModel.load(stored), stored.tokenizer
        report = peer("bert", "lm", source or save(model, tokenizer, tmp_path / stored.source), text)
        assert_same_logits(model, report)
        assert report["ids"] == [tokenizer.special.cls, *tokenizer.encode([text])[0], tokenizer.special.sep]


def test_a_model_grown_for_a_longer_vocabulary(peer, data_command, tmp_path):
    text = "Phosphorylation of immunoglobulin"
    corpus = toy.write_jsonl(tmp_path / "corpus", [text] * 5)
    data_command("vocab", "--input", corpus, "--output", tmp_path / "v", "--extend", toy.TINY, "--size", 2)
    tokenizer = load_tokenizer(str(tmp_path / "v"))
    model = PretrainingModel.load(grown(read_model(toy.TINY), tokenizer))
    report = peer("bert", "lm", save(model, tokenizer, tmp_path / "grown"), text)
    assert_same_logits(model, report)
    assert report["ids"][1:-1] == tokenizer.encode([text])[0].tolist()
    assert {30522, 30523} < set(report["ids"])
