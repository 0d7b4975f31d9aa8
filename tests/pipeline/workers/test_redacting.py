"""`redact` on every format: nothing planted survives, and nothing else changes."""

import csv
import datetime
import gzip
import io
import json
import random
import re
import shutil
import signal
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stdnum import luhn
from xopen import xopen

import pipeline
from maskmill import InputError, Redactor
from maskmill.annotators.patterns.annotator import Patterns
from tests import toy

pytestmark = pytest.mark.usefixtures("inline")

EXPORT = toy.ROOT / "tests/format_3/export"
EMAIL = "ann@planted.org"
CARD = "4111111111111111"
FILLER = [
    "the",
    "Zoë",
    "said,",
    '"so"',
    "a\\b",
    "東京",
    "😀",
    "x;y",
    "it's",
    "3.50",
    "(no)",
    "=1",
    "\u2028ok",
]


def redact(folder, output="out", **flags):
    return pipeline.redact_corpus(folder / "in", folder / output, **{"patterns": "all", "workers": 1} | flags)


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def write(folder, files):
    for name, content in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(content.encode() if isinstance(content, str) else content)


def redacted(folder, name, content, **flags):
    """Returns what becomes of one file, and the summary."""
    write(folder, {name: content})
    summary = redact(folder, **flags)
    return (folder / "out" / name).read_bytes(), summary


def planted_rows(seed, count):
    """Returns rows of three strings with planted values, and the same rows as they must come out."""
    rng = random.Random(seed)
    rows = []
    expected = []
    for _ in range(count):
        numbers = {"EMAIL": 0, "CARD": 0}
        cells = []
        for _ in range(3):
            words = [("Word", "Word")]
            for word in rng.choices([*FILLER, "EMAIL", "CARD"], k=rng.randrange(8)):
                if word in numbers:
                    numbers[word] += 1
                    digits = "4929" + "".join(rng.choices("0123456789", k=11))
                    card = rng.choice(["", " ", "-"]).join(
                        re.findall("....", digits + luhn.calc_check_digit(digits))
                    )
                    value = card if word == "CARD" else f"é{rng.getrandbits(30):x}.x@planted.org"
                    words += [(value, f"[{word}_{numbers[word]}]"), ("and", "and")]
                else:
                    words.append((word, word))
            cells.append([" ".join(side) for side in zip(*words, strict=True)])
        rows.append([cell[0] for cell in cells])
        expected.append([cell[1] for cell in cells])
    return rows, expected


def nested(row):
    return {
        "text": row[0],
        "n": 1.50,
        "meta": {"tags": [row[1], None], "deep": [{"note": row[2]}], "ok": True},
    }


def as_table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(
        [["text", "note", "to"], *([a, f"{b}\r\nend", c] for a, b, c in rows)]
    )
    return out.getvalue()


def as_parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(map(nested, rows))), out, row_group_size=40, compression="none")
    return out.getvalue()


def as_lines(rows, **style):
    return "".join(json.dumps(nested(row), **style) + "\n" for row in rows)


WRITERS = {
    "lines.txt": lambda rows: "".join(" ".join(row) + "\n" for row in rows).encode(),
    "paragraphs.txt": lambda rows: "\r\n \r\n".join("\r\n".join(row) for row in rows).encode("utf-8-sig"),
    "wide.txt": lambda rows: ("\ufeff" + "\n\n".join("\n".join(row) for row in rows)).encode("utf-16-be"),
    "escaped.jsonl": lambda rows: as_lines(rows).encode(),
    "deep/er/raw.jsonl": lambda rows: as_lines(rows, ensure_ascii=False, separators=(" ,", ":\t")).encode(),
    "packed.jsonl.gz": lambda rows: gzip.compress(as_lines(rows).encode()),
    "array.json": lambda rows: json.dumps(list(map(nested, rows)), indent=3).encode("utf-8-sig"),
    "excel.csv": lambda rows: as_table(rows, delimiter=";").encode("utf-8-sig"),
    "quoted.csv": lambda rows: as_table(rows, quoting=csv.QUOTE_ALL, lineterminator="\n").encode(),
    "excel.tsv": lambda rows: as_table(rows, delimiter="\t").encode("utf-16"),
    "bare.tsv": lambda rows: "\n".join(map("\t".join, [["text", "b", "c"], *rows])).encode(),
    "rows.parquet": as_parquet,
}


def content_of(name, stored):
    if name.endswith(".parquet"):
        table = pq.read_table(io.BytesIO(stored))
        return table.schema, table.to_pylist()
    return gzip.decompress(stored) if name.endswith(".gz") else stored


