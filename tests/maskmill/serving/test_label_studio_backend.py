"""The requests are as `ml/api_connector.py` of Label Studio 1.23 makes them."""

import pytest

from tests import label_studio
from tests.conftest import _from_environment

CONFIG = """
<View>
  <Labels name="who" toName="story">
    <Label value="Person"/>
    <Label value="Town" alias="T" predicted_values="GPE, LOC"/>
  </Labels>
  <Text name="story" value="$meta.body"/>
  <Labels name="groups" toName="title"><View><Label value="ORG"/></View></Labels>
  <Text name="title" value="$title"/>
</View>"""


def predict(client, config, *tasks):
    tasks = [{"id": number, "data": data, "annotations": []} for number, data in enumerate(tasks)]
    params = {"login": None, "password": None, "context": None}
    return client.post(
        "/predict", json={"tasks": tasks, "project": "1.2", "label_config": config, "params": params}
    )


def test_predictions_have_the_projects_names(served):
    client = served()
    setup = {"project": "1.2", "schema": CONFIG, "hostname": "", "access_token": "x", "extra_params": None}
    assert client.post("/setup", json=setup).json() == {"model_version": "toy"}

    task = {"meta": {"body": "😀 Ada Institute, London"}, "title": "The Ada Institute"}
    first, second = predict(client, CONFIG, task, {"title": None}).json()["results"]
    assert [(region["from_name"], region["to_name"], region["value"]) for region in first["result"]] == [
        ("who", "story", {"start": 2, "end": 5, "text": "Ada", "labels": ["Person"]}),
        ("who", "story", {"start": 17, "end": 23, "text": "London", "labels": ["T"]}),
        ("groups", "title", {"start": 4, "end": 17, "text": "Ada Institute", "labels": ["ORG"]}),
    ]
    assert first["score"] == 0.9
    assert second == {"result": [], "score": 1, "model_version": "toy"}


@pytest.mark.parametrize(
    "config",
    [
        "<View>",
        '<View><Labels name="l" toName="t"><Label value="Gene"/></Labels><Text name="t" value="$t"/></View>',
        '<View><Labels toName="t"><Label value="PER"/></Labels><Text name="t" valueType="url"/></View>',
    ],
)
def test_a_project_that_can_get_no_prediction_is_told(served, caplog, config):
    client = served()
    assert client.post("/setup", json={"schema": config}).status_code == 200
    assert "labelling configuration" in caplog.text
    assert "labelling configuration" in predict(client, config, {"t": "Ada"}).json()["error"]


@pytest.mark.slow
@pytest.mark.label_studio
def test_the_real_label_studio_connects_and_stores_predictions(served, tmp_path, monkeypatch):
    for name in ("ML_BLOCK_LOCAL_IP", "SSRF_PROTECTION_ENABLED"):  # Both servers are on loopback.
        monkeypatch.setenv(name, "false")
    executable = _from_environment("MASKMILL_LABEL_STUDIO", "Label Studio, from `make label-studio`")
    with label_studio.running(executable, tmp_path) as api:
        project = api("projects", {"title": "Served", "label_config": CONFIG.replace("meta.", "")})["id"]
        tasks = [{"body": "😀 Ada, London", "title": "The Ada Institute"}, {"body": "None", "title": "None"}]
        api(f"projects/{project}/import", tasks)
        backend = api("ml", {"project": project, "url": str(served().base_url)})
        assert backend["readable_state"] == "Connected"
        everything = {"selectedItems": {"all": True, "excluded": []}}
        api(f"dm/actions?id=retrieve_tasks_predictions&project={project}", everything)
        first, second = sorted(api(f"predictions?project={project}"), key=lambda each: each["task"])
    assert [region["value"]["labels"] for region in first["result"]] == [["Person"], ["T"], ["ORG"]]
    assert first["model_version"] == "toy"
    assert second["result"] == []
