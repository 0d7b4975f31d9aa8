"""Training a convolutional tagger, and using it wherever a transformer's would be used."""

import json

import pytest

import maskmill
import pipeline
import trainer
from tests import toy
from tests.trainer import small_models
from tests.trainer.ner.tagged_files import write_tagged
from tests.trainer.runs import in_one_process

pytestmark = pytest.mark.slow
LENGTHS = [*range(1, 15)] * 9 + [90]
QUICK = {"learning_rate": 0.01, "batch_size": 16, "token_dropout": 0.01}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, vocab):
    """A CNN's run and export. It starts from ELECTRA, whose embeddings are narrower than its layers."""
    folder = tmp_path_factory.mktemp("cnn")
    start = small_models.write(folder / "start", "electra", vocab)
    train = write_tagged(folder / "train", LENGTHS, 0)
    train.write_text(train.read_text() + "\nw20\tO\n")
    dev = write_tagged(folder / "dev", [8] * 20, 1)
    scores = trainer.train_tagger(
        train, start, folder / "run", dev=dev, architecture="cnn", epochs=8, **QUICK
    )
    assert scores["f1"] > 0.95
    (folder / "ids.tsv").write_text("type\tname\tid\nLOC\tw2\tQ2\n")
    trainer.export(folder / "run", folder / "export", int8=True, link=folder / "ids.tsv")
    return folder


def test_it_starts_from_the_models_embeddings_and_leaves_the_rare_ones(folder):
    from trainer.models.folder import read_model

    before, after = (read_model(str(folder / name)) for name in ("start", "run"))
    (name,) = before.tensors.keys() & after.tensors.keys()
    is_trained = (before.tensors[name] != after.tensors[name]).any(1)
    assert is_trained[before.tokenizer.pieces.index("w2")]
    assert not is_trained[before.tokenizer.pieces.index("w20")]
    assert "--architecture cnn" in (folder / "run/model/README.md").read_text()


def test_its_export_links_and_redacts(folder):
    person, place = maskmill.Tagger(folder / "export").tag("w4 w0x w1 w5 w2")
    assert (person.type, person.text) == ("PER", "w0x w1")
    assert place.concept == "Q2"
    assert maskmill.Redactor(folder / "export").redact("w4 w0x w1 w5 w2") == "w4 [PER_1] w5 [LOC_1]"


def test_it_teaches_and_is_continued_with_a_corpus_a_term_list_and_a_new_type(
    folder, vocab, inline, tmp_path
):
    sentences = (folder / "train").read_text().split("\n\n")
    texts = [" ".join(sentence.split()[::2]) for sentence in sentences]
    raw = toy.write_jsonl(tmp_path / "raw", texts)
    pipeline.label_corpus(raw, tmp_path / "labelled", vocab, model=folder / "export")
    things = (f"w{n % 7 + 3}\tO\nw11\tB-THING\nw{n % 11 + 30}\tO\nw{n % 5 + 3}\tO\n\n" for n in range(80))
    (tmp_path / "things").write_text("".join(things))
    (tmp_path / "terms").write_text("THING\tw11\n")

    sources = [tmp_path / "things", tmp_path / "labelled"]
    trainer.train_tagger(
        sources, folder / "run", tmp_path / "run", terms=tmp_path / "terms", epochs=6, **QUICK
    )
    assert trainer.export(tmp_path / "run", tmp_path / "export")["agreement"] == 1
    assert (tmp_path / "export/words.onnx").exists()
    found = maskmill.Tagger(tmp_path / "export").tag("w4 w11 w5 w6 w0x w1 w5 w2")
    assert [entity.type for entity in found] == ["THING", "PER", "LOC"]


def test_jax_trains_a_nested_one_in_bfloat16_which_tensorflow_runs(folder, tmp_path):
    files = "--model", folder / "start", "--train", folder / "train", "--dev", folder / "dev"
    settings = "--architecture", "cnn", "--nested", "--epochs", 12, "--learning-rate", 0.003
    hardware = "--backend", "jax", "--precision", "bfloat16", "--accumulate", 2
    printed = in_one_process(("ner-train", *files, *settings, *hardware, "--output", tmp_path, "--json")).out
    assert json.loads(printed)["f1"] > 0.9
    assert trainer.evaluate_tagger(folder / "dev", tmp_path)["f1"] > 0.9


def test_transformers_refuses_it_and_says_what_to_do(folder, peer_python):
    program = "import sys, transformers; transformers.pipeline('token-classification', sys.argv[1])"
    message = toy.run("-c", program, folder / "run/model", python=peer_python, status=1).err
    assert "it would ignore the cnn encoder" in message
    assert "trainer.Tagger" in message