@pytest.mark.parametrize(("seed", "count"), [(0, 1), (1, 30), pytest.param(2, 500, marks=pytest.mark.slow)])
def test_in_every_format_planted_values_go_and_all_else_stays(tmp_path, monkeypatch, seed, count):
    monkeypatch.setattr("pipeline.jobs.run._SMALLEST_PART", 20_000)  # The larger files are split.
    rows, expected = planted_rows(seed, count + 1)
    write(tmp_path, {name: writer(rows) for name, writer in WRITERS.items()} | {"empty.txt": b""})
    summary = redact(tmp_path)
    output = files_of(tmp_path / "out")
    assert output.keys() == {*WRITERS, "empty.txt", ".redaction.json"}
    for name, writer in WRITERS.items():
        assert content_of(name, output[name]) == content_of(name, writer(expected)), name
    assert not any(b"planted" in content for content in output.values())
    assert summary["documents"] == len(rows) * len(WRITERS)
    assert summary["replaced"].get("CARD", 0) == str(expected).count("[CARD_") * len(WRITERS)


def test_other_formats_become_json_lines(tmp_path):
    arrow = pa.BufferOutputStream()
    table = pa.table({"a": [f"to {EMAIL}"], "day": [datetime.date(2020, 1, 2)], "raw": [EMAIL.encode()]})
    with pa.ipc.new_stream(arrow, table.schema) as writer:
        writer.write_table(table)
    page = f'<html><body><a href="mailto:{EMAIL}">Mail {EMAIL}</a></body></html>'
    wiki = f'<doc id="{EMAIL}" title="T">\nT\nPay {CARD}.\n</doc>\n'
    write(
        tmp_path,
        {"page.html": page, "wiki.gz": gzip.compress(wiki.encode()), "t.arrow": bytes(arrow.getvalue())},
    )
    redact(tmp_path, id_field="id")
    rows = {
        name: json.loads(content_of(name, content)) for name, content in files_of(tmp_path / "out").items()
    }
    del rows[".redaction.json"]
    assert rows == {
        "page.html.jsonl": {"id": "page.html.jsonl#1", "text": "Mail [EMAIL_1]"},
        "wiki.jsonl.gz": {"id": "[EMAIL_1]", "text": "T\nPay [CARD_1]."},
        "t.arrow.jsonl": {"a": "to [EMAIL_1]", "day": "2020-01-02", "raw": "[EMAIL_1]"},
    }


def test_numbers_keys_and_repeated_keys_are_read(tmp_path):
    row = (
        '{"id": 4155550132, "cc": [CC, CC.0], "phone": 4155550132, "by": {"EM": 1e2}, "t": "EM", "t": 0.10}\n'
    )
    content, summary = redacted(
        tmp_path, "a.jsonl", row.replace("CC", CARD).replace("EM", EMAIL), keep_field="id"
    )
    expected = (
        '{"id": 4155550132, "cc": ["[CARD_1]", "[CARD_1]"], "phone": "[PHONE_1]", "by": {"[EMAIL_1]": 1e2}, '
    )
    assert content.decode() == expected + '"t": "[EMAIL_1]", "t": 0.10}\n'
    assert summary["fields"] == {
        "(names of fields)": {"action": "redacted", "replaced": 1},
        "by.*": {"action": "copied", "replaced": 0},
        "cc": {"action": "searched", "replaced": 2},
        "id": {"action": "kept", "replaced": 0},
        "phone": {"action": "searched", "replaced": 1},
        "t": {"action": "redacted", "replaced": 1},
    }


def test_a_kept_field_is_copied_with_all_below_it(tmp_path, caplog):
    row = {"meta": {"a": [EMAIL], "b": EMAIL}, "metal": EMAIL, "x": {"y": EMAIL, "z": EMAIL}}
    content, _ = redacted(tmp_path, "a.jsonl", json.dumps(row), keep_field=["meta", "x.y", "absent"])
    assert json.loads(content) == row | {"metal": "[EMAIL_1]", "x": {"y": EMAIL, "z": "[EMAIL_1]"}}
    assert "No row has a field absent" in caplog.text


def test_titles_headers_and_file_names_are_read(tmp_path):
    write(
        tmp_path,
        {f"{EMAIL}/{CARD}.csv": f"Made by {EMAIL},\n\nname,{EMAIL}\nBo,{CARD}\n", "b@c.org.txt": "Hi\n"},
    )
    redact(tmp_path)
    output = files_of(tmp_path / "out")
    assert b"planted" not in output.pop(".redaction.json")
    assert output == {
        "[EMAIL_1]/[CARD_1].csv": b"Made by [EMAIL_1],\n\nname,[EMAIL_1]\nBo,[CARD_1]\n",
        "[EMAIL_2].txt": b"Hi\n",
    }


