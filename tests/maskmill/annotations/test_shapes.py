"""JSON and tables that are read by their shape, whatever their names."""

import json
import random

import pyarrow
import pyarrow.parquet
import pytest

from maskmill import InputError
from tests.maskmill.annotations.files import found, read_path

TEXT = "Ilse Brandt flew to Velm."
SPANS = [("PER", 0, 11, "Ilse Brandt"), ("LOC", 20, 24, "Velm")]
BOTH = [("PER", "Ilse Brandt"), ("LOC", "Velm")]


def spans(*keys):
    """The spans as objects with these names for the type, the start, the end and, if given, the quote."""
    return [dict(zip(keys, span, strict=False)) for span in SPANS]


USUAL = spans("label", "start", "end")
ROWS = {
    "Presidio": {
        "full_text": TEXT,
        "masked": "{{PER}} flew to {{LOC}} the other day.",
        "spans": spans("entity_type", "start_position", "end_position", "entity_value"),
    },
    "masks": {
        "target_text": "[PER] flew to [LOC] the other day.",
        "source_text": TEXT,
        "privacy_mask": spans("label", "start", "end", "value"),
    },
    "LangExtract": {
        "text": TEXT,
        "extractions": [
            {"extraction_class": t, "extraction_text": q, "char_interval": {"start_pos": s, "end_pos": e}}
            for t, s, e, q in SPANS
        ]
        + [{"extraction_class": "PER", "extraction_text": "Nobody", "char_interval": None}],
    },
    "spaCy's to_json": {
        "text": TEXT,
        "ents": USUAL,
        "sents": [{"start": 0, "end": 25}],
        "tokens": [{"id": 0, "start": 0, "end": 4, "tag": "NNP"}],
    },
    "Dataturks": {
        "content": TEXT,
        "annotation": [
            {"label": [t], "points": [{"start": s, "end": e - 1, "text": q}]} for t, s, e, q in SPANS
        ],
    },
    "Comprehend": {"File": "a.txt", "Text": TEXT, "Entities": spans("Type", "BeginOffset", "EndOffset")},
    "lengths": {
        "body": TEXT,
        "found": [{"category": t, "offset": s, "length": e - s} for t, s, e, _ in SPANS],
    },
    "nested": {
        "source": TEXT,
        "job": {"annotations": {"entities": spans("label", "startOffset", "endOffset")}},
    },
    "pairs": {
        "text": TEXT,
        "entities": [{"type": t, "offsets": [[s, e]], "text": [q]} for t, s, e, q in SPANS],
    },
    "like a task": {"data": {"text": TEXT}, "annotations": USUAL},
    "unknown names": {"satz": TEXT, "funde": spans("art", "von", "bis", "wort")},
    "type first": {"text": TEXT, "marks": [[t, s, e] for t, s, e, _ in SPANS]},
    "quote first": {"text": TEXT, "marks": [[q, s, e, t] for t, s, e, q in SPANS]},
    "quote before type": {"text": TEXT, "marks": [[s, e, q, t] for t, s, e, q in SPANS]},
    "numbers as strings": {"text": TEXT, "label": [[str(s), float(e), t] for t, s, e, _ in SPANS]},
    "Rasa": {
        "rasa_nlu_data": {
            "common_examples": [
                {
                    "text": TEXT,
                    "entities": [each | {"value": "x_1"} for each in spans("entity", "start", "end")],
                },
                {"text": "Hello", "intent": "greet"},
            ]
        }
    },
    "relations": {
        "text": TEXT,
        "entities": USUAL,
        "relations": [{"id": 1, "from_id": 1, "to_id": 2, "type": "visits"}],
        "pages": [{"width": 3, "height": 9, "unit": "cm"}],
    },
    "tags as labels": {
        "text": TEXT,
        "label": [[0, 4, "B-PER"], [5, 11, "I-PER"], [12, 16, "O"], [20, 24, "B-LOC"]],
    },
    "words beside a text": {
        "text": TEXT,
        "tokens": ["Ilse", "Brandt", "flew", "to", "Velm", "."],
        "entities": [
            {"type": "PER", "start": 0, "end": 2},
            {"type": "LOC", "start": 4, "end": 5, "text": "Velm"},
        ],
    },
    "characters beside words": {"text": TEXT, "tokens": TEXT.split(), "spans": USUAL},
    "characters beside words, under any name": {"source": TEXT, "tokens": TEXT.split(), "ner": USUAL},
    "wordpieces": {
        "tokens": ["[CLS]", "Il", "##se", "Brandt", "to", "Ve", "##l", "##m", "[SEP]"],
        "ner_tags": ["O", "B-PER", "B-PER", "I-PER", "O", "B-LOC", "X", "X", "O"],
    },
}


