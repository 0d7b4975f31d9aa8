"""Training from several files, partial labels, terms, labelled corpora, an old tagger and nested spans."""

import json
import math
import random
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import maskmill
import pipeline
import trainer
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.tagging.export import Export
from maskmill.tokenizer.files import load_tokenizer
from tests import toy
from tests.test_stored_files import EXPORT_1
from tests.trainer import runs
from tests.trainer.ner.tagged_files import write_tagged
from trainer.models.folder import new_or_stored_model
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.training.epochs import default_epochs
from trainer.ner.training.options import NerOptions
from trainer.ner.training.plan import plan_training
from trainer.ner.training.validation import DevSet, TuningValidation
from trainer.training.options import TrainingOptions

QUICK = {"learning_rate": 0.01, "batch_size": 16, "dropout": 0, "token_dropout": 0}
USUAL_F1 = 0.615  # Of BERT-tiny on the first tenth of BC5CDR, over seeds.
LENGTHS = [*range(4, 12)] * 16


def keeping(path, seed, keep):
    """Writes a file in which only the spans that `keep(type)` chooses are marked."""
    lines = []
    for line in write_tagged(path, LENGTHS, seed).read_text().splitlines():
        word, _, tag = line.partition("\t")
        if tag.startswith("B-"):
            is_kept = keep(tag[2:])
        lines.append(f"{word}\tO" if "-" in tag and not is_kept else line)
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    return write_tagged(tmp_path_factory.mktemp("dev") / "dev", [8] * 30, 9)


def test_one_file_for_each_type_partial_labels_and_a_term_list(train_command, micro, dev, tmp_path):
    rng = random.Random(0)
    people = keeping(tmp_path / "people", 1, lambda type: type == "PER")
    some_places = keeping(tmp_path / "places", 2, lambda type: type == "LOC" and rng.random() < 0.4)
    (tmp_path / "terms").write_text("type,term\nLOC,w2\nPER,w2\nPER,w0x w1\nLOC,w5\nLoc,w2 w2\n")
    sources = "--train", people, "--partial", some_places, "--weights", 1, 1, "--terms", tmp_path / "terms"
    settings = (
        "--epochs",
        8,
        "--learning-rate",
        0.01,
        "--batch-size",
        16,
        "--dropout",
        0,
        "--token-dropout",
        0,
    )
    result = train_command(
        "ner-train",
        *sources,
        *settings,
        "--dev",
        dev,
        "--model",
        micro,
        "--output",
        tmp_path / "run",
        "--json",
    )
    assert json.loads(result.out)["f1"] > 0.85
    assert "labels for PER. It gives 50%" in result.err and "partial labels for LOC" in result.err
    assert "5 concepts of LOC, PER" in result.err

    (tmp_path / "terms").unlink()  # The list travels with the model and its export.
    trainer.export(tmp_path / "run", tmp_path / "export")
    texts = toy.documents(20, lengths=(5, 60))
    in_keras = [
        entity.to_dict() for found in trainer.Tagger(tmp_path / "run").tag_all(texts) for entity in found
    ]
    in_onnx = [
        entity.to_dict() for found in maskmill.Tagger(tmp_path / "export").tag_all(texts) for entity in found
    ]
    assert in_keras and in_onnx == [pytest.approx(entity, abs=1e-3) for entity in in_keras]


def test_continuing_adds_a_type_and_keeps_the_old_ones(run, dev, tmp_path):
    new_type = tmp_path / "new"
    new_type.write_text(keeping(new_type, 3, lambda _: False).read_text().replace("w7\tO", "w7\tB-DRUG"))
    scores = trainer.train_tagger(
        new_type, run, tmp_path / "run", epochs=6, **QUICK | {"learning_rate": 0.003}
    )
    assert list(scores["types"]) == ["DRUG"] and scores["f1"] > 0.9
    on_old_types = trainer.evaluate_tagger(dev, tmp_path / "run", types=["PER", "LOC"])
    assert on_old_types["f1"] == 1 and on_old_types["unseen"]["support"] == 0


@pytest.mark.parametrize("had_rule", [True, False])
def test_a_dev_set_with_no_abbreviations_leaves_that_rule_as_it_was(dev, had_rule):
    dev_set = DevSet([AnnotatedSource.of(read_annotations(str(dev), AnnotationOptions()))])
    validation = TuningValidation(dev_set, chooses_epoch=True, tries_abbreviations=True)
    predictor = Export.load(str(EXPORT_1 / "float32"), 1).predictor()
    predictor = replace(predictor, settings=replace(predictor.settings, abbreviations=had_rule))
    assert validation.score(predictor, is_last=True)["abbreviations"] is had_rule


@pytest.mark.slow
def test_one_tiny_step_keeps_a_taggers_f1_unless_the_head_is_fresh(run, dev, tmp_path):
    step = {"dev": dev, "epochs": 1, "learning_rate": 1e-7}
    assert trainer.train_tagger(dev, run, tmp_path / "kept", **step)["f1"] == 1
    assert trainer.train_tagger(dev, run, tmp_path / "fresh", fresh_head=True, **step)["f1"] < 0.9


