"""Who labelled a row, and what it covers, after a trip through each labelling tool."""

import json
import zipfile
from xml.etree import ElementTree

import pytest

from maskmill import InputError
from maskmill.annotations.tags import Span
from maskmill.annotations.task_files import LabellingTask, label_config, write_tasks
from tests.maskmill.annotations.files import found, json_lines, read_path, write

TEXTS = ["Ilse in Velm", "Anna in Oslo"]
PERSON = Span("PER", 0, 4)
PLACE = Span("LOC", 8, 12)


@pytest.fixture
def tasks(tmp_path):
    """Writes a task for each text, with PERSON as its suggestion. Returns the rows."""

    def run(name, is_review=False):
        about = {"covers": ["LOC", "ORG", "PER"]} | ({"corrects": "labels"} if is_review else {})
        given = [PLACE] if is_review else None
        write_tasks(str(tmp_path / name), [LabellingTask(t, [PERSON], about, given) for t in TEXTS], "tiny")
        content = (tmp_path / name).read_text()
        return json.loads(content) if name.endswith(".json") else list(map(json.loads, content.splitlines()))

    return run


def authors(data):
    return [passage.labelled_by for passage in data.passages]


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
@pytest.mark.parametrize("is_review", [False, True])
def test_untouched_tasks_are_a_models_until_they_are_reviewed(tasks, tmp_path, name, is_review):
    tasks(name, is_review)
    data = read_path(tmp_path / name)
    assert found(data) == [("PER", "Ilse"), ("PER", "Anna")]
    assert [(each.labelled_by, each.is_correction) for each in data.passages] == [("tiny", False)] * 2
    assert data.covers == {"LOC", "ORG", "PER"}
    reviewed = read_path(tmp_path / name, reviewed=f"{tmp_path}/./{name}")
    assert [(each.labelled_by, each.is_correction) for each in reviewed.passages] == [(None, is_review)] * 2


def test_a_row_that_was_changed_in_doccano_is_a_persons(tasks, read):
    kept, changed = tasks("tasks.jsonl")
    assert authors(read([kept, changed | {"label": []}])) == ["tiny", None]


def test_only_the_checked_rows_of_a_review_are_corrections(tasks, read, caplog):
    kept, changed = tasks("tasks.jsonl", is_review=True)
    assert kept["given"] == [[8, 12, "LOC", "Velm"]]
    data = read([kept, changed | {"label": [[0, 4, "ORG"]]}])
    assert [(each.text, each.is_correction) for each in data.passages] == [(TEXTS[1], True)]
    assert "--reviewed" in caplog.text


def test_a_correction_that_removes_every_span_is_not_unlabelled(tasks, read):
    row = tasks("tasks.jsonl", is_review=True)[0] | {"label": []}
    assert read([row], skip_unlabelled=True).passages[0].is_correction


def test_prodigy_records_acceptance(tasks, read):
    spans = [{"start": 8, "end": 12, "label": "LOC"}]
    first, second = (row | {"spans": spans, "_input_hash": 1} for row in tasks("tasks.jsonl"))
    data = read([first | {"answer": "accept"}, second | {"answer": "ignore"}])
    assert (authors(data), found(data)) == ([None], [("LOC", "Velm")])


def exported(form, tasks):
    """Label Studio's export of tasks. JSON-MIN has a row for each annotation, the newest first."""
    if form == "JSON":
        return json.dumps([task | {"predictions": [7]} for task in tasks])
    rows = []
    for number, task in enumerate(tasks):
        for each in reversed(task["annotations"]):
            row = {"id": number, "annotator": 1, "annotation_id": each["id"], "created_at": f"{each['id']}"}
            regions = {"label": [result["value"] for result in each["result"]]} if each["result"] else {}
            rows.append(task["data"] | row | regions | {"lead_time": each.get("lead_time")})
    return json.dumps(rows)


@pytest.mark.parametrize("form", ["JSON", "JSON-MIN"])
def test_label_studio_tells_a_submitted_prediction_from_one_copied_in_bulk(tasks, read, form):
    rows = tasks("tasks.json")
    for task, lead_time in zip(rows, [None, 2.5], strict=True):
        result = task["predictions"][-1]["result"]
        task["annotations"] = [{"id": 1, "result": result, "parent_prediction": 7, "lead_time": lead_time}]
    assert authors(read(exported(form, rows))) == ["tiny", None]


