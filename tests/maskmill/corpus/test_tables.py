"""Headers and quotes in CSV and TSV."""

import pytest

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from pipeline import InputError
from tests.maskmill.corpus.samples import read, table


def test_quotes_in_an_unquoted_tsv_are_text(file):
    content = 'id\ttext\n1\t"Stop\n2\t"Go," he said\n3\tend\n'
    assert read(file(content))[0] == ['"Stop', '"Go," he said', "end"]


def test_two_stray_quotes_do_not_join_rows(file):
    assert read(file('id\ttext\n1\t"Hello\n2\tmiddle\n3\tsize 5"\n'))[0] == ['"Hello', "middle", 'size 5"']


def test_a_long_csv_field(file):
    assert read(file(table(["a b\n" * 200_000 + "c", "d"], ",")))[0] == ["a b\n" * 200_000 + "c", "d"]


@pytest.mark.parametrize(
    "content",
    [
        "up,Nice room\ndown,Cold soup\nflat,Fair price\n",
        "Nice room;1\nCold soup;0\n",
        "up,Nice\nup,A fine room.\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(file, content):
    with pytest.raises(InputError, match=r"no header.*--text-field 2"):
        read(file(content, "reviews.csv"))
    assert len(read(file(content, "reviews.csv"), text_field="2")[0]) == content.count("\n")


@pytest.mark.parametrize("header", ["verdict,remark", "Star Rating,Guest Remark"])
def test_a_header_of_unknown_names(file, header):
    content = header + "\nup,It was a nice room.\ndown,The soup was cold.\n"
    assert read(file(content, "reviews.csv"))[0] == ["It was a nice room.", "The soup was cold."]


@pytest.mark.parametrize("other", ['"No," she said.', 'She said "no".'])
def test_a_whole_quotation_keeps_its_marks_in_an_unquoted_tsv(file, other):
    content = f'1\t"Shall we go?"\n2\t{other}\n3\tThey stayed.\n'
    assert read(file(content), text_field="2")[0] == ['"Shall we go?"', other, "They stayed."]


def test_stray_quotes_far_down_a_tsv_are_text(file):
    content = "id\ttext\n" + f"0\t{'a' * 1000}\n" * 300 + '1\t"Hello\n2\t"Go," he said\n3\t"x\n4\tsize 5"\n'
    assert read(file(content))[0][300:] == ['"Hello', '"Go," he said', '"x', 'size 5"']


def test_a_table_that_is_read_as_text_is_remarked(file, caplog):
    path = file("Guest book\n\nid\tremark\n1\tA fine room.\n", "guests.TSV")
    plan_corpus([str(path)], CorpusOptions(), 1)
    assert "Found no table" in caplog.text
    assert read(path, text_field="remark")[0] == ["A fine room."]


@pytest.mark.parametrize(
    "header",
    [
        "Stay,,,Result\nroom,day,text,stars",
        "Stay,Stay,Guest,Guest\nroom,day,text,stars",
        "Stay,,Document,\nroom,day,text,stars",
        "Stay,,,Result\nroom,day,remark,stars",
        "Hotel,,,Result\nStay,,Guest,Result\nroom,day,text,stars",
        "room,note,note,stars",
    ],
)
@pytest.mark.parametrize("name", ["stays.csv", "stays"])
def test_group_names_above_the_header_and_repeated_names(file, header, name):
    remarks = [f"Night {number} was quiet." for number in range(5)]
    rows = [f"{number},2021-05-0{number + 1},{remark},4.5" for number, remark in enumerate(remarks)]
    assert read(file("\n".join([header, *rows]), name))[0] == remarks


def test_a_short_first_row_is_not_taken_for_a_second_header(file):
    content = "key,text,\na,Fine,see below\nb,It was a nice room.,\nc,The soup was cold.,\n"
    assert read(file(content, "reviews.csv"))[0] == ["Fine", "It was a nice room.", "The soup was cold."]
