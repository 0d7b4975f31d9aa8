"""`--min-tokens` and `--max-tokens-per-char`, on their edges."""

import pytest

from pipeline import InputError
from tests import toy


def reasons(folder):
    return {example["opening"]: example["reason"] for example in toy.manifest(folder)["dropped"]["examples"]}


def test_min_tokens(build):
    folder = build(["w1 w2 w3", "w1 w2a w3", "w1 w2 w3 w4 w5", " ", "\u200b"], min_tokens=4)
    assert reasons(folder) == {"w1 w2 w3": "min_tokens", " ": "empty", "\u200b": "empty"}
    stats = toy.manifest(folder)["stats"]
    assert (stats["documents"], stats["tokens"], stats["empty_documents"]) == (2, 9, 2)
    assert stats["dropped_documents"] == {"empty": 2, "min_tokens": 1}
    assert all(set(row) == {"id", "reason"} for row in toy.dropped(folder))


def test_max_tokens_per_char(build):
    texts = ["w10 w11a", "w10 w1ab", "  w1 w2a  ", "w100 w101", "a"]  # 3/8, 4/8, 3/6, 2/9 and 1/1
    folder = build(texts, max_tokens_per_char=0.375, min_tokens=2)
    assert reasons(folder) == dict.fromkeys(["w10 w1ab", "w1 w2a"], "max_tokens_per_char") | {
        "a": "min_tokens"
    }


def test_dropping_everything_names_the_flag(build):
    with pytest.raises(InputError, match=r"5 documents were dropped as min_tokens\. Lower --min-tokens"):
        build(toy.documents(5), min_tokens=9999)
