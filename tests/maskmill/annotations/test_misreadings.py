"""Files that are easy to misread: each gives the right spans, or is refused by name."""

import random

import pytest

from maskmill import InputError
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import Span
from maskmill.annotations.task_files import LabellingTask, write_tasks
from tests.maskmill.annotations.files import found
from trainer.ner.data.findability import count_unfindable


def region(start, end, text, to_name="text", **value):
    return {
        "to_name": to_name,
        "value": {"start": start, "end": end, "text": text} | (value or {"labels": ["P"]}),
    }


def task(data, *results):
    return {"data": data, "annotations": [{"result": list(results)}]}


def test_wikiann_loses_its_language_prefixes_and_other_files_keep_their_colons(read):
    assert found(read("de:Ilse\tB-PER\nde:Brandt\tI-PER\nde::\tO\n")) == [("PER", "Ilse Brandt")]
    assert found(read("re:Ilse\tB-PER\nwrote\tO\n")) == [("PER", "re:Ilse")]


@pytest.mark.parametrize("prefix", ["", "🦦🦦 ", "Dear\r\nall\r\n", "🦦\r\n🦦\r\n"])
@pytest.mark.parametrize("in_browser", [True, False])
def test_doccano_offsets_with_no_quotes(read, prefix, in_browser):
    start = len(prefix.replace("\r", "").encode("utf-16-le")) // 2 if in_browser else len(prefix)
    row = {
        "text": f"{prefix}Ilse Brandt left Velm",
        "label": [[start, start + 11, "P"], [start + 17, start + 21, "L"]],
    }
    assert found(read([row])) == [("P", "Ilse Brandt"), ("L", "Velm")]


def test_a_text_with_no_spaces_is_counted_as_the_rest_of_its_file(read):
    rows = [{"text": "🦦 Ilse ran", "label": [[3, 7, "P"]]}, {"text": "🦦東京へ行く", "label": [[2, 4, "L"]]}]
    assert found(read(rows)) == [("P", "Ilse"), ("L", "東京")]


def test_a_few_odd_documents_are_named_and_the_file_is_read(read, caplog):
    good = {"text": "abc " * 6, "label": [[4 * n, 4 * n + 3, "X"] for n in range(6)]}
    shifted = good | {"label": [[4 * n + 1, 4 * n + 3, "X"] for n in range(6)]}
    data = read([good, good, shifted, {"text": "Bo", "label": [[0, 9, "X"]]}])
    assert len(data.documents) == 4 and data.dropped == {"outside the text": 1}
    assert "document 3" in caplog.text and "document 4" in caplog.text


def test_webanno_with_stacked_spans_escapes_and_a_part_of_a_word(read):
    data = read(
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.POS|PosValue\n#T_SP=a.NamedEntity|identifier|value\n\n\n"
        "#Text=Bank of Velm_x\n"
        "1-1\t0-4\tBank\tNN\t*[1]\tORG[1]\t\n1-2\t5-7\tof\tIN\t*[1]\tORG[1]\t\n"
        "1-3\t8-14\tVelm\\_x\tNN\t*[1]\tORG[1]\t\n1-3.1\t8-12\tVelm\t_\t*\tA\\_B\t\n\n"
        "#Text=It\n2-1\t15-17\tIt\tPR\t*\t*\t\n"
    )
    assert found(data) == [("ORG", "Bank of Velm_x"), ("A_B", "Velm")] and data.dropped == {"untyped": 1}
    assert len(data.documents) == 1 and data.passages[1].unknown == ((0, 2),)


@pytest.mark.parametrize(
    "row",
    [
        {
            "tokens": ["Ilse", "Brandt", "ran"],
            "entity_mentions": [{"start": 0, "end": 2, "entity_type": "P"}],
        },
        {"tokens": ["Ilse", "Brandt", "ran"], "entities": [{"start": 0, "end": 2, "type": "P"}]},
        {"tokenized_text": ["Ilse", "Brandt", "ran"], "ner": [[0, 1, "P"]]},
        {"tokens": ["Ilse", "Brandt"], "ner": [[0, 2, "P"]]},
    ],
)
def test_spans_by_word_offsets(read, row):
    assert found(read([row])) == [("P", "Ilse Brandt")]


def test_label_studio_has_one_text_field_for_the_whole_file(read):
    first = task({"headline": "Ilse wins", "article": "Long ago Ilse won."}, region(0, 4, "Ilse", "title"))
    second = task({"headline": "Rain", "article": "It rained on and on.", "url": "https://a.example/" * 9})
    assert [passage.text for passage in read([first, second]).passages] == ["Ilse wins", "Rain"]


def test_label_studio_taxonomies_are_spans_unless_they_describe_one(read):
    results = (
        region(0, 4, "Ilse"),
        region(0, 4, "Ilse", choices=["x"]),
        region(8, 12, "Velm", taxonomy=[["L", "T"]]),
    )
    assert found(read([task({"text": "Ilse in Velm"}, *results)])) == [("P", "Ilse"), ("T", "Velm")]


