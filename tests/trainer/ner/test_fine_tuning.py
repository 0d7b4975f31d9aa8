"""Training a tagger."""

import itertools
import json
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import trainer
from maskmill.tokenizer.definitions import BERT_SPECIAL_TOKENS
from tests import toy
from tests.trainer import small_models


def test_with_a_small_dev_set_the_last_epoch_is_kept_with_its_crf_and_labels(run):
    scores = [e for e in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "f1" in e]
    best = scores[-1]
    assert len(scores) == 8 and best["f1"] == 1
    kept, then = (
        load_file(run / "model/model.safetensors"),
        load_file(run / f"checkpoints/step-{best['step']:09d}.safetensors"),
    )
    assert all((tensor == then[name]).all() for name, tensor in kept.items())
    assert (
        kept["crf.transitions"][0, 2] == 0 != kept["crf.transitions"][0, 1]
    )  # O to I-LOC is forbidden, not learned.
    assert [*json.loads((run / "model/config.json").read_text())["label2id"]] == [
        "O",
        "B-LOC",
        "I-LOC",
        "B-PER",
        "I-PER",
    ]


@pytest.mark.slow
def test_resuming_on_two_devices_with_accumulation_gives_the_same_weights(flags, run, tmp_path):
    shutil.copytree(run, tmp_path, dirs_exist_ok=True)
    for path in sorted((tmp_path / "checkpoints").iterdir())[-2:]:
        path.unlink()
    assert (
        "after step 65"
        in toy.run("-c", toy.TWO_DEVICES, *flags, "--output", tmp_path, "--dropout", 0, "--accumulate", 2).err
    )
    ours, theirs = (
        load_file(folder / "checkpoints/step-000000072.safetensors") for folder in (run, tmp_path)
    )
    assert max(np.abs(ours[name] - theirs[name]).max() for name in ours if "key.bias" not in name) < 1e-4


@pytest.mark.slow
def test_jax_resumes_to_the_same_loss_and_weights(flags, run, tmp_path):
    shutil.copytree(run, tmp_path, dirs_exist_ok=True)
    for path in sorted((tmp_path / "checkpoints").iterdir())[-8:]:
        path.unlink()
    toy.run("-m", "trainer", *flags, "--output", tmp_path, "--dropout", 0, "--backend", "jax")
    ours, theirs = (
        [entry["loss"] for entry in map(json.loads, (folder / "metrics.jsonl").open()) if "loss" in entry]
        for folder in (run, tmp_path)
    )
    assert ours != theirs and ours == pytest.approx(theirs, rel=2e-3, abs=1e-4)


@pytest.mark.slow
def test_a_plain_classifier_in_mixed_precision_runs_in_transformers_by_its_card(
    train_command, flags, peer_python, tmp_path
):
    result = train_command(*flags, "--output", tmp_path, "--no-crf", "--precision", "bfloat16")
    assert ["overall", "1.00"] in [line.split()[:2] for line in result.out.splitlines()]
    assert not any(
        name.startswith(("crf.", "features.")) for name in load_file(tmp_path / "model/model.safetensors")
    )

    sentence = "w5 w0x w1 w6ab w2 w2 w0 w7"
    *_, code = re.findall(r"```python\n(.*?)```", (tmp_path / "model/README.md").read_text(), re.DOTALL)
    program = f"MODEL, sentence = {str(tmp_path / 'model')!r}, {sentence!r}\n{code}"
    printed = toy.run(
        "-c",
        program + "for e in entities: print(e['entity_group'], e['start'], e['end'])",
        python=peer_python,
    )
    assert printed.out.splitlines() == [
        f"{e.type} {e.start} {e.end}" for e in trainer.Tagger(tmp_path).tag(sentence)
    ]


def test_the_card_of_a_crf_tagger_warns_against_transformers(run):
    assert "transformers can't run this maskmill tagger" in (run / "model/README.md").read_text()


@pytest.mark.slow
def test_a_run_of_the_first_release_resumes_with_its_own_settings(train_command, tmp_path):
    stored = shutil.copytree(Path(__file__).with_name("first_release"), tmp_path / "stored")
    before = json.loads((stored / "run.json").read_text())["settings"]
    files = "--train", stored / "train.conll", "--dev", stored / "train.conll", "--output", stored
    flags = "--model", toy.ROOT / "tests/format_1/model", "--batch-size", 2, "--max-length", 8
    messages = train_command("ner-train", *files, *flags).err
    assert "after step 4 of 150" in messages and "also in the training text" in messages
    after = json.loads((stored / "run.json").read_text())["settings"]
    assert before.pop("no_crf") is False
    expected = before | {"head": "crf", "units": "given", "token_dropout": 0, "pooling": "first"}
    assert {name: after[name] for name in expected} == expected


