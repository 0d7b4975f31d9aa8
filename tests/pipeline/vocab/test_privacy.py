"""A word that few documents have doesn't become a piece."""

import json
import random
import re
from collections import Counter

import pytest

import pipeline
from maskmill.tokenizer.files import load_tokenizer
from pipeline.vocab.words import WordCounter
from tests import toy

COMMON = "the patient was seen in clinic and treated for marsh fever"
# Each is said often, but by four notes at most. The last is also how a common word begins.
NAMES = {"Quorvath": 1, "Zelbrindle": 2, "Oxtavius": 4, "Mar": 1}


def notes(count=30):
    texts = [f"{COMMON} on day {number}." for number in range(count)]
    for name, documents in NAMES.items():
        for number in range(documents):
            texts[number] += f"\n\n{name}, {name.upper()}. ({name}) {name}'s" * 20
    return texts


def leaked(folder):
    """Return the pieces that are a name, or have four letters of one."""
    pieces = {piece.lower() for piece in load_tokenizer(str(folder)).pieces}
    names = [name.lower() for name in NAMES]
    return {
        piece
        for piece in pieces
        if piece in names or any(piece.lstrip("#") in name for name in names if len(piece.lstrip("#")) > 3)
    }


@pytest.mark.parametrize("extends", [False, True])
def test_rare_names_become_pieces_only_on_request(inline, vocab, tmp_path, extends, caplog):
    corpus = toy.write_jsonl(tmp_path / "notes.jsonl", notes())
    flags = {"size": 300, "extend": vocab if extends else None}
    pipeline.learn_vocabulary(corpus, tmp_path / "private", **flags)
    assert not leaked(tmp_path / "private")
    assert set(COMMON.split()) <= set(load_tokenizer(str(tmp_path / "private")).pieces)
    assert "--min-documents 1" in caplog.text
    pipeline.learn_vocabulary(corpus, tmp_path / "open", min_documents=1, **flags)
    assert leaked(tmp_path / "open") >= {name.lower() for name in NAMES}


def test_the_paragraphs_of_one_of_many_files_count_once(inline, tmp_path):
    (tmp_path / "notes").mkdir()
    for number, text in enumerate(notes()):
        (tmp_path / f"notes/{number}.txt").write_text(text + f"\n\n{COMMON}" * 20)
    pipeline.learn_vocabulary(tmp_path / "notes", tmp_path / "vocab", size=300)
    assert not leaked(tmp_path / "vocab")


def test_the_folder_quotes_no_row(inline, tmp_path):
    corpus = toy.write_jsonl(tmp_path / "notes.jsonl", notes())
    corpus.write_text(corpus.read_text() + '{"text": "Quorvath\n')
    pipeline.learn_vocabulary(corpus, tmp_path / "vocab", size=300, on_error="skip")
    assert not [path.name for path in (tmp_path / "vocab").iterdir() if "Quorvath" in path.read_text()]


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_those_of_a_plain_count(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(["ab", "B", "c", " ", "\n", ","], k=30)) for _ in range(40)]
    counter = WordCounter(cased=False)
    for text in texts:
        counter.add(text)
    words = [re.findall(r"\w+|,", text.lower()) for text in texts]
    times = Counter(word for each in words for word in each)
    assert counter.counts() == {word: (times[word], sum(word in each for each in words)) for word in times}


@pytest.mark.slow
def test_no_name_from_one_clinical_case_is_a_piece(real_data, tmp_path):
    path = real_data / "privacy/meddocan/train.jsonl"
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    documents = Counter(word for row in rows for word in set(re.findall(r"\w+", row["text"].lower())))
    names = (row["text"][start:end] for row in rows for start, end, type in row["label"] if "NOMBRE" in type)
    rare = {word for name in names for word in re.findall(r"\w\w+", name.lower()) if documents[word] == 1}
    pipeline.learn_vocabulary(path, tmp_path, size=16000)
    assert len(rare) > 500
    assert not rare.intersection(load_tokenizer(str(tmp_path)).pieces)


def test_the_words_of_test_text_are_not_counted(inline, tmp_path):
    secret = "A dose of quorvathine was given to every patient on the ward at noon on that day."
    corpus = toy.write_jsonl(
        tmp_path / "notes.jsonl", [f"{COMMON} on day {n}.\n\n" * 9 + secret for n in range(30)]
    )
    (tmp_path / "test.txt").write_text(secret)
    pipeline.learn_vocabulary(corpus, tmp_path / "all", size=300)
    assert "quorvathine" in load_tokenizer(str(tmp_path / "all")).pieces
    pipeline.learn_vocabulary(corpus, tmp_path / "clean", size=300, decontaminate=tmp_path / "test.txt")
    pieces = load_tokenizer(str(tmp_path / "clean")).pieces
    assert "quorvathine" not in pieces
    assert "fever" in pieces
