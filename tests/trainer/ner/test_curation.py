"""`ner-review` and `ner-suggest`."""

import json
import re
import shlex
import xml.etree.ElementTree as ElementTree

import pytest

import trainer
from maskmill import InputError
from tests import toy
from tests.maskmill.annotations.files import read_path, write
from tests.trainer.ner.tagged_files import write_tagged
from trainer.ner.curation.selection import Candidate, choose_from_stream


@pytest.fixture
def noisy(tmp_path):
    """A file with a dropped, a retyped and a shifted span."""
    mistakes = ["w5 O|w2 O|w6 O", "w5 O|w0 B-LOC|w7 O", "w8 O|w0x B-PER|w1 O"]
    planted = "".join(sentence.replace("|", "\n").replace(" ", "\t") + "\n\n" for sentence in mistakes)
    path = write_tagged(tmp_path / "noisy", [*range(6, 12)] * 20, 7)
    path.write_text(planted + path.read_text())
    return path


def test_a_tagger_that_never_saw_the_file_finds_its_mistakes(train_command, run, noisy, tmp_path):
    result = train_command(
        "ner-review", "--data", noisy, "--model", run, "--output", tmp_path / "out.json", "--json"
    )
    review = json.loads(result.out)
    by_place = {suspect["place"]: suspect for suspect in review["suspects"][:3]}
    assert by_place.keys() == {"line 1", "line 5", "line 9"}
    assert by_place["line 9"]["suggested"] == [{"type": "PER", "start": 3, "end": 9, "text": "w0x w1"}]
    tasks = json.loads((tmp_path / "out.json").read_text())
    assert [task["data"]["text"] for task in tasks] == [suspect["text"] for suspect in review["suspects"]]
    labels = ElementTree.fromstring(review["label_config"]).iter("Label")
    assert [label.get("value") for label in labels] == ["LOC", "PER"]


def test_an_encoder_is_cross_validated(micro, noisy, tmp_path):
    settings = {
        "folds": 2,
        "epochs": 12,
        "learning_rate": 0.01,
        "batch_size": 16,
        "dropout": 0,
        "token_dropout": 0,
    }
    suspects = trainer.review_labels(noisy, micro, tmp_path / "out.jsonl", count=4, **settings)["suspects"]
    assert {"line 1", "line 5", "line 9"} <= {suspect["place"] for suspect in suspects}


@pytest.mark.parametrize(("name", "message"), [("out.csv", "must end in"), ("data.jsonl", "would overwrite")])
def test_a_bad_output_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        trainer.review_labels(tmp_path / "data.jsonl", "any", tmp_path / name)


@pytest.mark.parametrize("flags", [{"weights": [1]}, {"checkpoint_every": 5}, {"keep_checkpoints": 5}])
def test_a_flag_that_would_be_ignored_is_refused(tmp_path, flags):
    with pytest.raises(InputError, match=r"Leave (it )?out"):
        trainer.review_labels(tmp_path / "data.jsonl", "any", tmp_path / "out.json", **flags)


def test_suggestions_have_the_users_ids_and_leave_out_what_is_labelled(run, tmp_path):
    texts = [*toy.documents(20, lengths=(8, 12)), "w3 w4. " * 900]
    (tmp_path / "in").write_text(
        "\n".join(json.dumps({"key": f"d{n}", "text": text}) for n, text in enumerate(texts))
    )
    (tmp_path / "done").write_text(json.dumps({"text": texts[0], "label": [[0, len(texts[0]), "PER"]]}))
    flags = {"id_field": "key", "exclude_labelled": tmp_path / "done", "count": 99}
    result = trainer.suggest_texts(tmp_path / "in", run, tmp_path / "next.jsonl", **flags)
    rows = [json.loads(line) for line in (tmp_path / "next.jsonl").read_text().splitlines()]
    assert result["chosen"] == len(rows) and {row["id"] for row in rows} == {f"d{n}" for n in range(1, 21)}
    assert all(texts[int(row["id"][1:])].startswith(row["text"], row["start"]) for row in rows)
    assert max(len(row["text"]) for row in rows) <= 3000


def test_a_labelled_text_is_left_out_however_short(run, tmp_path):
    (tmp_path / "done").write_text(json.dumps({"text": "w0 w5", "label": [[0, 2, "PER"]]}))
    texts = toy.write_jsonl(tmp_path / "in", ["w0 w5", "w2 w5"])
    trainer.suggest_texts(texts, run, tmp_path / "next.jsonl", exclude_labelled=tmp_path / "done")
    assert json.loads((tmp_path / "next.jsonl").read_text())["text"] == "w2 w5"


