"""The shortcut must give the ids of the library's whole tokenizer, whatever the text."""

import json
import random
import sys

import pytest

from maskmill.tokenizer.ascii_shortcut import AsciiShortcut
from maskmill.tokenizer.definitions import bert_definition
from maskmill.tokenizer.encoding import Backend
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from tests import toy

AWKWARD = [
    *map(chr, range(160)),
    *"éÉßİΣς中한😀\u0301\u0323\u00a0\u200b\u2028\u3000\ufeff\ufffd",
    *["[SEP]", "[UNK]", "##", "The", "cafe", "a" * 99, "\r\n"],
    *[" "] * 60,
]


def assert_same(definition, texts):
    ours, theirs = AsciiShortcut(definition).encode(texts), Backend(json.dumps(definition)).encode(texts)
    assert [array.tolist() for array in ours] == [array.tolist() for array in theirs]


@pytest.fixture(scope="module")
def tiny():
    return load_tokenizer(toy.TINY).parsed


@pytest.mark.parametrize("seed", range(8))
def test_random_text_under_every_setting_of_the_normalizer(tiny, seed):
    rng, names = random.Random(seed), ("lowercase", "strip_accents", "handle_chinese_chars")
    normalizer = tiny["normalizer"] | {name: bool(seed >> bit & 1) for bit, name in enumerate(names)}
    texts = ["".join(rng.choices(AWKWARD, k=rng.randrange(30))) for _ in range(1000)]
    assert_same(tiny | {"normalizer": normalizer}, texts)


def test_characters_from_all_over_unicode(tiny):
    points = [*range(0xD800), *range(0xE000, 0x10000), *range(0x10000, sys.maxunicode, 97)]
    assert_same(tiny, [" ".join(f"Ab{chr(point)}c {chr(point)}" for point in points)])


@pytest.mark.parametrize("texts", [[], [""], ["\x00", "", "é", "\u200b", ""]])
def test_texts_with_few_or_no_tokens(tiny, texts):
    assert_same(tiny, texts)


def test_a_vocabulary_with_a_repeated_line_keeps_its_last_id():
    assert_same(json.loads(bert_definition([*toy.PIECES, "w1", "last"], True)), ["last é w1"])


def test_an_added_word_is_still_matched():
    definition = json.loads(bert_definition(toy.PIECES, True))
    added = definition["added_tokens"][0] | {"id": len(toy.PIECES), "content": "W1 W2", "special": False}
    definition["added_tokens"].append(added)
    ids, _ = Tokenizer(json.dumps(definition).encode(), "added").encode(["w3 W1 W2"])
    assert ids.tolist() == [toy.ID["w3"], len(toy.PIECES)]
