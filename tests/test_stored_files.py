"""Every format version opens, a newer one is refused, and no damage to a JSON file gives a traceback."""

import json
import re
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

import maskmill
import pipeline
import trainer
from maskmill.annotations.renaming import Renaming
from maskmill.labelling.corpus import LabelledCorpus
from maskmill.labelling.records import decode_passages
from maskmill.recipe.steps import Record
from pipeline.workers.tagged_corpus import TaggedSummary
from tests import toy
from tests.damage import each_damage
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.rehearsal import Rehearsal
from trainer.ner.data.seen_text import SeenText

FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")
FORMAT_3 = Path(__file__).with_name("format_3")
FORMAT_4 = Path(__file__).with_name("format_4")
EXPORT_1 = Path(__file__).with_name("export_1")
RESUME = {"steps": 4, "batch_size": 4}


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(EXPORT_1, tmp_path / "stored")
    shutil.copytree(FORMAT_2, tmp_path / "stored/2")
    shutil.copytree(FORMAT_3, tmp_path / "stored/3")
    return shutil.copytree(FORMAT_1, tmp_path / "stored", dirs_exist_ok=True)


def assert_tags_as_expected(model, folder, tolerance=1e-3):
    expected = json.loads((folder / "expected.json").read_text())
    (entity,) = trainer.Tagger(model).tag(expected["text"])
    assert vars(entity) == pytest.approx(expected["entity"], abs=tolerance)
    return expected


def test_format_1_opens_whole(data_command, train_command, stored):
    expected = assert_tags_as_expected(stored / "tagger", FORMAT_1)
    assert "is whole" in data_command("verify", stored / "data").out
    assert toy.rows(stored / "data").masked[0].tolist() == expected["first_row"]

    # The run stopped after step 2 of 4. Resumed, it must end where it did when it was made.
    flags = "--data", stored / "data", "--model", stored / "model", "--output", stored / "run"
    assert "after step 2" in train_command("pretrain", *flags, "--steps", 4, "--batch-size", 4).err
    scores = json.loads((stored / "run/metrics.jsonl").read_text().splitlines()[-1])
    assert {name: scores[name] for name in expected["scores"]} == pytest.approx(expected["scores"], rel=1e-4)


def test_format_2_opens_whole(data_command):
    expected = assert_tags_as_expected(FORMAT_2 / "tagger", FORMAT_2)
    assert "is whole" in data_command("verify", FORMAT_2 / "data").out
    scores = trainer.evaluate(FORMAT_2 / "data", FORMAT_1 / "model")
    assert scores.pop("next_sentence_accuracy") is expected["scores"].pop("next_sentence_accuracy") is None
    assert scores == pytest.approx(expected["scores"], rel=1e-4)


def test_the_first_exports_and_tagged_corpus_open_whole(corpus, stored):
    assert_tags_as_expected(EXPORT_1 / "float32", FORMAT_2)
    assert_tags_as_expected(EXPORT_1 / "int8", FORMAT_2, 0.02)
    with pytest.raises(pipeline.InputError, match="already holds a tagged corpus"):
        pipeline.tag_corpus(corpus, stored / "tagged", EXPORT_1 / "int8")


@pytest.mark.parametrize(
    ("folder", "name", "export"),
    [
        (FORMAT_3, "tagger", "export"),
        (FORMAT_3, "nested", "nested-export"),
        (FORMAT_4, "tagger", "export"),
        (FORMAT_4, "cnn", "cnn-export"),
    ],
)
def test_taggers_of_formats_3_and_4_and_their_exports_open_whole(folder, name, export):
    expected = json.loads((folder / "expected.json").read_text())
    for tagger, tolerance in (
        (trainer.Tagger(folder / name), 1e-3),
        (maskmill.Tagger(folder / export), 0.02),
    ):
        found = [entity.to_dict() for entity in tagger.tag(expected["text"])]
        assert found == [pytest.approx(entity, abs=tolerance) for entity in expected[name]]


def test_the_first_labelled_corpus_and_appended_corpus_open_whole(data_command):
    expected = json.loads((FORMAT_3 / "expected.json").read_text())
    assert "is whole" in data_command("verify", FORMAT_3 / "labelled").out
    corpus = LabelledCorpus.open(str(FORMAT_3 / "labelled"))
    passages = decode_passages(list(corpus.records("train")), corpus.manifest)
    spans = {passage.text: passage.spans for passage in passages}[expected["text"]]
    assert spans == [(entity["type"], entity["start"], entity["end"]) for entity in expected["tagger"]]

    summary = TaggedSummary.from_json((FORMAT_3 / "tagged/summary.json").read_bytes(), "the sample")
    assert sorted(summary.files()) == sorted(path.name for path in FORMAT_3.glob("tagged/*.jsonl"))
    assert summary.documents == len(toy.tagged(FORMAT_3 / "tagged")) == 3


