"""`--rename`, and names that look like one type."""

import re
import shlex

import pytest

from maskmill import InputError
from maskmill.annotations.renaming import Renaming, look_alike, refuse_lookalikes
from tests.maskmill.annotations.files import found

ROW = {"text": "Ilse in Velm now", "label": [[0, 4, "A"], [0, 4, "B"], [8, 12, "C"], [13, 16, "D"]]}


def test_types_are_merged_swapped_and_dropped(read):
    data = read([ROW | {"covers": ["A", "D", "E"]}], rename=["A=C", "B=C", "C=A", "D="])
    assert found(data) == [("C", "Ilse"), ("A", "Velm")]
    assert data.covers == {"A", "C", "E"}
    assert found(read("Ilse B-A\nBo B-B\n", rename="A=B")) == [("B", "Ilse"), ("B", "Bo")]


def test_a_file_that_loses_all_its_types_covers_none(read):
    assert read("Ilse B-A\n", rename="A=").covers == frozenset()


@pytest.mark.parametrize("pairs", [["A"], ["=B"], ["A=B,C=D"], ["A=B", "A=C"]])
def test_a_bad_pair_is_refused(pairs):
    with pytest.raises(InputError, match="--rename"):
        Renaming.parse(pairs)


@pytest.mark.parametrize(
    "pair",
    ["PER PERSON", "LOC Location", "Drug DRUG", "ＤＲＵＧ drugs", "ORG Organisation", "E-mail EMAIL_ADDRESS"],
)
def test_names_that_look_alike(pair):
    assert look_alike(*pair.split())


@pytest.mark.parametrize(
    "pair", ["PER PERCENT", "ORG ORGANISM", "LOC LOCUS", "DATE DATE_OF_BIRTH", "CD4+ CD4", "A A"]
)
def test_names_that_are_only_neighbours(pair):
    assert not look_alike(*pair.split())


def test_either_printed_flag_settles_two_names():
    sources = {"labels": ["First name", "PER"], "teacher": ["FIRST NAME", "PERSON", "MISC"]}
    with pytest.raises(InputError) as error:
        refuse_lookalikes(sources, Renaming())
    type_counts = []
    for flag in re.findall(r"`--rename ([^`]+)`", str(error.value)):
        renaming = Renaming.parse(shlex.split(flag))
        renamed = {name: renaming.types(types) for name, types in sources.items()}
        refuse_lookalikes(renamed, renaming)
        type_counts.append(len({*renamed["labels"], *renamed["teacher"]}))
    assert type_counts == [3, 5]


def test_a_source_that_has_both_names_shows_that_they_differ():
    assert refuse_lookalikes({"one": ["LOC", "Place"], "other": ["LOC"]}, Renaming()) is None