def test_parquet_keeps_its_types_and_hides_nothing(tmp_path):
    columns = {
        "kind": pa.DictionaryArray.from_arrays([0, 1], ["a", EMAIL, "unused@planted.org"]),
        "number": [int(CARD), 123456],
        "exact": [Decimal(CARD), None],
        "raw": [EMAIL.encode(), b"\xff" + EMAIL.encode()],
        "pairs": pa.array([[(EMAIL, CARD)], None], pa.map_(pa.string(), pa.large_string())),
        "fixed": pa.array([["a", EMAIL], ["b", "c"]], pa.list_(pa.string(), 2)),
        "at": pa.array(
            [{"when": 1, "who": EMAIL}, None], pa.struct({"when": pa.timestamp("ns"), "who": pa.string()})
        ),
        EMAIL: [True, False],
    }
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table(columns, metadata={"by": EMAIL}), tmp_path / "in/a.parquet", compression="none")
    summary = redact(tmp_path)
    before, after = (pq.read_table(tmp_path / folder / "a.parquet") for folder in ("in", "out"))
    assert after.schema.types == before.schema.types
    assert after.schema.metadata == {b"by": b"[EMAIL_1]"}
    assert after["at"].combine_chunks().field("when") == before["at"].combine_chunks().field("when")
    assert after.drop_columns("at").to_pydict() == {
        "kind": ["a", "[EMAIL_1]"],
        "number": [None, 123456],
        "exact": [None, None],
        "raw": [b"[EMAIL_1]", None],
        "pairs": [[("[EMAIL_1]", "[CARD_1]")], None],
        "fixed": [["a", "[EMAIL_1]"], ["b", "c"]],
        "[EMAIL_1]": [True, False],
    }
    assert not any(b"planted" in content for content in files_of(tmp_path / "out").values())
    assert summary["fields"]["raw"]["action"] == "emptied"