def test_the_first_appended_dataset_opens_whole_and_takes_more(inline, vocab, tmp_path):
    data = shutil.copytree(FORMAT_4 / "data", tmp_path / "data")
    manifest = data / "manifest.json"
    manifest.write_text(manifest.read_text().replace("/sample", str(tmp_path)))
    assert len(toy.rows(data).masked) == toy.manifest(data)["splits"]["train"]["records"]
    texts = toy.documents(4, lengths=(20, 25))
    for name, some in {"a": texts[:2], "b": texts[2:], "c": [texts[0], f"{texts[3]} w1"]}.items():
        rows = [json.dumps({"id": text[:9], "text": text}) + "\n" for text in some]
        (tmp_path / f"{name}.jsonl").write_text("".join(rows))
    flags = {"sequence_length": 16, "dedup": "near", "id_field": "id"}
    grown = pipeline.build(f"{tmp_path}/*.jsonl", data, vocab, append=True, **flags)
    assert grown["stats"]["dropped_documents"] == {"exact_duplicate": 1, "near_duplicate": 1}


def test_the_first_records_of_a_taggers_run_and_of_make_open_whole():
    folder = str(FORMAT_4 / "records")
    seen = SeenText.load(folder)
    assert seen.has_mention("Velm")
    assert not seen.has_mention("Tarn")
    assert len(seen.sentences.array) == len(seen.corpus_sentences.array) == 1

    rehearsal = Rehearsal.load(folder, Renaming())
    for (source,), text in ((rehearsal.train, "Velm lies on a river."), (rehearsal.dev, "Tarn has a mill.")):
        (passage,) = source.annotations.passages
        assert (passage.text, passage.spans) == (text, [("LOC", 0, 4)])
        assert source.provenance == Provenance(frozenset({"LOC"}))

    record = Record.load(folder)
    assert record.speed == 1.5
    assert record.finished["baseline-0123abcd"].result == {"f1": 0.5}


def test_the_same_text_still_gives_the_same_shards(build):
    again = build(toy.documents(8, lengths=(5, 30)), sequence_length=16, shards=1, validation_fraction=0.3)
    assert toy.checksums(again) == toy.checksums(FORMAT_1 / "data")


class Opened(Exception):
    """Ends a job once it has read its files."""


def resume(stored):
    trainer.pretrain(stored / "data", stored / "model", stored / "run", **RESUME)


def score(model):
    return lambda stored: trainer.evaluate_tagger(stored / "2/dev.conll", stored / model)


def load(model):
    return lambda stored: trainer.Tagger(stored / model)


def tag_again(stored):
    pipeline.tag_corpus(stored / "2/dev.conll", stored / "tagged", stored / "int8", overwrite=True)


def distil(stored):
    trainer.train_tagger(stored / "3/labelled", stored / "3/tagger", stored / "student")


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("3/labelled/manifest.json", distil),
        ("3/tagger/terms.json", load("3/tagger")),
        ("data/manifest.json", resume),
        ("model/config.json", resume),
        ("run/checkpoints/step-000000002.safetensors", resume),
        ("int8/export.json", load("int8")),
        ("tagged/summary.json", tag_again),
    ],
)
def test_a_newer_format_is_refused(stored, name, use):
    path = stored / name
    if name.endswith("json"):
        path.write_text(re.sub(r'format_version": ?1', 'format_version": 9', path.read_text()))
    else:
        save_file(load_file(path), path, {"format_version": "9"})
    with pytest.raises(pipeline.InputError, match=r"format version 9.*Upgrade maskmill"):
        use(stored)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("data/manifest.json", resume),
        ("model/config.json", resume),
        ("run/run.json", resume),
        ("2/tagger/config.json", load("2/tagger")),
        ("2/tagger/tokenizer_config.json", load("2/tagger")),
        ("2/tagger/tokenizer.json", load("2/tagger")),
        ("2/tagger/training_digest.json", score("2/tagger")),
        ("int8/export.json", score("int8")),
        ("3/tagger/config.json", load("3/tagger")),
        ("3/labelled/manifest.json", distil),
        ("tagged/summary.json", tag_again),
    ],
)
@pytest.mark.slow
def test_no_damage_to_any_key_gives_a_traceback(stored, monkeypatch, name, use):
    def stop(*_):
        raise Opened

    monkeypatch.setattr("trainer.training.loop._Loop.train", stop)
    monkeypatch.setattr("maskmill.outputs.folder.OutputFolder.take_over", stop)
    monkeypatch.setattr("trainer.ner.data.batching._STEPS_TO_MEASURE", 1)  # For speed.
    refused, crashes = 0, []
    for damage in each_damage(stored / name, tries=2):
        try:
            use(stored)
        except pipeline.InputError:
            refused += 1
        except Opened:
            pass
        except Exception as error:
            crashes.append((damage, error))
    assert refused >= 4 and not crashes
