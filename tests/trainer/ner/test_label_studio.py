"""The round trip through a real Label Studio: suggest or review, import, correct, export, train."""

import json

import pytest

import trainer
from tests import label_studio, toy
from tests.conftest import _from_environment
from tests.maskmill.annotations.files import found, read_path, write
from tests.trainer.ner.tagged_files import write_tagged

pytestmark = [pytest.mark.slow, pytest.mark.label_studio]

EXPORTS = ["JSON", "JSON_MIN"]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    executable = _from_environment(
        "MASKMILL_LABEL_STUDIO", "Label Studio, as `make label-studio` installs it"
    )
    with label_studio.running(executable, tmp_path_factory.mktemp("label-studio")) as call:
        yield call


class Project:
    def __init__(self, api, label_config, task_file):
        self._api = api
        self._folder = task_file.parent
        self.id = api("projects/", {"title": task_file.name, "label_config": label_config})["id"]
        api(f"projects/{self.id}/import", json.loads(task_file.read_text()))

    def next_task(self):
        """Returns what "Label All Tasks" shows."""
        return self._api(f"projects/{self.id}/next")

    def submit(self, task, result):
        annotation = {"result": result, "lead_time": 3.5, "parent_prediction": task["predictions"][0]["id"]}
        self._api(f"tasks/{task['id']}/annotations/", annotation)

    def copy_predictions(self, task):
        selection = {
            "selectedItems": {"all": False, "included": [task["id"]]},
            "model_version": "model-labelled",
        }
        self._api(f"dm/actions?id=predictions_to_annotations&project={self.id}", selection)

    def export(self, form):
        tasks = self._api(f"projects/{self.id}/export?exportType={form}&download_all_tasks=true")
        return write(self._folder / f"{form}.json", json.dumps(tasks))


def region(text, mention, type):
    start = text.index(mention)
    value = {"start": start, "end": start + len(mention), "text": mention, "labels": [type]}
    return {"from_name": "label", "to_name": "text", "type": "labels", "value": value}


def test_suggestions_stay_a_models_until_a_person_submits_them(api, run, tmp_path):
    texts = toy.write_jsonl(tmp_path / "texts", [f"🦦 w{n}\r\nw5 w2 w6 w9ab" for n in range(3, 7)])
    suggested = trainer.suggest_texts(texts, run, tmp_path / "next.json")
    project = Project(api, suggested["label_config"], tmp_path / "next.json")

    accepted = project.next_task()
    project.submit(accepted, accepted["predictions"][0]["result"])
    changed = project.next_task()
    project.submit(changed, [region(changed["data"]["text"], "w9ab", "PER")])
    copied = project.next_task()
    project.copy_predictions(copied)

    for form in EXPORTS:
        data = read_path(project.export(form))
        by_text = {passage.text: passage for passage in data.passages}
        passages = [by_text.pop(task["data"]["text"]) for task in (accepted, changed, copied)]
        assert not by_text
        assert [passage.labelled_by for passage in passages] == [None, None, run.name]
        assert {("LOC", "w2"), ("PER", "w9ab")} <= set(found(data))
        assert data.covers == {"LOC", "PER"}
        assert trainer.evaluate_tagger(data.path, run)["support"] == len(passages[0].spans) + 1


def test_a_reviewer_sees_the_suggestion_and_the_correction_is_learnt(api, run, micro, tmp_path):
    labels = write_tagged(tmp_path / "labels", [*range(6, 12)] * 20, 7)
    labels.write_text("w5\tO\nw2\tO\nw6ab\tB-PER\nw7\tO\n\n" + labels.read_text())
    review = trainer.review_labels(labels, run, tmp_path / "review.json", count=1)
    project = Project(api, review["label_config"], tmp_path / "review.json")

    task = project.next_task()
    (shown,) = task["predictions"]
    assert shown["model_version"] == "model-labelled"
    project.submit(task, shown["result"])

    for form in EXPORTS:
        corrections = read_path(project.export(form))
        assert found(corrections) == [("LOC", "w2")]
        assert [passage.is_correction for passage in corrections.passages] == [True]
    dev = write_tagged(tmp_path / "dev", [8] * 20, 1)
    trainer.train_tagger([labels, corrections.path], micro, tmp_path / "run", dev=dev, epochs=1)
    wrong_mention = write(tmp_path / "test", "w6ab\tB-PER\n")
    assert trainer.evaluate_tagger(wrong_mention, tmp_path / "run")["seen"]["support"] == 0
