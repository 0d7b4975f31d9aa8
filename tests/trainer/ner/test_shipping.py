"""A model folder and an export hold nothing of the training text."""

import json
import random
import shutil
from hashlib import blake2b

import numpy as np
import pytest
from safetensors.numpy import load_file

import maskmill
import pipeline
import trainer
from tests import toy
from tests.test_stored_files import FORMAT_2, FORMAT_3
from tests.trainer import runs
from trainer.ner.data.seen_text import SeenText

SYLLABLES = ["zor", "vex", "quim", "plo", "dra", "kul", "wyn", "jib"]
PHRASES = ["was seen today", "has a fever", "went home", "needs rest", "takes water"]


def patient_notes(count):
    """Each name is in one note. The surname ends what looks like a sentence, inside the entity."""
    rng = random.Random(0)
    names = list(dict.fromkeys("".join(rng.sample(SYLLABLES, 3)).title() for _ in range(3 * count)))[:count]
    rows = [
        {
            "text": f"The patient {name}. Junior {' and '.join(rng.sample(PHRASES, 3))}.",
            "label": [[12, len(name) + 20, "PER"]],
        }
        for name in names
    ]
    return names, rows


@pytest.mark.slow
def test_nothing_that_ships_has_a_rare_name_its_hash_or_a_path(tmp_path, inline, train_command):
    clinic = tmp_path / "stmungos"
    clinic.mkdir()
    names, rows = patient_notes(120)
    notes = clinic / "notes.jsonl"
    notes.write_text("\n".join(map(json.dumps, rows)))
    pipeline.learn_vocabulary(notes, clinic / "vocab", size=2000)
    toy.build_directly(notes, clinic / "data", clinic / "vocab")
    trainer.pretrain(clinic / "data", "tiny", clinic / "bert", steps=2, batch_size=4)
    trainer.train_tagger(notes, clinic / "bert", clinic / "ner", epochs=1)
    trainer.export(clinic / "ner", clinic / "export")

    secrets = [b"stmungos", b"notes.jsonl", *(name.lower().encode() for name in names)]
    for text in [*names, *(f"{name}.Junior" for name in names), *(f"Thepatient{name}" for name in names)]:
        digest = blake2b(text.encode(), digest_size=6).digest()
        secrets += [digest, digest[::-1], digest.hex().encode()]
    for folder in ("vocab", "bert/model", "ner/model", "export"):
        for path in (clinic / folder).iterdir():
            content = path.read_bytes()
            content += content.lower()
            assert [secret for secret in secrets if secret in content] == [], path
    assert any(secret in (clinic / "ner/seen_text.npz").read_bytes() for secret in secrets)

    card = (clinic / "ner/model/README.md").read_text()
    train_command(*runs.command_in_card(card, TRAIN_1=notes, MODEL=clinic / "bert", RUN=clinic / "again"))
    assert runs.difference(clinic / "ner", clinic / "again") == 0


@pytest.mark.slow
def test_the_embeddings_of_rare_tokens_stay_as_they_were(micro, tmp_path):
    texts = [f"w1 w2 w{10 + number} w{100 + number // 2} w{180 + number // 10}" for number in range(80)]
    (tmp_path / "train").write_text(
        "\n".join(json.dumps({"text": text, "label": [[0, 2, "A"]]}) for text in texts * 3)
    )
    trainer.train_tagger(tmp_path / "train", micro, tmp_path / "run", epochs=1)
    name = "bert.embeddings.word_embeddings.weight"
    before, after = (
        load_file(folder / "model.safetensors")[name] for folder in (micro, tmp_path / "run/model")
    )
    changed = {toy.PIECES[row] for row in np.flatnonzero((before != after).any(1))}
    assert changed - set(toy.PIECES[:5]) == {"w1", "w2", *(f"w{number}" for number in range(180, 188))}


def test_the_record_is_found_from_the_run_and_its_absence_is_reported(run, flags, tmp_path, caplog):
    train = flags[flags.index("--train") + 1]
    assert SeenText.load(str(run / "model")).has_mention("w0x w1")
    shipped = shutil.copytree(run / "model", tmp_path / "shipped")
    assert trainer.evaluate_tagger(train, shipped, against=run)["seen"] is None
    assert f"Whether {shipped} was trained on sentences of {train} can't be checked" in caplog.text
    assert f"also in the training text of {run}" in caplog.text
    assert trainer.evaluate_tagger(train, shipped, train=run)["unseen"]["support"] == 0


@pytest.mark.slow
def test_exporting_a_released_model_leaves_out_its_digest_and_its_words(
    changed_copy, tmp_path, train_command
):
    model = changed_copy(FORMAT_3 / "tagger", "config.json", maskmill_non_final_words=["Quimvex."])
    messages = train_command("export", "--model", model, "--output", tmp_path / "export").err
    assert "leaves out training_digest.json" in messages
    assert "leaves out 1 words" in messages
    assert "holds the term list" in messages
    assert not (tmp_path / "export/training_digest.json").exists()
    assert "Quimvex" not in (tmp_path / "export/export.json").read_text()
    assert maskmill.Tagger(tmp_path / "export").tag("w5 w0x w1")


def test_a_released_models_digest_still_tells_what_it_saw():
    assert SeenText.load(str(FORMAT_2 / "tagger")).has_mention("w0x w1")
    assert not SeenText.load(str(FORMAT_2 / "tagger")).has_mention("w5")


@pytest.mark.slow
def test_a_tagger_that_transformers_would_run_wrongly_fails_there_with_the_cure(run, peer_python):
    program = """
import sys, transformers
by_class = transformers.BertForTokenClassification.from_pretrained
for load in by_class, lambda path: transformers.pipeline("ner", path):
    try:
        load(sys.argv[1])
    except ValueError as error:
        print("trainer.Tagger" in str(error))
"""
    assert toy.run("-c", program, run / "model", python=peer_python).out.split() == ["True"] * 2