@pytest.mark.parametrize("shape", ROWS)
def test_each_shape_gives_the_same_spans(read, shape):
    assert found(read([ROWS[shape]])) == BOTH


@pytest.mark.parametrize("shape", ["Presidio", "Dataturks", "Comprehend", "Rasa"])
def test_rows_may_lie_inside_an_object(read, shape):
    assert found(read(json.dumps({"version": 2, "rows": [ROWS[shape]] * 2}, indent=1))) == BOTH * 2


def test_parquet_with_spans(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([{"text": TEXT, "ents": USUAL}]), tmp_path / "file")
    assert found(read_path(tmp_path / "file")) == BOTH


def test_argilla_uses_the_first_submitted_response_and_leaves_out_what_is_pending(read):
    responses = [
        {"value": USUAL[:1], "user_id": "a", "status": "draft"},
        {"value": USUAL, "user_id": "b"},
        {"value": USUAL[1:], "user_id": "c"},
    ]
    record = {"fields": {"text": TEXT}, "suggestions": {"ner": {"value": USUAL[:1]}}}
    done = record | {"responses": {"ner": responses}, "status": "completed"}
    data = read(json.dumps([record | {"responses": {}, "status": "pending"}, done]))
    assert found(data) == BOTH
    assert len(data.passages) == 1
    assert data.dropped == {"second opinion": 1}


@pytest.mark.parametrize("seed", range(8))
def test_quotes_settle_the_unit_and_whether_ends_are_inclusive(read, seed):
    rng = random.Random(seed)
    encoding, size = [("utf-8", 1), ("utf-16-le", 2), ("utf-32-le", 4)][seed % 3]
    is_inclusive = seed % 2
    rows, expected = [], []
    for _ in range(6):
        text, marks = "", []
        for word in rng.choices(["Zoë", "🦦", "東京", "Velm", "ran"], k=10):
            start = len(text.encode(encoding)) // size
            text += word + " "
            if word in ("Velm", "ran"):
                marks.append(
                    {"from": start, "to": start + len(word) - is_inclusive, "tag": "X", "quote": word}
                )
                expected.append(("X", word))
        rows.append({"doc": text, "marks": marks})
    assert found(read(rows)) == expected


def test_ids_of_concepts_are_kept(read, tmp_path):
    marks = [USUAL[0] | {"id": 7, "kb_id": "Q1"}, USUAL[1] | {"id": 8, "concept": None}]
    assert read([{"text": TEXT, "entities": marks}]).passages[0].concepts == {("PER", 0, 11): "Q1"}
    pubtator = "7|t|Ilse Brandt\n7\t0\t4\tIlse\tA\tD1|D2\n7\t5\t11\tBrandt\tA\t-1\n"
    assert read(pubtator, rename="A=B").passages[0].concepts == {("B", 0, 4): "D1|D2"}
    read(b"Ilse\tB-A\n", "a.txt")
    brat = read("N1\tReference T1 Wiki:5\tIlse\nT1\tA 0 4\tIlse\n", "a.ann")
    assert brat.passages[0].concepts == {("A", 0, 4): "Wiki:5"}


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": 1, "text": TEXT, "label": [], "Comments": []}] * 2,
        [{"content": TEXT, "entities": []}] * 2,
        [{"text": TEXT, "answer": "accept", "_input_hash": number} for number in (1, 2)],
        [[TEXT, {"entities": []}]] * 2,
        [
            {"id": number, "text": TEXT, "annotator": 1, "annotation_id": 4, "created_at": ""}
            for number in (1, 2)
        ],
    ],
)
def test_a_file_with_no_spans_is_negative_examples(read, rows):
    data = read(rows)
    assert [(each.text, each.spans, each.labelled_by) for each in data.passages] == [(TEXT, [], None)] * 2


