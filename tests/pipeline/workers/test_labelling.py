"""`label`: what it writes, against the teacher's own entities and TensorFlow's parser."""

import json
from itertools import pairwise

import numpy as np
import pytest

import pipeline
from maskmill import Tagger
from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotators.recognizer import Recognizer
from maskmill.labelling.corpus import LabelledCorpus
from maskmill.labelling.records import decode_passages
from maskmill.labelling.teacher_alignment import teacher_probabilities
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings
from maskmill.words.tokenization import tokenize
from tests import toy
from tests.maskmill.words.small_tokenizers import TOKENIZERS
from tests.test_stored_files import EXPORT_1

TEACHER = EXPORT_1 / "float32"
TEXTS = toy.documents(150, lengths=(9, 14))


@pytest.fixture
def label(inline, vocab, tmp_path):
    (tmp_path / "terms").write_text("Drug\tw11\nDrug\tw12 w13\nDrug\tw14\n")

    def run(texts=TEXTS, **flags):
        counts = pipeline.label_corpus(
            toy.write_jsonl(tmp_path / "in", texts), tmp_path / "out", vocab, **flags
        )
        corpus = LabelledCorpus.open(str(tmp_path / "out"))
        return counts, decode_passages(
            [*corpus.records("train"), *corpus.records("validation")], corpus.manifest
        )

    return run


def test_the_records_hold_the_teachers_entities(label):
    counts, passages = label(model=TEACHER)
    expected = {text: [entity.span for entity in Tagger(TEACHER).tag(text)] for text in TEXTS}
    # The likeliest tag of each word may differ from the best path where the teacher is unsure.
    assert np.mean([passage.spans == expected[passage.text] for passage in passages]) > 0.8
    assert (counts["documents"], counts["words"]) == (150, sum(len(text.split()) for text in TEXTS))
    assert counts["entities"] == pytest.approx(sum(map(len, expected.values())), rel=0.1)


def test_term_matches_parse_with_tensorflow_by_the_documented_schema(label, tmp_path):
    import tensorflow as tf

    label(["w1 w12 w13ab w12 w13 w14"], terms=tmp_path / "terms")
    schema = {name: tf.io.FixedLenFeature([], tf.string) for name in ("text", "document")}
    for name in ("token_ids", "first_token", "char_start", "char_end", "teacher", "term_matches"):
        schema[name] = tf.io.RaggedFeature(tf.int64)
    (record,) = tf.data.TFRecordDataset([*map(str, tmp_path.glob("out/*.tfrecord"))])
    parsed = {name: value.numpy() for name, value in tf.io.parse_single_example(record, schema).items()}
    assert parsed["token_ids"].tolist() == toy.ids_of(parsed["text"].decode())
    assert parsed["first_token"].tolist() == [0, 1, 2, 5, 6, 7]
    assert parsed["term_matches"].tolist() == [3, 5, 0, 5, 6, 0] and not len(parsed["teacher"])


def test_term_matches_count_as_labels_where_the_teacher_has_none(label, tmp_path):
    _, passages = label(model=TEACHER, terms=tmp_path / "terms")
    found = [
        passage.text[start:end]
        for passage in passages
        for type, start, end in passage.spans
        if type == "Drug"
    ]
    assert found and set(found) <= {"w11", "w12 w13", "w14"}
    assert all(one.end <= other.start for passage in passages for one, other in pairwise(passage.spans))


def test_a_long_sentence_is_cut_between_entities_and_test_text_is_dropped(label, tmp_path):
    toy.write_jsonl(tmp_path / "test", TEXTS[:1])
    counts, passages = label(
        ["w12 w13 " * 200, TEXTS[0]], terms=tmp_path / "terms", decontaminate=tmp_path / "test"
    )
    assert counts["longest_tokens"] <= 126 and sum(len(passage.spans) for passage in passages) == 200
    assert (counts["documents"], counts["contaminated_documents"]) == (1, 1)


def test_shared_boilerplate_is_cut_and_counted(label, data_command, tmp_path):
    notice = " ".join(toy.WORDS[100:115]).capitalize() + "."
    rulings = [f"{notice}\n\n{text}" for text in toy.documents(6, lengths=(30, 40))]
    toy.write_jsonl(tmp_path / "test", rulings[:1])
    counts, passages = label(rulings, terms=tmp_path / "terms", decontaminate=tmp_path / "test")
    assert sorted(passage.text for passage in passages) == sorted(
        text.split("\n")[-1] for text in rulings[1:]
    )
    assert (counts["contaminated_documents"], counts["trimmed_documents"]) == (1, 5)
    assert counts["contaminated_words"] == len(rulings[0].split()) + 5 * 15
    assert "1 whole documents and parts of 5" in data_command("inspect", tmp_path / "out").out


def test_a_teacher_with_other_words_and_another_scheme_is_aligned_by_characters():
    tokenizer = TOKENIZERS["cased"]
    table = np.tile([9.0, 0], (len(tokenizer.pieces), 1))
    table[tokenizer.pieces.index("きのう")] = 0, 9
    # This teacher takes a run of kana for one word, and has only I- tags.
    teacher = Predictor(
        tokenizer,
        TaggerSettings(["O", "I-X"], 16),
        lambda text, *_: table[text.token_ids[text.first_token[:-1]]],
    )
    text = tokenize([[Passage("a きのうミナト b")]], TOKENIZERS["sentencepiece"], "words")
    for rename, tags in ([], [0, 3, 4, 0]), (["X=W"], [0, 1, 2, 0]), (["X="], [0, 0, 0, 0]):
        renamed = Recognizer(teacher, renaming=Renaming.parse(rename))
        assert teacher_probabilities(renamed, text, ["W", "X"]).argmax(1).tolist() == tags


def test_a_teachers_types_can_be_renamed_and_dropped(label):
    assert label(model=TEACHER, rename=["PER=Name", "LOC="])[0]["types"] == ["Name"]


def test_the_other_commands_know_a_labelled_corpus(label, data_command, train_command, tmp_path):
    label(model=TEACHER, terms=tmp_path / "terms")
    out = tmp_path / "out"
    assert (
        "model-labelled" in data_command("inspect", out).out and "is whole" in data_command("verify", out).out
    )
    assert json.loads(data_command("inspect", out, "--json").out)["documents"] == 150
    flags = "--data", out, "--model", "tiny", "--output", tmp_path / "run"
    assert "labelled corpus" in train_command("pretrain", *flags, status=2).err
    shard = next(out.glob("train-*"))
    shard.write_bytes(shard.read_bytes()[:-5])
    assert shard.name in data_command("verify", out, status=2).err


def test_something_has_to_label(label):
    with pytest.raises(pipeline.InputError, match=r"--model.*--terms"):
        label()


def test_everyday_words_are_judged_from_the_whole_corpus(inline, vocab, tmp_path):
    (tmp_path / "towns").write_text("Nr,Ort\n1,Bath\n2,Deal\n")
    (tmp_path / "in").mkdir()
    # Each file is a task of its own, and only the first shows that towns have capitals.
    toy.write_jsonl(tmp_path / "in/a", ["we went to Bath", "w1 " * 50_000])
    toy.write_jsonl(tmp_path / "in/b", ["a deal on a bath", "w2 " * 50_000])
    flags = {"terms": f"Town={tmp_path}/towns", "term_columns": "name=Ort", "rename": "Town=LOC"}
    counts = pipeline.label_corpus(tmp_path / "in", tmp_path / "out", vocab, **flags)
    assert counts["term_matches"] == 1
    assert counts["types"] == ["LOC"]