NAMES = [("U.N.", "ORG"), ("Maeve O'Donnell", "PER"), ("Stratford-upon-Avon", "LOC")]
SENTENCES = {
    "The U.N. sent Maeve O'Donnell to Stratford-upon-Avon.": [
        *[("The", "O"), ("U.N.", "B-ORG"), ("sent", "O"), ("Maeve", "B-PER"), ("O'Donnell", "I-PER")],
        *[("to", "O"), ("Stratford-upon-Avon", "B-LOC"), (".", "O")],
    ],
    "きのうミナトさんがソラマチへ行った。": [
        *[
            ("きのう", "O"),
            ("ミナト", "B-PER"),
            ("さん", "O"),
            ("が", "O"),
            ("ソラマチ", "B-LOC"),
            ("へ", "O"),
        ],
        *[("行っ", "O"), ("た", "O"), ("。", "O")],
    ],
}


def test_a_tagger_trained_on_words_finds_the_same_entities_in_raw_text(tmp_path):
    letters = sorted(set("".join(SENTENCES)) - {" "})
    pieces = [*BERT_SPECIAL_TOKENS, "Stratford", "Donnell", *letters, *(f"##{letter}" for letter in letters)]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces), encoding="utf-8")
    model = small_models.write(
        tmp_path / "new", "bert", tmp_path / "vocab.txt", num_hidden_layers=1, max_position_embeddings=48
    )
    text = "".join("".join(f"{word} {tag}\n" for word, tag in rows) + "\n" for rows in SENTENCES.values())
    (tmp_path / "train").write_text(text * 30, encoding="utf-8")
    settings = {"epochs": 6, "batch_size": 4, "learning_rate": 0.01, "token_dropout": 0, "dropout": 0}
    scores = trainer.train_tagger(
        tmp_path / "train", model, tmp_path / "run", dev=tmp_path / "train", **settings
    )
    english, japanese = trainer.Tagger(tmp_path / "run").tag_all(SENTENCES)
    assert [(e.text, e.type) for e in english] == NAMES and scores["f1"] == scores["seen"]["f1"] == 1
    assert [(e.text, e.type) for e in japanese] == [("ミナト", "PER"), ("ソラマチ", "LOC")]


@pytest.mark.slow
def test_context_lets_the_sentence_before_decide(train_command, micro, tmp_path):
    rng, rows = random.Random(0), []
    for _ in range(200):
        hint, kind = rng.choice([("w3", "PER"), ("w4", "LOC")])
        text = f"{hint} w{rng.randint(100, 199)}\n\nw0"
        rows.append(json.dumps({"text": text, "label": [[len(text) - 2, len(text), kind]]}))
    (tmp_path / "train").write_text("\n".join(rows))
    flags = "--epochs", 8, "--learning-rate", 0.01, "--dropout", 0, "--token-dropout", 0, "--context", 1
    files = "--model", micro, "--train", tmp_path / "train", "--output", tmp_path / "run"
    result = train_command("ner-train", *files, *flags, "--json")
    assert json.loads(result.out)["f1"] == 1 and "documents are held out" in result.err
    assert trainer.evaluate_tagger(tmp_path / "train", tmp_path / "run")["f1"] == 1
    found = trainer.Tagger(tmp_path / "run").tag_all(["w3 w150\n\nw0", "w4 w150\n\nw0"])
    assert [[entity.type for entity in entities] for entities in found] == [["PER"], ["LOC"]]
    assert json.loads((tmp_path / "run/model/config.json").read_text())["maskmill_format_version"] == 4


def test_mistakes_are_refused_before_training(train_command, flags, micro, tmp_path):
    def refusal(**changes):
        given = {"--model": micro, "--train": flags[flags.index("--train") + 1], "--output": tmp_path / "run"}
        given |= {f"--{name}": value for name, value in changes.items()}
        return train_command("ner-train", *itertools.chain(*given.items()), status=2).err

    (tmp_path / "dev").write_text("w0\tB-PER\n\nw5\tO\nw6\tB-ORG\n")
    assert f"{tmp_path / 'dev'}, line 4: the label B-ORG" in refusal(dev=tmp_path / "dev")
    assert "--tokenizer" in refusal(model="tiny")
    assert (
        "not an entity tagger"
        in train_command("ner-eval", "--model", micro, "--data", tmp_path / "dev", status=2).err
    )
    (tmp_path / "many").write_text("".join(f"w0 B-T{number}\n\n" for number in range(1000)))
    message = refusal(train=tmp_path / "many")
    assert "1,000 entity types" in message and "limit is 200" in message and "--no-crf" in message
    assert not (tmp_path / "run").exists()
