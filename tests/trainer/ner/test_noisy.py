"""Correcting a model's labels by a few gold ones."""

import json
import random
from dataclasses import replace

import pytest

import trainer
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from tests.trainer.ner.tagged_files import write_tagged
from trainer.models.folder import read_model
from trainer.ner.data.reading import read_training_data
from trainer.ner.data.rehearsal import Rehearsal
from trainer.ner.noisy.correcting import correct_noisy_sources

QUICK = {"learning_rate": 0.01, "batch_size": 16, "dropout": 0, "token_dropout": 0, "epochs": 4}
GOLD_SENTENCES = 30


def careless(word, tag):
    """It calls every place a person, marks a word that is no entity, and knows a type of its own."""
    return {"w2": "B-PER", "w7": "B-LOC", "w8": "B-DRUG"}.get(word, tag)


@pytest.fixture
def files(tmp_path):
    sentences = write_tagged(tmp_path / "truth", [9] * 200, 3).read_text().strip().split("\n\n")

    def write(name, chosen=slice(None), label=lambda word, tag: tag):
        rows = [[line.split("\t") for line in sentence.splitlines()] for sentence in sentences[chosen]]
        text = "\n".join("".join(f"{word}\t{label(word, tag)}\n" for word, tag in each) for each in rows)
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


def correct(micro, gold, *noisy):
    data = read_training_data([gold], (), None, (), AnnotationOptions(), noisy).with_coverage(None)
    return correct_noisy_sources(data, read_model(str(micro)), None, 0)


def spans(path):
    return [list(passage.spans) for passage in read_annotations(path, AnnotationOptions()).passages]


def test_errors_are_learnt_on_the_gold_text_and_undone_in_the_rest(files, micro):
    gold, noisy = files("gold", slice(GOLD_SENTENCES)), files("llm", label=careless)
    data, (report,) = correct(micro, gold, noisy)
    right = files("right", slice(GOLD_SENTENCES, None), lambda word, tag: "B-DRUG" if word == "w8" else tag)
    assert [list(passage.spans) for passage in data.sources[1].annotations.passages] == spans(right)

    truth, found = (
        {
            (at, span)
            for at, row in enumerate(spans(path)[:GOLD_SENTENCES])
            for span in row
            if span.type != "DRUG"
        }
        for path in (gold, noisy)
    )
    assert report == (noisy, "corrected", len(truth & found) / len(found), len(truth & found) / len(truth))


@pytest.mark.parametrize("first", [0, GOLD_SENTENCES])
def test_random_spans_are_left_out(files, micro, first):
    rng = random.Random(0)
    noisy = files("random", slice(first, None), lambda *_: rng.choice(["O", "O", "O", "B-PER", "B-LOC"]))
    data, (report,) = correct(micro, files("gold", slice(GOLD_SENTENCES)), noisy)
    assert report.use == "left out"
    assert len(data.sources) == 1


@pytest.mark.parametrize("is_old", [False, True])
def test_a_source_is_judged_by_the_gold_that_has_its_types_even_in_an_old_run(files, micro, is_old):
    rng = random.Random(0)
    drugs = files("drugs", slice(GOLD_SENTENCES), lambda word, _: "B-DRUG" if word == "w8" else "O")
    noisy = files("random", label=lambda *_: rng.choice(["O", "O", "B-DRUG"]))
    data = read_training_data([drugs, files("more types")], (), None, (), AnnotationOptions(), [noisy])
    if is_old:
        data = replace(data, sources=data.sources[1:], rehearsal=Rehearsal(data.sources[:1]))
    _, (report,) = correct_noisy_sources(data, read_model(str(micro)), None, 0)
    assert report.use == "left out"


def write_rows(path, numbers, spans, **fields):
    rows = ({"text": f"w{number} w5 w0 w1 w6 w{number}", "label": spans, **fields} for number in numbers)
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def test_corrections_alone_do_not_judge_a_source(micro, tmp_path):
    review = write_rows(tmp_path / "review", range(10, 20), [[7, 9, "PER"]], corrects="llm")
    _, (report,) = correct(micro, review, write_rows(tmp_path / "llm", range(10, 70), [[7, 12, "PER"]]))
    assert report.use == "as it is"


@pytest.mark.slow
def test_corrected_labels_do_not_deny_inner_entities_or_contradict_negative_rows(micro, tmp_path):
    spans = [[7, 12, "ORG"], [7, 9, "PER"]]
    gold = [write_rows(tmp_path / "gold", range(10, 40), spans), write_rows(tmp_path / "none", [69], [])]
    llm = write_rows(tmp_path / "llm", range(10, 70), spans)
    data = read_training_data(gold, (), None, (), AnnotationOptions(), [llm]).with_coverage(None)
    corrected = correct_noisy_sources(data, read_model(str(micro)), None, 0)[0].sources[-1]
    assert corrected.provenance.complete == {"ORG"}
    assert corrected.provenance.partial == {"PER"}
    assert len(corrected.annotations.passages) == 29


@pytest.mark.slow
def test_entities_that_cross_a_line_end_stay_whole(micro, tmp_path):
    rows = [{"text": f"w{number} w5 w0\n\nw1 w6 w7 w{number}"} for number in range(10, 70)]
    rows = [row | {"label": [[7, 13, "ADDRESS"]]} for row in rows]
    for name, count in (("gold", 30), ("llm", 60)):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows[:count])))
    data, _ = correct(micro, str(tmp_path / "gold"), str(tmp_path / "llm"))
    passages = data.sources[1].annotations.passages
    assert {each.text[span.start : span.end] for each in passages for span in each.spans} == {"w0\n\nw1"}


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["transformer", "cnn"])
def test_sources_that_labelled_different_texts_train_one_tagger(
    files, micro, train_command, tmp_path, architecture
):
    sources = files("a", slice(120), careless), files("b", slice(100, None), careless)
    flags = [part for name, value in QUICK.items() for part in (f"--{name.replace('_', '-')}", value)]
    flags += ["--architecture", architecture]
    inputs = "--train", files("gold", slice(GOLD_SENTENCES)), "--noisy", *sources, "--rename", "DRUG="
    result = train_command(
        "ner-train", *inputs, *flags, "--model", micro, "--output", tmp_path / "run", "--json"
    )
    assert [each["use"] for each in json.loads(result.out)["noisy"]] == [
        "corrected",
        "corrected by its habits",
    ]
    assert "has not labelled enough gold text" in result.err
    assert (
        trainer.evaluate_tagger(write_tagged(tmp_path / "test", [8] * 30, 8), tmp_path / "run")["f1"] > 0.97
    )


@pytest.mark.slow
def test_with_no_gold_only_agreement_is_measured(files, micro, tmp_path):
    scores = trainer.train_tagger([], micro, tmp_path / "run", noisy=files("llm", label=careless), **QUICK)
    assert "f1" not in scores
    assert scores["agreement"] > 0.9
    assert scores["noisy"][0]["use"] == "as it is"