def test_text_that_nobody_labelled_is_left_out_but_still_known(read, caplog):
    span = {"start": 0, "end": 4, "label": "P"}
    minimal = [
        {"id": 1, "annotation_id": 1, "text": "Ilse", "label": [span | {"labels": ["P"]}]},
        {"id": 2, "annotation_id": None, "text": "Bo"},
    ]
    prodigy = [{"text": "Ilse", "spans": [span], "answer": "accept"}, {"text": "Bo", "spans": []}]
    doccano = [{"text": "Ilse", "label": [[0, 4, "P"]]}, {"text": "Bo", "label": []}]
    for data in (read(minimal), read(prodigy), read(doccano, skip_unlabelled=True)):
        assert data.counts()["dropped_documents"] == {"unlabelled": 1} and data.unused_texts == ["Bo"]
    assert len(read(doccano + doccano[1:] * 8).passages) == 10 and "9 of the 10 rows" in caplog.text


def test_prodigy_rows_for_one_input_are_merged(read):
    spans = {"start": 0, "end": 4, "label": "P"}, {"start": 8, "end": 12, "label": "L"}
    data = read(
        [{"text": "Ilse in Velm", "_input_hash": 7, "spans": [span], "answer": "accept"} for span in spans]
    )
    assert len(data.passages) == 1 and found(data) == [("P", "Ilse"), ("L", "Velm")]


def test_types_are_cleaned(read):
    labels = ["", " É", "E\u0301", "a\nb"]
    data = read([{"text": "a b c d", "label": [[2 * n, 2 * n + 1, label] for n, label in enumerate(labels)]}])
    assert data.types == {"a b": 1, "É": 2} and data.dropped == {"untyped": 1}
    assert read([{"tokens": ["a", "b"], "tags": ["B- É", "B-E\u0301"]}]).types == {"É": 2}
    assert read("Ilse -X- _ B-First name\nran -X- _ O\n").types == {"First name": 1}


def test_the_id_column_decides_where_a_sentence_ends(read):
    data = read("sentence,word,tag\n1,Ilse,B-P\n\n1,Brandt,I-P\n2,Bo,B-P\n")
    assert found(data) == [("P", "Ilse Brandt"), ("P", "Bo")] and len(data.passages) == 2


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("<collection><document><passage/></document></collection>", "a", "BioC XML.*PubTator"),
        ('annotation_id,label,text\n1,"[{""start"": 0}]",a\n', "a", "CSV export of Label Studio.*JSON"),
        ("x", "train.spacy", "DocBin.*doc.ents"),
        ([task({"text": "/data/upload/a.txt"}, region(0, 4, "Ilse"))], "a", "link to their texts"),
        ([task({"html": "<p>a</p>"}, region("/p[1]", "/p[1]", "a", startOffset=0))], "a", "HyperText"),
        (
            [
                {"text": "a", "label": [[0, 1, "X"]]},
                {"text": "a", "spans": [{"start": 0, "end": 1, "label": "X"}]},
            ],
            "a",
            "line 2.*another format",
        ),
    ],
    ids=lambda _: "",
)
def test_other_formats_are_refused_by_name(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("seed", range(10))
def test_every_span_is_kept_or_counted_and_what_is_dropped_is_not_taught_as_outside(read, seed):
    rng = random.Random(seed)
    starts = rng.choices(range(0, 56, 2), k=20)
    spans = [[start, start + rng.choice([0, 1, 3, 5]), rng.choice(["A", "B", ""])] for start in starts]
    flat = read([{"text": "x " * 30, "label": spans}]).flat()
    assert sum(flat.types.values()) + sum(flat.dropped.values()) == len(spans)
    (passage,) = flat.passages
    covered = {at for *_, start, end in [*passage.spans, *passage.unknown] for at in range(start, end)}
    assert covered >= {at for start, end, _ in spans for at in range(start, end, 2)}


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
def test_task_files_go_round_with_every_span_intact(read, tmp_path, name):
    text = "🦦 Dear\r\nIlse 𝒳y Brandt,\r\n東京 👩‍👩‍👧 Velm"
    spans = [
        Span("P", text.index(each), text.index(each) + len(each))
        for each in ("Ilse 𝒳y Brandt", "東京", "Velm")
    ]
    write_tasks(str(tmp_path / name), [LabellingTask(text, spans, {"id": "d7"})], "tagger")
    content = (tmp_path / name).read_text()
    if name == "tasks.json":  # Accepting a prediction makes it an annotation.
        content = content.replace('"predictions"', '"annotations"')
    (passage,) = read(content).passages
    assert (passage.text, passage.spans, passage.id) == (text, spans, "d7")


@pytest.mark.parametrize(
    ("name", "sentences", "spans"),
    [("gum", 765, 5018), ("genia/dev.jsonlines", 1765, 4714), ("genia/test.jsonlines", 1732, 5119)],
)
def test_real_nested_files(real_data, name, sentences, spans):
    data = read_annotations(str(real_data / "spans" / name), AnnotationOptions())
    assert (len(data.passages), sum(data.types.values())) == (sentences, spans)


@pytest.mark.parametrize(
    "name", ["wikigold.conll.txt", "wnut17train.conll", "ja-gsd/dev.bio", "bc5cdr/test.tsv"]
)
def test_almost_every_entity_of_a_real_file_can_be_found(real_data, name):
    data = read_annotations(str(real_data / "ner" / name), AnnotationOptions())
    assert sum(count_unfindable(data.passages).values()) < 0.005 * sum(data.types.values())
