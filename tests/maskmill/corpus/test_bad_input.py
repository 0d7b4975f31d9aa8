"""Bad rows, damaged files and the limits."""

import gzip
import json
import random

import pytest

from maskmill.corpus import input_file
from pipeline import InputError
from tests import toy
from tests.maskmill.corpus.samples import COMPRESSORS, FORMATS, TEXTS, arrow, parquet, read, wet


@pytest.mark.parametrize(
    ("content", "line", "message", "kept"),
    [
        (b"a\ncaf\xe9\nb\n", 2, "--encoding", ["a", "b"]),
        (b"a\n" * 3000 + b"x\0y\n", 3001, "NUL", ["a"] * 3000),
        (b'{"text": "a"}\n{"text": \n{"text": "b"}\n', 2, "not valid JSON", ["a", "b"]),
        (b'```jsonl\n{"text": "a"}\n', 1, "not valid JSON", ["a"]),
        (b'{"text": "a"}\n{"body": "x"}\n', 2, "no field 'text'", ["a"]),
        (b'{"version": "1.1", "data": [["a b"]]}', 1, "'data' is not text", []),
        (b'{"text": "a"}\n{"text": 5}\n', 2, "not text", ["a"]),
        (b'{"text": "a"}\n{"text": "\\ud83d"}\n', 2, "Unicode", ["a"]),
        (b'[{"text": "a"},\n{"text": "b"}', 2, "never closed", ["a", "b"]),
        (b'[{"text": "a"},\n\n{"text" "b"}]', 3, "not valid JSON", ["a"]),
        (b"id,text\n1,a\n2,x,y\n3,b\n", 3, "3 columns", ["a", "b"]),
        (b'id,text\n1,a\n2,"x\n3,b\n', 3, "malformed", ["a", "b"]),
        (b'id,text\n1,"a"\n2,"x\ncaf\xe9"\n', 4, "--encoding", ["a"]),
        (b'<doc id="1">\na\n</doc>\n<doc id="2">\nx\n', 4, "never closed", ["a"]),
        (b'<doc id="1">\na\n</doc>\nstray\n', 4, "outside", ["a"]),
        (b"\x89PNG\r\n\x1a\n\0\0", 1, "binary", []),
        (random.Random(0).randbytes(5000), 1, "binary", []),
        (parquet(TEXTS)[:-9], 1, "Parquet", []),
        (arrow([{"text": "a"}])[:-20], 1, "Arrow", []),
        (wet(["a", "bcdefg"]).encode()[:-7], 15, "cut short", ["a"]),
        (wet(["<p>a"], "response").encode(), 8, "WET files", []),
        (b"1|t|a\n1|a|b\n2|a|c\n", 3, "of the title above", ["a\nb"]),
        (b"<html>\ncaf\xe9", 2, "--encoding", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_stops_with_its_line_or_is_counted(file, content, line, message, kept):
    with pytest.raises(InputError, match=rf"corpus, line {line}\b.*{message}.*--on-error skip"):
        read(file(content))
    found, tally = read(file(content), on_error="skip")
    assert (found, tally.counts["skipped"], tally.problems[0].row.line) == (kept, 1, line)


@pytest.mark.parametrize("name", ["gz", "bz2", "xz", "zst"])
def test_damaged_archives_are_noticed(file, name):
    member = COMPRESSORS[name](FORMATS["jsonl"](TEXTS).encode())
    for content in (member[:-3], member[:50], member + member[:50], member + b"X" + member[1:]):
        with pytest.raises(InputError, match=r"line \d+.*archive is (truncated|damaged)"):
            read(file(content))
    assert read(file(member + member[:20]), on_error="skip")[0] == TEXTS


def test_skipped_examples_are_kept_with_the_dataset(build, file):
    path = file(FORMATS["jsonl"](TEXTS) + "oops\n" * 3)
    stats = toy.manifest(build(path, on_error="skip"))["stats"]
    assert stats["skipped"] == 3
    assert [(e["path"], e["line"], e["text"]) for e in stats["skipped_examples"]] == [
        (str(path), n, "oops") for n in (26, 27, 28)
    ]


def test_a_bomb_is_refused_at_the_stated_limit(file):
    with pytest.raises(InputError, match="limit of 100 times"):
        read(file(gzip.compress(b"a" * (1 << 20)) * 1000))


def test_an_endless_row_is_refused_at_the_stated_limit(file, monkeypatch):
    monkeypatch.setattr(input_file, "LONGEST_ROW", 1000)
    path = file(json.dumps({"text": "x" * 5000}) + '\n{"text": "b"}\n')
    with pytest.raises(InputError, match=r"line 1.*limit of 1,000"):
        read(path)
    found, tally = read(path, on_error="skip")
    assert (found, tally.counts["skipped"]) == (["b"], 1)
