"""What `make` plans for each kind of input, and what it refuses before any work."""

import json
import shlex

import pytest

import maskmill
from maskmill.base.options import from_keywords
from maskmill.cli import main
from maskmill.corpus.listing import list_files
from maskmill.recipe.inputs import check_inputs
from maskmill.recipe.making import choose
from maskmill.recipe.options import SETTINGS, Settings
from maskmill.recipe.page import result_page
from maskmill.recipe.steps import Step
from pipeline.cli import main as data_main
from tests import toy
from tests.trainer.ner.tagged_files import write_tagged
from trainer.cli import main as train_main

LLM = {"endpoint": "http://127.0.0.1:9/v1", "llm": "none", "types": "types.toml"}  # A dry run sends nothing.


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("maskmill.recipe.making.measure_speed", lambda: 1.0)
    monkeypatch.setattr("maskmill.recipe.inputs._SAMPLE_CHARACTERS", 5000)
    write_tagged(tmp_path / "labels", [12] * 300, 0)
    write_tagged(tmp_path / "test", [12] * 30, 1)
    (tmp_path / "near.txt").write_text("w0 w3 w4 w5 w2 w6 w7 w8 w9 w1\n" * 25_000)
    (tmp_path / "terms.tsv").write_text("PER\tw0\nLOC\tw2\n")
    (tmp_path / "types.toml").write_text('[types]\nPER = "A person"\nLOC = "A place"\n')


@pytest.fixture
def far(tmp_path):
    (tmp_path / "far.txt").write_text("a b c d e f g h i j\n" * 500_000)
    return "far.txt"


def planned(**flags):
    steps = maskmill.make("out", dry_run=True, **flags)["steps"]
    return {step["name"]: step for step in steps if not step["name"].endswith(("-export", "-score"))}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ({"labels": "labels"}, "baseline cnn"),
        ({"labels": "labels", "text": "near.txt"}, "baseline teacher label cnn transformer"),
        ({"labels": "labels", "text": "near.txt", "minutes": 2}, "baseline cnn"),
        ({"terms": "terms.tsv", "text": "near.txt"}, "label cnn transformer"),
        (LLM | {"text": "near.txt"}, "annotate cnn transformer"),
    ],
)
def test_the_plan_follows_the_inputs_and_the_budget(tmp_path, flags, names):
    assert list(planned(**flags)) == [*names.split(), "export"]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("minutes", [10, 20, 45, 90])
def test_the_plan_fits_its_budget(far, minutes):
    steps = maskmill.make("out", dry_run=True, labels="labels", text=[far, "near.txt"], minutes=minutes)[
        "steps"
    ]
    assert sum(step["seconds"] for step in steps) <= 60 * minutes


def test_with_everything_each_step_is_a_command_that_parses_and_keeps_the_test_text_out(far, monkeypatch):
    flags = {"format": "text", "rename": "MISC=", "term_columns": "type=1,name=2", "covers": "labels=all"}
    flags |= {"labels": "labels", "test": "test", "text": [far, "near.txt"], "terms": "terms.tsv"}
    steps = planned(minutes=90, **LLM, **flags)
    assert list(steps)[:6] == ["baseline", "annotate", "vocab", "build", "build-task", "pretrain"]
    assert "--input near.txt " in steps["label"]["command"]
    assert far not in steps["label"]["command"] + steps["annotate"]["command"]
    assert "--max-words 50000" in steps["annotate"]["command"]
    for module in ("pipeline", "trainer"):
        monkeypatch.setattr(f"{module}.cli.exit_status", lambda run: 0)
    for name, step in steps.items():
        program, *arguments = shlex.split(step["command"])
        assert (data_main if program == "maskmill-data" else train_main)(arguments) == 0
        if arguments[0] in ("ner-train", "vocab", "build", "label"):
            assert "test" in arguments[arguments.index("--decontaminate") :], name


def test_the_users_own_encoder_is_not_replaced_by_a_new_one(far, vocab):
    assert "pretrain" in planned(labels="labels", text=far, minutes=90)
    steps = planned(labels="labels", text=far, minutes=90, model=vocab)
    assert "pretrain" not in steps
    assert f"--model {vocab} " in steps["cnn"]["command"]


def test_a_changed_input_changes_only_the_steps_that_depend_on_it(tmp_path):
    before = planned(labels="labels", text="near.txt")
    (tmp_path / "near.txt").write_text("w0 w3 w4\n" * 1000)
    after = planned(labels="labels", text="near.txt")
    changed = [name for name in before if before[name]["output"] != after[name]["output"]]
    assert changed == ["label", "cnn", "transformer"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"text": "near.txt"}, "Give --labels, or --terms"),
        ({"terms": "terms.tsv"}, "Give --text"),
        (LLM, "Give --text"),
        ({"labels": "labels", "llm": "none"}, "--endpoint and --types"),
        ({"labels": "labels", "text": "missing"}, "--text missing"),
        ({"labels": "labels", "test": "missing"}, "missing"),
        ({"labels": "labels", "terms": "Person=names.txt"}, "--rename Person=PER"),
        ({"labels": "labels", "rename": ["PER=LOC", "LOC=PER"]}, "no new name"),
    ],
)
def test_what_is_missing_is_said_before_any_work(tmp_path, flags, message):
    (tmp_path / "names.txt").write_text("w0\nw1\n")
    with pytest.raises(maskmill.InputError, match=message):
        maskmill.make("out", **flags)
    assert not (tmp_path / "out").exists()