BAD_FILES = {
    "a.jsonl": (f'{{"text": "a"}}\n{{"text": "{EMAIL}\n{{"text": "b"}}\n', '{"text": "a"}\n{"text": "b"}\n'),
    "a.csv": (f"id,text\n1,a\n2,b,{EMAIL}\n3,c\n4,d\n", "id,text\n1,a\n3,c\n4,d\n"),
    "a.txt": (f"One.\n{EMAIL} \udcff\nTwo.\n", "One.\nTwo.\n"),
    "a.json": (
        f'[{{"text": "a"}},\n{{"text": "{EMAIL}\udcff"}},\n{{"text": "b"}}]',
        '[{"text": "a"},\nnull,\n{"text": "b"}]',
    ),
    "cut.json": (f'[{{"text": "a"}},\n{{"text": "{EMAIL}', '[{"text": "a"},\nnull]\n'),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_row_is_neither_copied_nor_quoted(tmp_path, caplog, name):
    content, expected = BAD_FILES[name]
    write(tmp_path, {name: content.encode(errors="surrogateescape")})
    with pytest.raises(InputError, match=r"line \d.*--on-error skip") as refusal:
        redact(tmp_path)
    summary = redact(tmp_path, on_error="skip")
    assert (tmp_path / "out" / name).read_text() == expected
    assert summary["stats"]["skipped"] == 1
    assert "planted" not in f"{refusal.value} {caplog.text} {files_of(tmp_path / 'out')}"


def test_the_job_does_what_a_redactor_does_and_spreads_a_name_through_its_row(tmp_path):
    texts = ["w5 W6 w0x w1 w7 w2", f"w7 w2 w5 {EMAIL}"]
    rows = "".join(json.dumps({"text": text, "n": 12}) + "\n" for text in texts)
    content, summary = redacted(tmp_path, "a.jsonl", rows, model=EXPORT, patterns=())
    assert [json.loads(line)["text"] for line in content.splitlines()] == list(
        Redactor(EXPORT).redact_all(texts)
    )
    assert summary["replaced"]["PER"] >= 1


def test_in_a_short_text_file_a_value_spreads_beyond_its_line(tmp_path):
    (tmp_path / "own.tsv").write_text("MRN\tMRN (?P<entity>\\d+)\n")
    content, _ = redacted(tmp_path, "a.txt", "MRN 739146\nSee 739146.\n", patterns=tmp_path / "own.tsv")
    assert content == b"MRN [MRN_1]\nSee [MRN_1].\n"


def test_surrogates_agree_across_files_and_the_key_is_in_no_output(tmp_path):
    write(tmp_path, {"a.txt": f"{EMAIL}\n", "b.csv": f"text,n\n{EMAIL},1\n", "key": "open sesame"})
    redact(tmp_path, replace="surrogate", key_file=tmp_path / "in/key")
    output = files_of(tmp_path / "out")
    assert re.fullmatch(rb"\S+@example\.\w+\n", output["a.txt"])
    assert output["b.csv"] == b"text,n\n" + output["a.txt"].strip() + b",1\n"
    assert "key" not in output
    assert not any(b"sesame" in content for content in output.values())


def test_the_input_is_never_written_over(tmp_path):
    write(tmp_path, {"a.txt": EMAIL})
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for output in ("in", "link", "."):
        with pytest.raises(InputError, match="never written over"):
            redact(tmp_path, output, overwrite=True)
    assert files_of(tmp_path / "in") == {"a.txt": EMAIL.encode()}


def test_two_files_never_share_an_output(tmp_path):
    write(tmp_path, {"a.html": "<html><p>One</p></html>", "a.html.jsonl": '{"text": "Two"}\n'})
    with pytest.raises(InputError, match="Two input files"):
        redact(tmp_path)


def test_the_command_refuses_without_a_model_and_its_cure_works(tmp_path, data_command):
    write(tmp_path, {"a.csv": f"name,email\nBo,{EMAIL}\n"})
    command = "redact", "--input", tmp_path / "in/a.csv", "--output", tmp_path / "out"
    assert "--patterns all" in data_command(*command, status=2).err
    assert re.search(r"email +redacted +1", data_command(*command, "--patterns", "all").out)
    assert (tmp_path / "out/a.csv").read_text() == "name,email\nBo,[EMAIL_1]\n"


@pytest.mark.slow
def test_killed_and_run_again_the_job_gives_the_same_bytes(tmp_path):
    rows, _ = planted_rows(0, 600)
    names = "escaped.jsonl", "packed.jsonl.gz", "rows.parquet", "excel.csv"
    write(tmp_path, {name: WRITERS[name](rows) for name in names} | {"../key": "k"})
    flags = "--model", EXPORT, "--replace", "surrogate", "--key-file", tmp_path / "key"
    command = "-m", "pipeline", "redact", "--input", tmp_path / "in", *flags, "--output"
    toy.run(*command, tmp_path / "whole", "--workers", 2)
    job = toy.start(*command, tmp_path / "out", "--workers", 1)
    toy.wait_for(lambda: list(tmp_path.glob("out/.maskmill-parts/*/finished")), job)
    job.kill()
    toy.finish(job, -signal.SIGKILL)
    assert "Going on from" in toy.run(*command, tmp_path / "out", "--workers", 1).err
    assert files_of(tmp_path / "out") == files_of(tmp_path / "whole")


@pytest.mark.slow
def test_from_a_bucket_into_a_bucket(bucket, monkeypatch):
    monkeypatch.setattr("pipeline.jobs.run._SMALLEST_PART", 4000)
    rows, expected = planted_rows(0, 100)
    names = "deep/er/raw.jsonl", "packed.jsonl.gz", "rows.parquet"
    for name in names:
        bucket.put(f"private/{name}", WRITERS[name](rows))
    pipeline.redact_corpus(f"{bucket.url}/private", f"{bucket.url}/redacted", patterns="all", workers=1)
    for name in names:
        assert content_of(name, bucket.get(f"redacted/{name}")) == content_of(name, WRITERS[name](expected))


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst"])
def test_a_file_is_compressed_as_it_was(tmp_path, suffix):
    (tmp_path / "in").mkdir()
    with xopen(tmp_path / f"in/a.{suffix}", "w", threads=0) as file:
        file.write(f"To {EMAIL}\n")
    redact(tmp_path)
    with xopen(tmp_path / f"out/a.{suffix}", threads=0) as file:
        assert file.read() == "To [EMAIL_1]\n"


def test_the_stored_samples_still_open(tmp_path):
    stored = toy.ROOT / "tests/format_4"
    patterns = Patterns.from_bytes((stored / "patterns.json").read_bytes(), "patterns.json")
    assert [span.type for span in patterns.matches(f"{EMAIL} case 17")] == ["EMAIL", "CASE"]
    shutil.copytree(stored / "redacted", tmp_path / "out")
    redacted(tmp_path, "b.txt", "Hi\n", overwrite=True)
    assert files_of(tmp_path / "out").keys() == {"b.txt", ".redaction.json"}
