"""The text and the id of a row."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally
from pipeline import InputError
from tests.maskmill.corpus.samples import (
    arrow,
    documents_of,
    read,
    wet,
)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (",text\n0,a b\n1,c d\n", {}),
        ("sep=;\nid;Text\n1;a b\n;\n\n2;c d\n", {}),
        ("Monthly export,\n,\nid,text\n1,a b\n2,c d\n", {}),
        ("id,review\n1,a b\n2,c d\n", {}),
        ("id,text,Recommend?,2019\n1,a b,x,y\n2,c d,x,y\n", {}),
        ('{"id": "d1", "doc": {"text": "a b"}}\n{"id": "d2", "doc": {"text": "c d"}}', {}),
        ('{"title": "x y", "content": ["a b"]}\n{"title": "x y", "content": ["c d"]}', {}),
        ('"a\\u0020b"\n"c d"\n', {}),
        ("text\na b\nc d\n", {}),
        ("pos\ta b\nneg\tc d\n", {"text_field": "2"}),
        ('{"title": "x y", "Story": "a b"}\n{"Story": null}\n\n{"Story": "c d"}', {"text_field": "story"}),
        ('{\n "text": "a b"\n}\n{\n "text": "c d"\n}', {}),
        ('{"text": "a b", "score": NaN}\n\ufeff{"text": ["c d"]}\n', {}),
    ],
)
def test_rows_as_exports_have_them(file, content, flags):
    assert read(file(content), **flags)[0] == ["a b", "c d"]


def test_text_without_spaces_is_preferred_to_a_date(file):
    assert read(file('{"review": "今天天气很好。", "time": "2020-01-01 10:00"}\n'))[0] == ["今天天气很好。"]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ('{"question": "a b", "answer": "c d"}\n', {}, "--text-field: question, answer"),
        ("id,text\n1,a\n", {"text_field": "body", "format": "csv"}, "no field 'body'.*id, text"),
        ("1\ta b.\n2\tc d.\n3\te f.\n", {}, "no header.*--text-field 2"),
    ],
)
def test_an_unclear_field_is_asked_for(file, content, flags, message):
    with pytest.raises(InputError, match=message):
        read(file(content), on_error="skip", **flags)


def in_rows(kind, rows):
    if kind == "parquet":
        out = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows), out)
        return out.getvalue()
    if kind == "csv":
        out = io.StringIO()
        csv.writer(out).writerows([rows[0], *(row.values() for row in rows)])
        return out.getvalue()
    return {"arrow": arrow, "json": json.dumps, "jsonl": lambda rows: "\n".join(map(json.dumps, rows))}[kind](
        rows
    )


KINDS = ["jsonl", "json", "csv", "parquet", "arrow"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_field_that_fills_late_is_not_passed_over(file, kind):
    rows = [{"n": n, "heading": f"Part {n} of it", "story": None, "label": None} for n in range(150)]
    rows[-1]["label"] = "good"
    assert len(read(file(in_rows(kind, rows)))[0]) == 150
    rows[-1]["story"] = "It was late."
    with pytest.raises(InputError, match="--text-field: heading, story"):
        read(file(in_rows(kind, rows)), on_error="skip")
    assert read(file(in_rows(kind, rows)), text_field="story")[0] == ["It was late."]


@pytest.mark.parametrize("kind", KINDS)
def test_ids_from_a_field(file, kind):
    path = file(in_rows(kind, [{"Key": 0, "text": "a"}, {"Key": None, "text": "b"}, {"Key": 9, "text": "c"}]))
    found, tally = documents_of(path, id_field="key", on_error="skip")
    assert [(d.id, d.text) for d in found] == [("0", "a"), ("9", "c")] and tally.counts["skipped"] == 1
    with pytest.raises(InputError, match=r"no field 'url'.*--id-field: Key, text"):
        read(path, id_field="url")
    if kind != "jsonl":
        assert [d.id for d in documents_of(path)[0]] == [f"{path}#{n}" for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("content", "field", "expected"),
    [
        ('<doc id="12" title="A b">\ntext\n</doc>\n', "title", "A b"),
        ('{"meta": {"url": "u"}, "text": "a"}', "meta.url", "u"),
        (in_rows("parquet", [{"meta": {"url": "u"}, "text": "a"}]), "meta.url", "u"),
        (wet(["a"]), "warc-target-uri", "page0"),
        ("77|t|A title\n77|a|More\n", "id", "77"),
    ],
    ids=["wikiextractor", "jsonl", "parquet", "wet", "pubtator"],
)
def test_ids_from_what_a_format_has(file, content, field, expected):
    assert [document.id for document in documents_of(file(content), id_field=field)[0]] == [expected]


def test_an_id_field_for_plain_text_is_remarked(file, caplog):
    plan_corpus([str(file("a b\n"))], CorpusOptions(id_field="id"), 1)
    assert "has no fields for --id-field" in caplog.text


def test_whole_documents_are_left_as_they_are(file):
    path, options = file('{"text": " a\\r\\nb "}\n{"text": null}\n'), CorpusOptions()
    task = plan_corpus([str(path)], options, 1).tasks[0]
    assert [document.text for document in read_whole_documents(task, options, Tally())] == [" a\r\nb ", ""]


CHANNEL = {
    "name": "mill",
    "posts": [{"ts": 1, "text": "a b"}, {"ts": 2, "call": True}, {"ts": 3, "text": "c d"}],
}


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "arrow"])
@pytest.mark.parametrize("text_field", ["posts.text", None])
def test_each_object_of_a_nested_list_is_a_document(file, kind, text_field):
    path = file(in_rows(kind, [CHANNEL, {"name": "idle", "posts": []}]))
    found, tally = documents_of(path, text_field=text_field, id_field="name")
    assert [(document.id, document.text) for document in found] == [("mill.1", "a b"), ("mill.3", "c d")]
    assert tally.counts["empty_documents"] == 1


def test_lists_within_lists_and_text_in_runs(file):
    runs = {"ts": 9, "text": ["Ask ", {"type": "mention", "text": "Ada"}, "."]}
    export = {"about": "An export of chats", "chats": {"list": [CHANNEL, {"posts": [runs]}]}}
    path = file(json.dumps(export, indent=1))
    with pytest.raises(InputError, match=r"--text-field: about, .*chats\.list\.posts\.text"):
        read(path)
    flags = {"text_field": "chats.list.posts.text"}
    assert read(path, **flags)[0] == ["a b", "c d", "Ask Ada."]
    assert [document.id for document in documents_of(path, **flags)[0]] == [
        f"{path}#1.{n}" for n in (1, 3, 4)
    ]
    by_time = documents_of(path, id_field="chats.list.posts.ts", **flags)[0]
    assert [document.id for document in by_time] == ["1", "3", "9"]
