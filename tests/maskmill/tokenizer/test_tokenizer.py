"""Special tokens in text, and the starts of words."""

import json
from functools import cache

import pytest

from maskmill.tokenizer.definitions import added_token
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from tests import toy

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


@cache
def tokenizer_of(name):
    if name != "unigram":
        return load_tokenizer(name)
    pieces = [*"▁<>/[],sunkpadmSEPMAK", "▁an", "ish", "▁क", "ि", "ता", "ब", "\u200d"]
    definition = {
        "added_tokens": [added_token(n, token, special=True) for n, token in enumerate(SPECIAL)],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        "model": {
            "type": "Unigram",
            "unk_id": 3,
            "vocab": [[p, 0] for p in SPECIAL] + [[p, -3] for p in pieces],
        },
    }
    return Tokenizer(json.dumps({"version": "1.0"} | definition).encode(), name)


@pytest.mark.parametrize(
    "name", [toy.TINY, "FacebookAI/roberta-base", "answerdotai/ModernBERT-base", "unigram"]
)
def test_special_tokens_typed_in_a_corpus_stay_text(name):
    tokenizer, text = tokenizer_of(name), "an <s></s> <mask>,<unk> <pad> [SEP][MASK]"
    ids = tokenizer.encode([text])[0]
    assert tokenizer.vocabulary.is_ordinary[ids].all()
    spelt = "".join(tokenizer.pieces[number].lstrip("Ġ▁#") for number in ids)
    assert spelt.lower() == text.replace(" ", "").lower()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unigram", ["anish", " किताब", ",", " an\u200dish"]),
        ("FacebookAI/roberta-base", ["Zorblatine", " привет", ",", " שלום", " naïveté", " किताब", " 東京"]),
        (
            "answerdotai/ModernBERT-base",
            ["Zorblatine", " привет", ",", " שלום", " naïveté", " किताब", " 東京"],
        ),
    ],
)
def test_a_word_starts_at_its_first_piece_only(name, words):
    tokenizer = tokenizer_of(name)
    starts = tokenizer.word_starts[tokenizer.encode(["".join(words)])[0]].tolist()
    edges = [len(tokenizer.encode(["".join(words[:count])])[0]) for count in range(1, len(words))]
    assert [at for at, starts_word in enumerate(starts) if at and starts_word] == edges


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("FacebookAI/roberta-base", "a café\n \u2603", ["a", "café", "\n", "\\xe2\\x98", "\\x83"]),
        ("unigram", "anish", ["an", "ish"]),
        (toy.TINY, "unaffable", ["una", "##ffa", "##ble"]),
    ],
)
def test_pieces_as_people_read_them(name, text, expected):
    tokenizer = tokenizer_of(name)
    assert [tokenizer.text_of(number) for number in tokenizer.encode([text])[0]] == expected


def test_where_rows_are_split_is_as_in_the_first_release():
    assert tokenizer_of("FacebookAI/roberta-base").vocabulary.starts_part.sum() == 33714