def test_the_choice_is_varied_however_many_near_copies_stream_by():
    near_copies = (Candidate(f"a{n}", 0, f"velmex {n}", [], 5, {"velmex": 0.9}) for n in range(1200))
    other = Candidate("b", 0, "orbicin", [], 5, {"orbicin": 0.5})
    assert [each.id[0] for each in choose_from_stream([other, *near_copies], 2)] == ["a", "b"]


@pytest.mark.parametrize("name", ["next.json", "next.jsonl"])
def test_untouched_suggestions_are_no_test_set_until_they_are_reviewed(train_command, run, tmp_path, name):
    texts = toy.write_jsonl(tmp_path / "in", ["w5 w0 w6 w2", "w2 w5"])
    trainer.suggest_texts(texts, run, tmp_path / name, rename=["LOC=PLACE", "PER="])
    data = read_path(tmp_path / name)
    assert (data.types, data.covers) == ({"PLACE": 2}, {"PLACE"})
    scoring = "ner-eval", "--model", run, "--data", tmp_path / name, "--rename", "PLACE=LOC", "--json"
    cure = re.search("`(--reviewed.*)`", train_command(*scoring, status=2).err)[1]
    assert json.loads(train_command(*scoring, *shlex.split(cure)).out)["support"] == 2


def test_what_ner_tag_and_ner_eval_write_reads_as_model_labelled(train_command, run, tmp_path):
    tagged = train_command("ner-tag", "--model", run, write(tmp_path / "text", "w5 w6\n")).out
    assert [each.labelled_by for each in read_path(write(tmp_path / "tagged", tagged)).passages] == [run.name]

    offsets = write(tmp_path / "offsets", [{"text": "w5 w2", "label": [[3, 5, "LOC"]]}])
    trainer.evaluate_tagger(offsets, run, predictions=tmp_path / "rows")
    assert read_path(tmp_path / "rows").model_labelled
    assert not read_path(tmp_path / "rows", spans_field="gold").model_labelled

    trainer.evaluate_tagger(write_tagged(tmp_path / "words", [9], 0), run, predictions=tmp_path / "columns")
    assert read_path(tmp_path / "columns", tag_column=3).model_labelled
    assert not read_path(tmp_path / "columns", tag_column=2).model_labelled


def test_a_review_names_the_flag_that_joins_the_taggers_types_to_the_files(run, noisy, tmp_path):
    noisy.write_text(noisy.read_text().replace("PER", "Person"))
    with pytest.raises(InputError, match="--rename PER=Person"):
        trainer.review_labels(noisy, run, tmp_path / "out.jsonl")
    review = trainer.review_labels(noisy, run, tmp_path / "out.jsonl", rename="PER=Person", count=3)
    assert {suspect["place"] for suspect in review["suspects"]} == {"line 1", "line 5", "line 9"}
    corrections = read_path(tmp_path / "out.jsonl", reviewed=tmp_path / "out.jsonl")
    assert corrections.types == {"LOC": 1, "Person": 2}
    assert all(passage.is_correction for passage in corrections.passages)


def test_a_second_review_offers_no_sentence_that_the_first_settled(run, noisy, tmp_path):
    first = trainer.review_labels(noisy, run, tmp_path / "first.jsonl", count=2)["suspects"]
    data = [noisy, tmp_path / "first.jsonl"]
    with pytest.raises(InputError, match="no corrections"):
        trainer.review_labels(data, run, tmp_path / "second.jsonl")
    second = trainer.review_labels(data, run, tmp_path / "second.jsonl", count=1, reviewed=data[1])[
        "suspects"
    ]
    assert sorted(suspect["place"] for suspect in first + second) == ["line 1", "line 5", "line 9"]


def test_tasks_that_a_person_has_edited_are_never_replaced(run, tmp_path):
    texts = toy.write_jsonl(tmp_path / "in", ["w2 w5"])
    output = tmp_path / "next.jsonl"
    for _ in range(2):
        trainer.suggest_texts(texts, run, output)
    output.write_text(output.read_text().replace("LOC", "PER"))
    with pytest.raises(InputError, match="would overwrite"):
        trainer.suggest_texts(texts, run, output)
