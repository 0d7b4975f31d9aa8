"""Tagging raw text, from Python and with `ner-tag`."""

import json
import subprocess

import numpy as np
import pytest

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import tags_of
from pipeline import InputError
from tests import toy
from trainer import Tagger
from trainer.models.folder import read_model
from trainer.ner.model.architectures import load_tagger


def test_windows_join_to_the_legal_tags_and_the_marginals_of_the_keras_crf(run):
    model, rng = load_tagger(read_model(str(run))), np.random.default_rng(0)
    model.classifier.weight.assign(rng.normal(size=(5, 16)))
    model.classifier.bias.assign([0, 0, 2, 0, 2])
    predictor, labels = model.predictor(), model.settings.labels
    text = predictor.tokenize([[Passage(toy.documents(1, lengths=(200, 200))[0])]])
    emissions = predictor.word_scores(text)
    decoded = predictor.decode(text)
    numbers = np.array(list(map(labels.index, tags_of(decoded.spans.to_spans(predictor.types), 200))))
    tags = [labels[number] for number in numbers]
    assert all(
        tag[0] != "I" or before[2:] == tag[2:] for before, tag in zip(["O", *tags], tags, strict=False)
    )
    assert sum(tag[0] == "I" for tag in tags) > 30
    assert numbers.tolist() == np.array(model.crf.viterbi(emissions[None])[0][0]).tolist()
    marginals = np.array(model.crf.marginals(emissions[None])[0])
    np.testing.assert_allclose(decoded.marginals, marginals, atol=1e-4)


def test_offsets_are_exact_in_any_script(run):
    texts = ["👩‍👩‍👧 w5 w0x  w1,雪w2雪 é́ w0", "", " \t", "\u200ew2"]
    tagger = Tagger(run / "model")
    found = list(tagger.tag_all(iter(texts)))
    assert {("PER", "w0x  w1"), ("LOC", "w2"), ("PER", "w0")} <= {(e.type, e.text) for e in found[0]}
    assert found[1] == found[2] == [] and [(e.start, e.end) for e in tagger.tag(texts[3])] == [(1, 3)]
    assert all(
        text[e.start : e.end] == e.text and 0 < e.score <= 1
        for text, es in zip(texts, found, strict=True)
        for e in es
    )


@pytest.mark.slow
def test_ner_tag_answers_each_line_as_it_arrives(run):
    process = toy.start("-m", "trainer", "ner-tag", "--model", run, stdin=subprocess.PIPE)
    for text, entities in (("w5 w2 w6", [("LOC", "w2", 3, 5)]), ("", [])):
        print(text, file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline())
        assert answer["text"] == text and [tuple(e.values())[:4] for e in answer["entities"]] == entities
    toy.finish(process)


def test_ner_tag_reads_files_and_names_bad_lines(train_command, run, tmp_path):
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfw2\r\nw5\r\ncaf\xe9")
    result = train_command("ner-tag", "--model", run, tmp_path / "text", status=2)
    assert [json.loads(line)["text"] for line in result.out.splitlines()] == [
        "w2",
        "w5",
    ] and "line 3" in result.err


def test_ner_tag_reads_a_field_of_json_lines_and_keeps_the_id(train_command, run, tmp_path):
    rows = [{"key": 7, "doc": {"body": "w5\nw2 \ud83d"}}, {"key": "b", "doc": {"body": None}}, {"key": 9}]
    (tmp_path / "rows").write_text("\n\n".join(map(json.dumps, rows)))
    command = "ner-tag", "--model", run, tmp_path / "rows"
    result = train_command(*command, "--text-field", "doc.body", "--id-field", "key", status=2)
    first, second = map(json.loads, result.out.splitlines())
    assert (first["id"], first["text"], first["entities"][0]["start"]) == (7, "w5\nw2 \ud83d", 3)
    assert second == {"id": "b", "text": "", "entities": []} and "line 5: the row has no field" in result.err
    assert train_command(*command).err.count("--text-field") == 1
    assert "--text-field" in train_command(*command, "--id-field", "key", status=2).err


@pytest.mark.parametrize(
    "change", [{"maskmill_units": "bytes"}, {"maskmill_context": -1}, {"id2label": {"1": "O"}}]
)
def test_a_damaged_head_is_refused(run, changed_copy, change):
    with pytest.raises(InputError, match=f"config.json.*{next(iter(change))}"):
        Tagger(changed_copy(run / "model", "config.json", **change))


@pytest.mark.slow
def test_a_public_tagger():
    entities = Tagger("dslim/bert-base-NER").tag("🙂 Angela Merkel flew from Zürich to New York.")
    assert [(e.type, e.text) for e in entities] == [
        ("PER", "Angela Merkel"),
        ("LOC", "Zürich"),
        ("LOC", "New York"),
    ]


def test_a_public_taggers_labels_are_read_as_a_files_tags_are(run, changed_copy):
    labels = dict(enumerate(["0", "B_LOC", "I_LOC", "B_PER", "I_PER"]))
    found = Tagger(changed_copy(run / "model", "config.json", id2label=labels)).tag("w5 w0x w1 w6")
    assert [(entity.type, entity.text) for entity in found] == [("PER", "w0x w1")]


def test_what_is_no_text_is_named(run):
    tagger = Tagger(run)
    with pytest.raises(TypeError, match="is None"):
        tagger.tag(None)
    with pytest.raises(TypeError, match=r"index 1.*nan"):
        list(tagger.tag_all(["w2", float("nan")]))


def test_ner_tag_escapes_controls_filters_by_score_and_warns_of_pubtator(train_command, run, tmp_path):
    (tmp_path / "text").write_text("17|t|w2 \x9b \u2028\n", encoding="utf-8")
    result = train_command("ner-tag", "--model", run, tmp_path / "text", "--min-score", 1)
    assert result.out.isascii() and "PubTator" in result.err
    assert all(entity["score"] == 1 for entity in json.loads(result.out)["entities"])
