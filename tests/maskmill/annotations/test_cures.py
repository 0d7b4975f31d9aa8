"""A refusal's advice works: each flag that a message prints is tried, and so is each example."""

import argparse
import io
import re
import shlex
import zipfile

import pytest

from maskmill import InputError
from maskmill.annotations.options import AnnotationOptions
from tests.maskmill.annotations.files import found, read_path, write

ILSE = [("PER", "Ilse")]
VELM = [("LOC", "Velm")]
PERSON = {"start": 0, "end": 4, "label": "PER"}
PLACE = {"start": 8, "end": 12, "label": "LOC"}


def refusal(path):
    with pytest.raises(InputError) as error:
        read_path(path)
    return str(error.value)


def as_keywords(flags):
    parser = argparse.ArgumentParser()
    AnnotationOptions.add_flags(parser, "reading")
    return vars(parser.parse_args(shlex.split(flags)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([{"text": "Ilse in Velm", "first pass": [PERSON], "second": {"spans": [PLACE]}}], [ILSE, VELM]),
        ([{"title": "Ilse won", "body": "Anna lost", "spans": [PERSON]}], [ILSE, [("PER", "Anna")]]),
        ("title,body,start,end,label\nIlse won,Anna lost,0,4,PER\n", [ILSE, [("PER", "Anna")]]),
        ("Ilse B-PER O\nin O O\nVelm O B-LOC\n", [ILSE, VELM]),
        ("Ilse PER\nin O\nVelm LOC\nBo PER\nVelm LOC\n", [[*ILSE, ("LOC", "Velm"), ("PER", "Bo"), *VELM]]),
        ([{"tokens": ["Ilse", "ran"], "tags": [1, 0]}], [ILSE]),
    ],
    ids=lambda _: "",
)
def test_each_printed_flag_reads_the_file(tmp_path, content, expected):
    path = write(tmp_path / "file", content)
    cures = re.findall(r"`(--[^`]+)`", refusal(path))
    assert [found(read_path(path, **as_keywords(cure))) for cure in cures] == expected


def zipped(name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, "Ilse B-PER\n")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("nlu:\n- intent: go\n  examples: |\n    - fly to [Velm](city)\n", "inline markup"),
        ("<PER>Ilse</PER> went home\n<PER>Bo</PER> went too\n", "no column holds tags"),
        ("Ilse\nVelm\n", "one column"),
        ('<?xml version="1.0"?><doc/>', "XML"),
        ([{"text": "Ilse"}], "no row has entities"),
    ],
    ids=lambda _: "",
)
def test_where_no_flag_would_help_the_printed_example_can_be_read(tmp_path, content, cause):
    message = refusal(write(tmp_path / "file", content))
    assert cause in message
    assert "--" not in message.removeprefix(str(tmp_path))
    example = re.search(r'\{"text".*\}', message)[0]
    assert found(read_path(write(tmp_path / "converted", example))) == [("PER", "Ann")]


@pytest.mark.parametrize(
    ("content", "cure", "cured"),
    [
        (
            [{"id": "d1", "entities": [PERSON]}],
            "as `text`",
            [{"id": "d1", "text": "Ilse", "entities": [PERSON]}],
        ),
        (
            [{"text": "Ilse", "spans": [{"start": 0, "end": 4, "art": "PER", "farbe": "rot"}]}],
            "Name that one `label`",
            [{"text": "Ilse", "spans": [PERSON | {"farbe": "rot"}]}],
        ),
        (
            [{"text": "Ilse", "label": [[0, 3, "PER"]]}],
            "one past the last",
            [{"text": "Ilse", "label": [[0, 4, "PER"]]}],
        ),
        ("start,end,label\n0,4,PER\n", "column `text`", "text,start,end,label\nIlse,0,4,PER\n"),
        ("text,start,end,label\nIlse,,4,PER\n", "a start and an end", "text,start,end,label\nIlse,0,4,PER\n"),
        (zipped("a.conll"), "Unpack it", "Ilse B-PER\n"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_is_fixed_as_advised_is_read(tmp_path, content, cure, cured):
    assert cure in refusal(write(tmp_path / "file", content))
    assert found(read_path(write(tmp_path / "file", cured))) == ILSE
