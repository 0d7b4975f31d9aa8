"""Files with character offsets, from each labelling tool."""

import json
import random

import pytest

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from pipeline import InputError


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def regions(text, spans):
    """Counted as a browser counts."""

    def units(at):
        return len(text[:at].encode("utf-16-le")) // 2

    return [{"start": units(s), "end": units(e), "text": text[s:e], "labels": [kind]} for kind, s, e in spans]


def annotation(text, spans, **fields):
    return {"result": [{"type": "labels", "value": value} for value in regions(text, spans)], **fields}


def triples(spans):
    return [[start, end, kind] for kind, start, end in spans]


def objects(spans, *keys):
    return [dict(zip(keys, span, strict=True)) for span in spans]


def pubtator(number, text, spans):
    title, _, abstract = text.partition("\n")
    rows = [f"{number}\t{s}\t{e}\t{text[s:e].replace(chr(10), ' ')}\t{kind}\tD1\n" for kind, s, e in spans]
    return f"{number}|t|{title}\n{number}|a|{abstract}\n{''.join(rows)}{number}\tCID\tD1\tD2\n\n"


def brat(documents):
    files = {}
    for number, (text, spans) in enumerate(documents):
        rows = (f"T{s}\t{kind} {s} {e}\t{' '.join(text[s:e].split())}\n" for kind, s, e in spans)
        files |= {f"{number}.txt": text, f"{number}.ann": "".join(rows) + "#1\tAnnotatorNotes T1\tok\n"}
    return files


WRITERS = {
    "Label Studio": lambda docs: json.dumps(
        [{"data": {"url": "x", "body": t}, "annotations": [annotation(t, s)]} for t, s in docs], indent=1
    ),
    "Label Studio JSON-MIN": lambda docs: json.dumps(
        [{"id": n, "body": t} | ({"ner": regions(t, s)} if s else {}) for n, (t, s) in enumerate(docs)]
    ),
    "doccano": lambda docs: json_lines({"text": t, "label": triples(s), "Comments": []} for t, s in docs),
    "doccano with relations": lambda docs: json_lines(
        {"text": t, "entities": objects(s, "label", "start_offset", "end_offset")} for t, s in docs
    ),
    "doccano, as ner-tag writes": lambda docs: json_lines(
        {"text": t, "entities": objects(s, "type", "start", "end")} for t, s in docs
    ),
    "Prodigy": lambda docs: json_lines(
        {"text": t, "tokens": [{"id": 0}], "answer": "accept"}
        | ({"spans": objects(s, "label", "start", "end")} if s else {})
        for t, s in docs
    ),
    "spaCy": lambda docs: json.dumps([[t, {"entities": triples(s)[::-1]}] for t, s in docs], indent=2),
    "spaCy lines": lambda docs: json_lines([t, {"entities": triples(s)}] for t, s in docs),
    "spaCy annotator": lambda docs: json.dumps(
        {"classes": ["A"], "annotations": [None, *([t, {"entities": triples(s)}] for t, s in docs)]}
    ),
    "PubTator": lambda docs: "".join(pubtator(n, *document) for n, document in enumerate(docs)),
    "BRAT": brat,
}


@pytest.fixture
def read(tmp_path):
    def run(content):
        files = content if isinstance(content, dict) else {"file": content}
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        return read_annotations(str(tmp_path if files is content else tmp_path / "file"), AnnotationOptions())

    return run


def mentions(data):
    return [p.text[start:end] for p in data.flat().passages for _, start, end in p.spans]


def random_document(rng):
    words = rng.choices(
        ["Ann", "O'Neil", "🦦", "東京", "e\u0301", '"', "\\", "a|b", "𝒳y", "\u2028x", "กา"], k=12
    )
    text, spans = "", []
    for number, word in enumerate(words):
        start, text = len(text) + word.startswith("\u2028"), text + word
        if spans and rng.random() < 0.2:
            spans[-1] = (*spans[-1][:2], len(text))
        elif rng.random() < 0.15:
            spans.append((rng.choice(["A", "b-c"]), start, len(text)))
        text += "\n" if number == 5 else rng.choice([" ", ", ", "  "])
    return text, spans


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", WRITERS)
def test_spans_are_read_back_as_they_were_written(read, form, seed):
    rng = random.Random(seed)
    documents = [("Nothing is\nmarked here", []), *(random_document(rng) for _ in range(8))]
    data = read(WRITERS[form](documents))
    assert [(p.text, p.spans) for p in data.passages] == documents and form.startswith(data.form)
    counts = data.counts()
    assert (counts["documents"], counts["adjusted"], counts["dropped"]) == (9, 0, {})
    assert counts["spans"] == counts["entities"] == sum(len(spans) for _, spans in documents)