def checked(output="out", **flags):
    return check_inputs(Settings(*from_keywords(flags, *SETTINGS)), output)


def write_rows(path, texts, **fields):
    path.write_text(
        "\n".join(json.dumps({"text": text, "label": [[0, 2, "PER"]], **fields}) for text in texts)
    )
    return path.name


@pytest.mark.parametrize("text", ["my [notes]", "link", "link/**/*.txt", "link/*"])
def test_no_step_reads_the_output_as_raw_text(tmp_path, text):
    notes = tmp_path / "my [notes]"
    notes.mkdir()
    (tmp_path / "link").symlink_to(notes)
    (tmp_path / "near.txt").rename(notes / "near.txt")
    steps = maskmill.make(notes / "out", dry_run=True, terms="terms.tsv", text=text)["steps"]
    (notes / "out").mkdir()
    (notes / "out/vocab.txt").write_text("w0")
    label = shlex.split(steps[0]["command"])
    (found,) = list_files([text], exclude=[label[label.index("--exclude") + 1]]).sizes
    assert found.endswith("near.txt")


@pytest.mark.parametrize("text", ["near.txt", "*.txt"])
def test_text_that_cannot_reach_the_output_excludes_nothing(text):
    assert checked(labels="labels", text=text).own_files == []


def test_a_type_that_only_a_list_has_is_not_scored(tmp_path):
    (tmp_path / "drugs.txt").write_text("w3\nw4\n")
    steps = maskmill.make("out", dry_run=True, labels="labels", terms="Drug=drugs.txt")["steps"]
    assert all("--types LOC PER " in step["command"] for step in steps if step["name"].endswith("-score"))
    assert checked(labels="labels", terms="terms.tsv").scored_types == []


def test_each_chinese_character_counts_as_a_word(tmp_path):
    assert checked(labels=write_rows(tmp_path / "zh", ["王明今天去了北京"] * 3)).gold_words == 24


def test_model_labelled_rows_alone_give_text_to_time_the_tagger_on(tmp_path):
    assert checked(labels=write_rows(tmp_path / "llm", ["w0 w3"], labelled_by="llm")).sample == ["w0 w3"]


def test_the_llm_sees_no_correction_of_a_dev_sentence(tmp_path):
    dev = write_rows(tmp_path / "dev", ["Al left early. Bo came late."])
    review = write_rows(tmp_path / "review", ["Bo came late.", "Cy sang well."], corrects="dev")
    assert [row.text for row in checked(labels=review, dev=dev).examples([])] == ["Cy sang well."]


def test_a_file_with_fewer_types_gives_no_false_alarms_and_no_examples_for_the_llm(tmp_path):
    files = ["labels", write_rows(tmp_path / "people", ["Al came to Oslo."])]
    assert "Al came to Oslo." not in {row.text for row in checked(labels=files).examples([])}

    def scored(**flags):
        return any(
            step["name"].endswith("-score") for step in maskmill.make("out", dry_run=True, **flags)["steps"]
        )

    assert scored(labels="labels")
    assert scored(labels=files, test="test")
    assert not scored(labels=files)


@pytest.mark.parametrize(
    ("ending", "message"),
    [("printf 'error: Do\\nthis.' >&2; exit 2", "Do\nthis"), ("kill -9 $$", "Signal 9 ended it")],
)
def test_a_step_logs_its_messages_and_says_why_it_failed(
    tmp_path, monkeypatch, caplog, capfd, ending, message
):
    program = tmp_path / "python"
    program.write_text(f"#!/bin/sh\nprintf '\\r  \\rwarning: Odd.\\n' >&2; {ending}")
    program.chmod(0o700)
    monkeypatch.setattr("sys.executable", str(program))
    caplog.set_level("INFO")
    with pytest.raises(Exception, match=f"The step teacher failed. {message}"):
        Step("teacher", "", 0, "maskmill-train ner-train", {}, "", "").run()
    assert [(each.levelname, each.message) for each in caplog.records] == [("WARNING", "Odd.")]
    assert not capfd.readouterr().err


def test_labels_that_spare_no_dev_set_are_refused_with_the_cure(monkeypatch):
    monkeypatch.setattr(Step, "run", lambda step: {"dropped": {}})
    with pytest.raises(maskmill.InputError, match="Give --dev"):
        maskmill.make("out", labels="labels")


def test_a_folder_with_other_files_is_refused(capfd):
    result = toy.in_process(main, capfd)("make", "--labels", "labels", "--output", ".", status=2)
    assert "is in the way" in result.err


@pytest.mark.parametrize(
    ("f1", "chosen"),
    [
        ({"baseline": 0.6, "cnn": 0.755, "transformer": 0.76, "teacher": 0.9}, "cnn"),
        ({"baseline": 0.6, "cnn": 0.7, "transformer": 0.76}, "transformer"),
        ({"baseline": 0.8, "cnn": 0.7, "transformer": 0.76}, "baseline"),
    ],
)
def test_the_fastest_tagger_that_is_as_good_on_dev_is_chosen(f1, chosen):
    assert choose({name: {"f1": each} for name, each in f1.items()}) == chosen


def test_users_text_stays_text_in_the_page():
    markup = '"><script>'
    tagger = {"f1": 0.5, "dev_f1": None, "f1_interval": [0.4, 0.6], "words_per_second": 10}
    result = {"taggers": {"cnn": tagger}, "chosen": "cnn", "steps": [{"why": "", "command": markup}]}
    result |= {"export": markup, "scored_on": markup, "next": [markup]}
    assert "<script" not in result_page(result, markup)