@pytest.mark.parametrize(
    "rows",
    [[{"text": TEXT, "authors": []}], [{"text": TEXT, "label": []}, {"text": TEXT, "label": ["news"]}]],
)
def test_a_corpus_or_classified_texts_are_no_negative_examples(read, rows):
    with pytest.raises(InputError, match="no row has entities"):
        read(rows)


TABLES = {
    "plain": f"text,start,end,label\n{TEXT},0,11,PER\nNo one.,,,\n{TEXT},20,24,LOC\n",
    "spreadsheet": f"My labels;;;;\r\nID;Type;Sentence;Begin;End\r\n1;PER;{TEXT};0.0;11.0\r\n;;;;\r\n"
    f"2;LOC;{TEXT};20.0;24.0\r\n3;;No one.;;\r\n",
    "quotes, inclusive": f"doc_id\tsentence\ttext\tstart\tend\ttag\nd1\t{TEXT}\tIlse Brandt\t0\t10\tPER\n"
    f"d1\t{TEXT}\tVelm\t20\t23\tLOC\nd2\tNo one.\t\t\t\t\n",
    "no header": f"{TEXT}\t0\t11\tPER\n{TEXT}\t20\t24\tLOC\nNo one.\t\t\t\n",
    "JSON": [{"text": TEXT} | each for each in USUAL] + [{"text": "No one.", "start": None, "end": None}],
}


@pytest.mark.parametrize("form", TABLES)
def test_a_span_in_each_row(read, form):
    data = read(TABLES[form])
    assert found(data) == BOTH
    assert [passage.text for passage in data.passages] == [TEXT, "No one."]


def test_line_ends_in_a_cell_count_as_they_are_stored(read):
    assert found(read('text,start,end,label\r\n"To\r\nall,\r\nIlse left",10,14,PER\r\n')) == [("PER", "Ilse")]


def test_prose_is_no_header_of_offsets(read):
    assert found(read("we start , Ilse , at the end\tO O O B-PER O O O O\na , b , c\tO O O O O\n")) == [
        ("PER", "Ilse")
    ]


def test_a_thousands_separator_is_no_decimal_point(read):
    with pytest.raises(InputError, match=r"line 3.*whole numbers"):
        read(f"text;start;end;label\n{TEXT};0;4;PER\n{TEXT};1.000;2.000;PER\n")


def test_a_field_that_a_file_lacks_is_named(read, caplog):
    assert found(read([{"text": TEXT, "ents": USUAL}], spans_field="gold")) == BOTH
    assert "`gold`" in caplog.text


def test_a_table_of_words_with_their_offsets_is_one_of_words(read):
    assert found(read("word,start,end,tag\nIlse,0,4,B-PER\nBrandt,5,11,I-PER\nflew,12,16,O\n")) == BOTH[:1]


@pytest.mark.parametrize(
    "tags", [("Name", "E-mail"), ("T-cell", "B-cell"), ("City", "U-Bahn"), ("Drug", "Vitamin-E")]
)
def test_types_that_only_look_like_tags(read, tags):
    data = read(f"a\t{tags[0]}\nb\tO\nc\tO\nd\t{tags[1]}\ne\tO\n")
    assert found(data) == [(tags[0], "a"), (tags[1], "d")]
    assert found(read([{"text": "a d", "label": [[2, 3, tags[1]]]}])) == [(tags[1], "d")]


def test_a_webanno_span_across_sentences_is_one_span(read):
    data = read(
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.NamedEntity|value\n\n\n"
        "#Text=At St.\n1-1\t0-2\tAt\t_\t\n1-2\t3-6\tSt.\tLOC[1]\t\n\n"
        "#Text=Velm\n2-1\t7-11\tVelm\tLOC[1]\t\n\n#Text=Bo\n3-1\t12-14\tBo\tPER\t\n"
    )
    assert found(data) == [("LOC", "St. Velm"), ("PER", "Bo")]
    assert (data.counts()["spans"], data.dropped) == (2, {})


def test_a_real_file_of_presidio(real_data):
    counts = read_path(real_data / "privacy/presidio-synth.json").counts()
    assert (counts["documents"], counts["spans"], len(counts["types"])) == (1500, 2863, 17)
