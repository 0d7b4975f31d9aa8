"""Who labelled a source, and which types it covers."""

import json
import re
import shlex

import pytest

from maskmill import InputError
from maskmill.annotations.gold import read_gold
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.provenance import model_mark
from maskmill.annotations.tags import Span
from trainer.ner.data.reading import read_training_data
from trainer.ner.training.student import _label_sets

BOTH = [("Ines flew to Oslo", [[0, 4, "PER"], [13, 17, "LOC"]])] * 3
PEOPLE = [("Ines flew home", [[0, 4, "PER"]])] * 3
NEGATIVES = [("Nothing happened", [])] * 20


@pytest.fixture
def write(tmp_path):
    def write(name, rows, **fields):
        lines = [json.dumps({"text": text, "label": spans, **fields}) for text, spans in rows]
        with (tmp_path / name).open("a") as file:
            file.write("\n".join(lines) + "\n")
        return str(tmp_path / name)

    return write


def covered(train, covers=(), partial=(), dev=None):
    data = read_training_data(train, partial, dev, covers, AnnotationOptions())
    return data.split_by_labeller().with_coverage(None)


def test_a_file_covers_the_types_that_occur_in_it_and_one_with_no_span_covers_all(write):
    data = covered([write("both", BOTH), write("people", PEOPLE), write("none", NEGATIVES)])
    assert [sorted(source.provenance.complete) for source in data.sources] == [
        ["LOC", "PER"],
        ["PER"],
        ["LOC", "PER"],
    ]


def test_negative_rows_beside_some_of_the_types_are_refused_with_two_cures_that_work(write):
    files = [write("both", BOTH), write("false alarms.jsonl", NEGATIVES + PEOPLE)]
    with pytest.raises(InputError, match="none for LOC") as refusal:
        covered(files)
    cures = [shlex.split(cure) for cure in re.findall(r"`--covers (.*?)`", str(refusal.value))]
    assert [covered(files, cure).sources[1].provenance.complete for cure in cures] == [
        {"LOC", "PER"},
        {"PER"},
    ]


def test_a_file_that_records_what_it_covers_needs_no_flag(write):
    checked = write("checked", NEGATIVES + PEOPLE, covers=["PER", "LOC", "NEVER_USED"])
    data = covered([write("both", BOTH), checked])
    assert data.sources[1].provenance.complete == {"LOC", "PER"}
    assert data.types == {"LOC", "PER"}


@pytest.mark.parametrize("flag", ["train", "partial"])
def test_the_spans_of_a_type_that_is_not_covered_are_partial_labels(write, flag):
    both = write("both", BOTH)
    (source,) = covered(**{"train": [], flag: [both]}, covers=[f"{both}=PER"]).sources
    assert (source.provenance.complete, source.provenance.partial) == ({"PER"}, {"LOC"})


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{}=PERSON", "choose from: LOC, PER"),
        ("{}=", "FILE=all"),
        ("other=all", "one of the annotation files"),
    ],
)
def test_a_mistaken_flag_is_refused(write, value, message):
    both = write("both", BOTH)
    with pytest.raises(InputError, match=message):
        covered([both], [value.format(both)])


def test_a_dev_file_is_scored_on_all_types_unless_other_files_or_a_flag_say_otherwise(write):
    both, people, dev = write("both", BOTH), write("people", PEOPLE), write("dev", PEOPLE)
    assert covered([both], dev=dev).dev[0].provenance.complete == {"LOC", "PER"}
    assert covered([both], [f"{dev}=PER"], dev=dev).dev[0].provenance.complete == {"PER"}
    assert covered([both, people], dev=dev).dev[0].provenance.complete == {"PER"}


def test_rows_that_a_model_wrote_are_never_gold(write):
    mark = model_mark("our-tagger", [Span("PER", 0, 4)])
    path = write("next", PEOPLE, **mark)
    with pytest.raises(InputError, match=r"model-labelled.*--reviewed"):
        read_gold(path, AnnotationOptions())
    assert len(read_gold(path, AnnotationOptions(reviewed=path)).passages) == 3

    write("next", BOTH)
    assert [passage.text for passage in read_gold(path, AnnotationOptions()).passages] == [BOTH[0][0]] * 3
    data = covered([path])
    assert [source.provenance.by_people for source in data.sources] == [True, False]


def test_partial_labels_of_some_types_do_not_make_a_later_file_of_those_types_unambiguous(write):
    data = covered([write("both", BOTH)], partial=[write("people", PEOPLE)])
    assert _label_sets(data, None) == (("LOC", "PER"),)
