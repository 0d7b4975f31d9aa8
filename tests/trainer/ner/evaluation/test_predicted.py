"""`ner-eval --predicted`."""

import json
import random
from itertools import pairwise

import pytest
from seqeval.metrics import f1_score

import pipeline
import trainer
from maskmill import Entity, InputError, Tagger
from maskmill.annotations.passage import Passage
from tests import toy
from trainer.cli import main
from trainer.ner.evaluation.alignment import align

EXPORT = toy.ROOT / "tests/export_1/float32"
TEXT = json.loads((toy.ROOT / "tests/format_2/expected.json").read_text())["text"]
GOLD = "Ada B-PER\n, O\nof O\nSt B-LOC\n. I-LOC\nIves I-LOC\n. O\n\nBo B-PER\nleft O\n\nCy B-PER\n"


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def row(text, **quotes):
    spans = [[text.index(quote), text.index(quote) + len(quote), type] for quote, type in quotes.items()]
    return {"text": text, "label": spans}


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.conll").write_text(GOLD)
    return tmp_path / "gold.conll"


def test_the_score_is_seqevals(tmp_path):
    rng = random.Random(0)
    words = [rng.choices(["a", "b", "cc", "."], k=rng.randint(1, 5)) for _ in range(200)]
    tags = {name: [rng.choices(["O", "B-X", "I-X", "B-Y"], k=len(each)) for each in words] for name in "ab"}
    for name, own in tags.items():
        sentences = [
            "\n".join(map(" ".join, zip(*pair, strict=True))) for pair in zip(words, own, strict=True)
        ]
        (tmp_path / name).write_text("\n\n".join(sentences))
    scores = trainer.evaluate_tagger(tmp_path / "a", predicted=tmp_path / "b")
    assert scores["f1"] == pytest.approx(f1_score(tags["a"], tags["b"]))


def cut_at_random(rng, words, count):
    edges = [0, *sorted(rng.sample(range(1, len(words)), count)), len(words)]
    return [words[start:end] for start, end in pairwise(edges)]


@pytest.mark.parametrize("seed", range(20))
def test_entities_follow_their_words_through_any_split_order_and_spacing(seed):
    rng = random.Random(seed)
    documents = [[f"<{document}.{word}>" for word in range(20)] for document in range(6)]
    source_cuts, target_cuts = [(3, 3), (3, 0), (0, 3)][seed % 3]
    rows = [piece for words in documents for piece in cut_at_random(rng, words, source_cuts)] + [["<other>"]]
    if not (source_cuts and target_cuts):
        rng.shuffle(rows)
    texts = [rng.choice(["", " ", "\r\n"]).join(words) for words in rows]
    entities = [
        [Entity(word, word, text.index(word), text.index(word) + len(word), 1) for word in words]
        for text, words in zip(texts, rows, strict=True)
    ]
    passages = [cut_at_random(rng, words, target_cuts) for words in documents]
    aligned = align(texts, entities, [[Passage(" ".join(words)) for words in own] for own in passages])
    assert not aligned.incomplete
    for words, found in zip((words for own in passages for words in own), aligned.entities, strict=True):
        assert [entity.type for entity in found] == words
        assert [" ".join(words)[entity.start : entity.end] for entity in found] == words


def test_raw_documents_are_scored_against_tokenized_sentences(gold, tmp_path, capfd):
    quotes = {"Ada": "Person", "St. Ives": "LOC", "Bo left\nCy": "Person"}
    rows = [row("Bo is elsewhere.", Bo="LOC"), row("Ada, of St. Ives. Bo left\nCy", **quotes)]
    predicted = write_rows(tmp_path / "other.jsonl", rows)
    flags = "ner-eval", "--data", gold, "--predicted", predicted, "--rename", "Person=PER"
    command = toy.in_process(main, capfd)
    assert "--rename Person=PER" in command(*flags[:-2], status=2).err
    scores = json.loads(command(*flags, "--json", "--html", tmp_path / "page.html").out)
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 3, 2 / 4))
    assert "calibration_error" not in scores
    assert "Bo left<small>PER" in (tmp_path / "page.html").read_text()
    assert "the other tagger" in command(*flags, "--against", gold, "--predictions", tmp_path / "tags").out
    assert "no scores" in command(*flags, "--min-score", 0.5, status=2).err
    assert "--predicted" in command(*flags, "--model", EXPORT, status=2).err


def test_an_entity_that_runs_past_a_sentence_is_wrong(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [row("See Ada", Ada="PER"), row("King Street")])
    predicted = write_rows(tmp_path / "other.jsonl", [row("See Ada King Street", **{"Ada King": "PER"})])
    assert trainer.evaluate_tagger(data, predicted=predicted)["errors"]["wrong_boundary"] == 1


def test_text_that_the_system_lacks_is_missed_or_refused(gold, tmp_path, caplog):
    predicted = write_rows(
        tmp_path / "other.jsonl", [row("Cy", Cy="PER"), row("Ada, of St. Ives.", Ada="PER")]
    )
    scores = trainer.evaluate_tagger(gold, predicted=predicted)
    assert (scores["unannotated"], scores["recall"]) == (1, 0.5)
    assert "first at line 9" in caplog.text
    write_rows(predicted, [row("Cy", Cy="PER")])
    with pytest.raises(InputError, match="lacks"):
        trainer.evaluate_tagger(gold, predicted=predicted)


def test_the_folder_of_tag_scores_as_its_model_does(tmp_path, inline):
    texts = [TEXT, f"Then {TEXT}", "Nothing."]
    rows = [
        {"id": number, "text": text, "label": [[each.start, each.end, each.type] for each in entities]}
        for number, (text, entities) in enumerate(zip(texts, Tagger(EXPORT).tag_all(texts), strict=True))
    ]
    rows[2]["label"] = [[0, 7, "PER"]]
    data = write_rows(tmp_path / "data.jsonl", rows)
    expected = trainer.evaluate_tagger(data, EXPORT)

    corpus = tmp_path / "page.html"
    corpus.write_text(f"<html><body>{''.join(f'<p><b>{text}</b></p>' for text in texts)}</body></html>")
    pipeline.tag_corpus(corpus, tmp_path / "page", EXPORT)
    assert trainer.evaluate_tagger(data, predicted=tmp_path / "page")["f1"] == expected["f1"]
    corpus.write_text(f"<html><body><p>Now {TEXT}</p></body></html>")
    with pytest.raises(InputError, match="Tag it again"):
        trainer.evaluate_tagger(data, predicted=tmp_path / "page")

    corpus = write_rows(tmp_path / "corpus.jsonl", rows)
    pipeline.tag_corpus(corpus, tmp_path / "rows", EXPORT, id_field="id")
    corpus.unlink()
    scores = trainer.evaluate_tagger(data, predicted=tmp_path / "rows", against=EXPORT)
    assert scores["calibration_error"] == pytest.approx(expected["calibration_error"], abs=1e-3)
    assert scores["difference"]["f1"] == 0