@pytest.mark.slow
def test_a_large_file_with_fewer_types_gets_a_quarter_of_its_share(train_command, micro, dev, tmp_path):
    both = write_tagged(tmp_path / "both", LENGTHS[: len(LENGTHS) // 4], 0)
    small = tmp_path / "small"
    small.write_text("w0\tB-PER\n\n" * (len(LENGTHS) // 16))
    people = keeping(tmp_path / "people", 1, lambda type: type == "PER")
    flags = "--model", micro, "--dev", dev, "--epochs", 1, "--output", tmp_path / "run"
    messages = train_command("ner-train", "--train", both, people, small, *flags).err
    assert re.findall(r"It gives (\d+)%", messages) == ["50", "25", "25"]
    sentences = len(LENGTHS) // 4 + len(LENGTHS) + len(LENGTHS) // 16
    assert runs.last_scores(tmp_path / "run")["step"] == math.ceil(sentences / 32)


def test_only_pre_trained_embeddings_of_a_small_modern_encoder_learn_slowly(vocab):
    new = new_or_stored_model("modern-tiny", load_tokenizer(str(vocab)))
    pre_trained = replace(new, tensors={"any": np.zeros(1)})
    plans = [plan_training(start, NerOptions(), TrainingOptions(), None)[0] for start in (new, pre_trained)]
    assert [plan.embedding_rate_factor for plan in plans] == [1, 0.1]


def test_a_small_labelled_corpus_takes_no_steps_away_from_a_large_file():
    assert default_epochs(256, 470, steps_in_files=440) * 470 >= default_epochs(256, 440, 440) * 440


@pytest.fixture(scope="module")
def labelled(run, vocab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    sentences = write_tagged(folder / "words", LENGTHS * 5, 4).read_text().split("\n\n")
    texts = [" ".join(line.split()[0] for line in sentence.strip().splitlines()) for sentence in sentences]
    trainer.export(run, folder / "teacher")
    with toy.inline():
        pipeline.label_corpus(
            toy.write_jsonl(folder / "text", texts), folder / "out", vocab, model=folder / "teacher"
        )
    return folder / "out"


@pytest.mark.slow
@pytest.mark.usefixtures("no_autotuning")
def test_a_student_learns_from_its_teacher_alone_and_resumes_exactly(labelled, micro, dev, tmp_path):
    settings = QUICK | {"epochs": 3, "token_dropout": 0.02, "keep_checkpoints": 99, "checkpoint_every": 25}
    scores = trainer.train_tagger(labelled, micro, tmp_path / "run", **settings)
    assert scores["agreement"] > 0.95 and "f1" not in scores and scores["labels"] == "model-labelled"
    assert trainer.evaluate_tagger(dev, tmp_path / "run")["f1"] > 0.95
    assert "model-labelled" in (tmp_path / "run/model/README.md").read_text()

    killed = shutil.copytree(tmp_path / "run", tmp_path / "killed")
    for checkpoint in runs.checkpoints(killed)[2:]:
        checkpoint.unlink()
    trainer.train_tagger(labelled, micro, killed, **settings)
    assert runs.difference(tmp_path / "run", killed) == 0


@pytest.mark.slow
def test_a_term_list_alone_teaches_a_tagger(labelled, micro, vocab, dev, inline, tmp_path):
    (tmp_path / "terms").write_text("PER\tw0\nPER\tw0x w1\nLOC\tw2\n")
    pipeline.label_corpus(labelled.with_name("text"), tmp_path / "matches", vocab, terms=tmp_path / "terms")
    assert (
        trainer.train_tagger(tmp_path / "matches", micro, tmp_path / "run", dev=dev, epochs=4, **QUICK)["f1"]
        > 0.9
    )


def test_nested_spans_are_learnt_exported_and_scored(train_command, micro, tmp_path, caplog):
    rng = random.Random(0)
    rows = []
    for _ in range(150):
        before, after = ([f"w{rng.randint(5, 9)}" for _ in range(rng.randint(0, 4))] for _ in range(2))
        at = len(before)
        spans = [[at, at + 2, "ORG"], [at + 2, at + 2, "LOC"], [at + 2, at + 2, "TOWN"]]
        rows.append(json.dumps({"tokenized_text": [*before, "w0", "w1", "w2", *after], "ner": spans}))
    data = tmp_path / "data"
    data.write_text("\n".join(rows))
    assert "--nested" in train_command("ner-check", data).err
    assert (
        trainer.train_tagger(data, micro, tmp_path / "run", nested=True, epochs=10, **QUICK)["dropped"] == {}
    )

    trainer.export(tmp_path / "run", tmp_path / "export")
    found = maskmill.Tagger(tmp_path / "export").tag("w5 w0 w1 w2 w6")
    assert [(entity.type, entity.text) for entity in found] == [
        ("ORG", "w0 w1 w2"),
        ("LOC", "w2"),
        ("TOWN", "w2"),
    ]
    scores = trainer.evaluate_tagger(data, tmp_path / "export", html=tmp_path / "page")
    assert (scores["f1"], scores["inner"]["support"], scores["outer"]["support"]) == (1, 300, 150)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nested": True}, "--nested can't learn from"),
        ({"weights": [1, 2]}, "2 --weights for 1 sources"),
        ({"model": toy.TINY}, "another tokenizer"),
        ({"no_crf": True, "terms": "terms"}, "can't take --terms"),
    ],
)
def test_what_cannot_work_is_refused_by_name(labelled, micro, tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "terms").write_text("PER\tw0\n")
    with pytest.raises(maskmill.InputError, match=message):
        trainer.train_tagger(labelled, output="run", **{"model": micro} | changes)


@pytest.mark.slow
def test_bert_tiny_keeps_its_f1_on_real_data(real_data, tmp_path):
    sentences = (real_data / "ner/bc5cdr/train.tsv").read_text().split("\n\n")
    (tmp_path / "tenth").write_text("\n\n".join(sentences[:456]))
    dev = (real_data / "ner/bc5cdr/devel.tsv").read_text().split("\n\n")
    (tmp_path / "dev").write_text("\n\n".join(dev[:1200]))
    scores = trainer.train_tagger(tmp_path / "tenth", toy.TINY, tmp_path / "run", dev=tmp_path / "dev")
    assert scores["f1"] > USUAL_F1 - 0.02 and scores["calibration_error"] < 0.05