@pytest.mark.parametrize("form", ["JSON", "JSON-MIN"])
def test_both_exports_use_the_earliest_annotation_that_has_spans(tasks, read, form):
    task, _ = tasks("tasks.json", is_review=True)
    given, suggested = (prediction["result"] for prediction in task["predictions"])
    results = enumerate([None, [], given, suggested], 1)
    task["annotations"] = [{"id": id, "result": result, "lead_time": 1} for id, result in results]
    data = read(exported(form, [task]))
    assert (found(data), data.dropped) == ([("LOC", "Velm")], {"second opinion": 1})


def test_doccanos_zip_has_each_text_once_from_the_member_who_labelled_it(tasks, tmp_path):
    rows = tasks("tasks.jsonl")
    unopened = [row | {"label": []} for row in rows]
    with zipfile.ZipFile(tmp_path / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("admin.jsonl", json_lines(rows))
        archive.writestr("absent.jsonl", "")
        archive.writestr("__MACOSX/._admin.jsonl", b"\0\5\0\0")
        archive.writestr("bo.jsonl", json_lines([unopened[0], rows[1] | {"label": [[8, 12, "LOC"]]}]))
        archive.writestr("cy.jsonl", json_lines(unopened))
    data = read_path(tmp_path / "download.zip")
    assert found(data) == [("PER", "Ilse"), ("LOC", "Oslo")]
    assert authors(data) == ["tiny", None]
    with pytest.raises(InputError, match="Download it again"):
        read_path(write(tmp_path / "cut.zip", (tmp_path / "download.zip").read_bytes()[:99]))


@pytest.mark.parametrize(
    ("text", "place"), [("To\r\nall\r\nVelm", "Velm"), ("🦦あす\r\nは東京へ行く", "東京")]
)
def test_doccano_counts_utf16_with_crlf_as_two(tmp_path, text, place):
    span = Span("L", text.index(place), text.index(place) + len(place))
    write_tasks(str(tmp_path / "a.jsonl"), [LabellingTask(text, [span], {})], "m")
    ((first, last, _),) = json.loads((tmp_path / "a.jsonl").read_text())["label"]
    assert text.encode("utf-16-le")[2 * first : 2 * last].decode("utf-16-le") == place
    assert found(read_path(tmp_path / "a.jsonl")) == [("L", place)]


def test_a_folder_is_read_only_if_a_model_wrote_it(tmp_path):
    row = {"text": TEXTS[0], "entities": [PERSON._asdict()]}
    write(tmp_path / "train.jsonl", [row])
    with pytest.raises(InputError, match="Name a file"):
        read_path(tmp_path)
    write(tmp_path / "train.jsonl", [row | {"labelled_by": "llm"}])
    write(tmp_path / "more.jsonl", [row | {"labelled_by": "llm", "entities": []}])
    assert authors(read_path(tmp_path)) == ["llm", "llm"]
    assert authors(read_path(tmp_path, reviewed=tmp_path)) == [None, None]


def test_a_taggers_scores_mark_a_file_that_has_no_other_mark(read):
    entity = PERSON._asdict() | {"text": "Ilse", "score": 0.9}
    assert all(authors(read([{"text": TEXTS[0], "entities": [entity]}, {"text": "No", "entities": []}])))


def test_covers_comes_from_the_tools_that_record_it(read, tmp_path):
    pair = [TEXTS[0], {"entities": [[0, 4, "PER"]]}]
    assert read([{"classes": ["LOC", "PER"], "annotations": [pair]}]).covers == {"LOC", "PER"}
    assert read([{"tokens": ["a"], "tags": [1]}], tag_names="O,B-PER,B-LOC").covers == {"LOC", "PER"}
    assert read([pair]).covers is None
    write(
        tmp_path / "annotation.conf", "[entities]\n# Why\nPER\n!Places\n\tLOC\n\n[relations]\nIn Arg1:PER\n"
    )
    write(tmp_path / "a.txt", TEXTS[0])
    assert read("T1\tORG 0 4\tIlse\n", "a.ann").covers == {"LOC", "ORG", "PER"}


def test_the_labelling_configuration_spells_each_type_and_is_safe_to_print():
    types = ["نام\u200cخانوادگی", 'a"<&', "b\u202ec"]
    config = label_config(types)
    assert [label.get("value") for label in ElementTree.fromstring(config).iter("Label")] == types
    assert types[0] in config
    assert "\u202e" not in config
