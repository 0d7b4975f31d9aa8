"""A guess about a format never discards text, and a file that gives none is named."""

import json

import pytest

from maskmill import InputError
from maskmill.corpus.tally import merge_stats, reading_warnings
from tests import toy
from tests.maskmill.corpus.samples import parquet, read

PROSE = [
    "The mill reopened in May.\n\nTopics: grain, text, water",
    "Ada swam the lake.\nBo rowed.\nFiled under: sport, body, summer",
    "Subjects: law, sentence, fines\nThe judge, tired, left.\nThe clerk, glad, stayed.",
    "Minutes\n\n| item | content |\n|---|---|\n| 1 | Budget |\n| 2 | Roof |",
    '<div align="center"><img src="mill.png"></div>\n\n# Millers\n\n- Ada\n- Bo <bo@mill.test>',
    "<h1>Mill</h1>\nAda\nBo",
]
ONLY_BY_NAME = [
    "text\nis the first word here",
    "<p>Ada\n\nBo <bo@mill.test>",
    '<img src="mill.png"/>\n\nAda',
    '# Settings\n```\n{"text": "an example"}\n```\nAda wrote this.',
    '["a", "b"] is a list.\nAda wrote this.',
    '{"text": "an example"}\nAda wrote this.\nBo read it.',
]


@pytest.mark.parametrize(
    ("text", "name"),
    [(text, name) for text in PROSE for name in ("note", "note.txt")]
    + [(text, "note.md") for text in ONLY_BY_NAME],
)
def test_prose_is_read_whole(file, text, name):
    assert read(file(text, name), documents="file")[0] == [text]


@pytest.mark.parametrize(
    ("content", "name", "field"),
    [
        ("Ada made this list in May.\nid,text\n1,A fine room.\n2,Cold soup.\n", "list", "text"),
        ("who,remark\nAda,A fine room.\nBo,Cold soup.\n", "list.txt", "remark"),
    ],
)
def test_what_may_be_a_table_is_refused_with_two_cures(file, content, name, field):
    path = file(content, name)
    with pytest.raises(InputError, match=r"--text-field.*--format text"):
        read(path)
    assert read(path, text_field=field)[0] == ["A fine room.", "Cold soup."]
    assert read(path, format="text")[0] == content.splitlines()


def test_the_first_of_a_column_of_phrases_is_no_header(file):
    lines = ["Great stay", "The soup was cold.", "We will be back."]
    assert read(file("\n".join(lines), "reviews.csv"))[0] == lines


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('{"text": "a b"}\n{"text": "c d"}\n', "rows.txt"),
        ('[\n{"text": "a b"},\n{"text": "c d"}\n]', "rows.txt"),
        ("id\ttext\n1\ta b\n2\tc d\n", "rows.txt"),
        ("<doc id='1'>a b\n</doc>\n<doc id='2'>\nc d\n</doc>\n", "wiki.txt"),
    ],
)
def test_content_that_proves_a_format_overrules_the_name(file, content, name):
    assert read(file(content, name))[0] == ["a b", "c d"]


def test_a_page_is_known_by_its_name_too(file):
    assert read(file("Hello <b>there</b>", "page.html"))[0] == ["Hello there"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("id,text\n", "a.csv"),
        ("[]", "a.json"),
        (" \n\n", "a.txt"),
        ("<html><script>go()</script></html>", "a.html"),
        ('{"text": null}\n' * 9, "a.jsonl"),
        (parquet(["", " "]), "a.parquet"),
    ],
    ids=lambda value: value if "a." in str(value)[:2] else "",
)
@pytest.mark.parametrize("cuts", [(), (1, 2)])
def test_a_file_that_gives_no_text_is_named(file, content, name, cuts):
    path = file(content, name)
    stats = merge_stats([read(path, cuts, text_field="body" if "parquet" in name else None)[1].as_stats()])
    assert stats["files_without_text"] == [str(path)]
    assert str(path) in " ".join(reading_warnings(stats))


def test_text_in_a_later_range_counts_for_the_file(file):
    path = file('{"text": null}\n' * 9 + json.dumps({"text": "late"}))
    assert "files_without_text" not in read(path, cuts=(20, 40))[1].as_stats()


def test_a_build_names_such_a_file(build, corpus, file):
    assert "header.csv" in toy.warnings(build([corpus, file("id,text\n", "header.csv")]))