def test_every_span_is_kept_adjusted_or_dropped_for_a_reason(read):
    text = "🦦 The Bank of Oslo paid Ann Lee Smith ."
    spans = [("LOC", 14, 18), ("ORG", 6, 19), ("ORG", 6, 18), ("PER", 24, 31), ("PER", 28, 37), ("X", 1, 2)]
    tasks = [
        [
            annotation(text, spans[:1], was_cancelled=True),
            annotation(text, spans),
            annotation(text, spans[:1]),
        ],
        [annotation(text, spans[:1], was_cancelled=True)],
        [],
    ]
    data = read(json.dumps([{"data": {"text": text}, "annotations": some} for some in tasks]))
    counts = data.counts()
    assert mentions(data) == ["Bank of Oslo", "Ann Lee"] and (counts["spans"], counts["adjusted"]) == (9, 1)
    reasons = dict.fromkeys(["nested", "duplicate", "overlapping", "empty", "second opinion"], 1)
    assert counts["dropped"] == reasons | {"rejected": 2}
    assert counts["dropped_documents"] == {"rejected": 1, "unlabelled": 1} and len(data.documents) == 1
    assert counts["examples"]["nested"] == ["document 1 (line 1): LOC at 14-18 is 'Oslo'"]


def test_label_studio_takes_its_type_in_any_case(read):
    written = WRITERS["Label Studio"]([("Ada wrote.", [("PER", 0, 3)])])
    (passage,) = read(written.replace('"type": "labels"', '"type": "Labels"')).passages
    assert passage.spans == [("PER", 0, 3)]


def test_prodigy_rows_that_are_not_accepted_are_left_out(read):
    rows = [{"text": "Ann ran", "spans": [{"start": 0, "end": 3, "label": "P"}]}] * 3
    rows = [
        row | {"answer": answer} for row, answer in zip(rows, ["accept", "reject", "ignore"], strict=True)
    ]
    data = read(json_lines([*rows, {"text": "No one", "answer": "accept"}]))
    assert [p.text for p in data.passages] == ["Ann ran", "No one"]
    assert (data.counts()["spans"], data.counts()["dropped"]) == (3, {"rejected": 2})


@pytest.mark.parametrize("start", [16, 17])
def test_brat_with_a_discontinuous_span_and_line_ends_counted_either_way(read, start):
    spans = f"T1\tD 0 4;9 13\tleft lung\r\nT2\tD {start} {start + 3}\tflu\r\nR1\tIs Arg1:T1 Arg2:T2\r\n"
    data = read({"a.txt": "left old lung .\r\nflu", "a.ann": spans, "annotation.conf": "[entities]"})
    assert mentions(data) == ["flu"] and data.counts()["dropped"] == {"discontinuous": 1}


def test_one_wrong_quote_among_many_is_dropped(read):
    rows = "".join(f"T{n}\tX {4 * n} {4 * n + 3}\t{'abc' if n else 'xyz'}\n" for n in range(20))
    assert read({"a.txt": "abc " * 20, "a.ann": rows}).counts()["dropped"] == {"misquoted": 1}


@pytest.mark.parametrize("text", ["きのうミナトへ", "어제 서울에서", "ไปกรุงเทพมา"])
def test_entities_may_end_inside_a_run_of_some_scripts(read, text):
    assert mentions(read(json_lines([{"text": text, "label": [[3, 5, "LOC"]]}]))) == [text[3:5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WRITERS["doccano"]([("Ann", []), ("Bo", [("P", 0, 3)])]), "document 2.*within the text"),
        (WRITERS["doccano"]([("Ann", [("P", -1, 3)])]), "document 1.*within the text"),
        (
            WRITERS["spaCy"]([("Maeve left Oslo today", [("P", 1, 6), ("L", 12, 16)])]),
            "document 1.*inside words",
        ),
        (
            WRITERS["doccano"](
                [("abc " * 9, [("X", 4 * n + by, 4 * n + 3) for n in range(9)]) for by in (0, 1, 1)]
            ),
            "document 2.*18 of 27 spans end inside words",
        ),
        ("7|t|Ann left\n7|a|Oslo\n7\t0\t3\tOslo\tLOC\n", "article 7.*'Ann' for 'Oslo'"),
        ("7|t|Ann left\n7\t0\tthree\tAnn\tPER\n", "line 2.*a start"),
        ('{"text": "a", "label": [[0, 1, "X"]]}\n{"text": "a", "label": [[0, "X"]]}', "line 2.*end"),
        ('{"text": "a", "spans": [{"start": 0, "end": 1}]}', "line 1.*label"),
        ({"a.ann": "T1\tX 0 1\ta\n"}, "needs both"),
        ({"a.ann": "T1\tX zero 1\ta\n", "a.txt": "a"}, "a.ann, line 1"),
        ({"a.txt": "a"}, "no .ann files"),
    ],
    ids=lambda _: "",
)
def test_files_that_do_not_fit_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "documents", "spans"),
    [
        ("ncbi-pubtator/train.txt", 593, 5145),
        ("ncbi-pubtator/dev.txt", 100, 787),
        ("ncbi-pubtator/test.txt", 100, 960),
        ("ncbi-brat-dev", 100, 787),
        ("bsner.doccano.jsonl", 454, 444),
        ("street-ninja.spacy.json", 102, 205),
    ],
)
def test_real_files(real_data, name, documents, spans):
    counts = read_annotations(str(real_data / "spans" / name), AnnotationOptions()).counts()
    assert (counts["documents"], counts["spans"], counts["entities"]) == (documents, spans, spans)


def test_pubtator_and_brat_give_the_same_offsets(real_data):
    one, other = (
        sorted((p.text.strip(), p.spans) for p in read_annotations(str(path), AnnotationOptions()).passages)
        for path in (real_data / "spans/ncbi-pubtator/dev.txt", real_data / "spans/ncbi-brat-dev")
    )
    assert one == other
