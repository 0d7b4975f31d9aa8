"""From text, or a file's words, to tokens and units."""

from itertools import pairwise

import pytest
from maskmill.ner.units import to_units

from maskmill.annotations.passage import Passage
from tests import toy
from tests.maskmill.ner.small_tokenizers import TOKENIZERS

every_tokenizer = pytest.mark.parametrize("tokenizer", TOKENIZERS.values(), ids=TOKENIZERS)


def split(passage, tokenizer, kind="words"):
    """Each unit's text and pieces."""
    passage = Passage(passage) if isinstance(passage, str) else passage
    units = to_units([[passage]], tokenizer, kind)
    pieces = [tokenizer.pieces[token] for token in units.ids]
    return [
        (passage.text[start:end], pieces[first:after])
        for start, end, (first, after) in zip(units.starts, units.ends, pairwise(units.firsts), strict=True)
    ]


def texts(*args):
    return [text for text, _ in split(*args)]


@every_tokenizer
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The U.N. sent O'Donnell, who didn't go.", "The U.N. sent O'Donnell , who did n't go ."),
        ("The U.N. sent O'Donnell, who didn't go.", "The U . N . sent O ' Donnell , who didn ' t go ."),
        ("きのうミナトさんが東京へ行った。", "きのう ミナト さん が 東京 へ 行っ た 。"),
        ("1998東京へ", "1 9 9 8 東 京 へ"),
        ("ไปกรุงเทพมา", "ไป กรุงเทพ มา"),
    ],
)
def test_the_units_do_not_depend_on_how_a_file_was_split(tokenizer, text, words):
    assert split(Passage.of_words(words.split()), tokenizer) == split(text, tokenizer)


@every_tokenizer
@pytest.mark.parametrize(
    ("text", "names"),
    [("きのうミナトさんがソラマチへ行った。", ["ミナト", "さん", "ソラマチ"]), ("ไปกรุงเทพมา", ["กรุงเทพ"])],
)
def test_an_entity_can_lie_inside_a_run_with_no_blanks(tokenizer, text, names):
    units = to_units([[Passage(text)]], tokenizer, "words")
    for name in names:
        assert text.index(name) in units.starts and text.index(name) + len(name) in units.ends


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("uncased", "さんが", [("さん", ["さん"]), ("が", ["##か"])]),  # It strips the voicing mark.
        ("uncased", "さゑん", [("さ", ["さ"]), ("ゑ", ["[UNK]"]), ("ん", ["ん"])]),
        ("sentencepiece", "ﾐﾅﾄﾏ", [("ﾐﾅﾄ", ["ミナト"]), ("ﾏ", ["マ"])]),
        ("sentencepiece", "the東京", [("the", ["▁the"]), ("東京", ["▁東京"])]),
        ("byte-level", "the,the", [("the", ["Ġt", "he"]), (",", ["Ġ", ","]), ("the", ["Ġt", "he"])]),
    ],
)
def test_units_have_the_tokens_of_their_own_characters(name, text, expected):
    assert split(text, TOKENIZERS[name]) == expected


def test_a_token_that_ends_inside_a_character_ends_no_unit():
    assert texts("ミナト", TOKENIZERS["byte-level"]) == ["ミナ", "ト"]


@every_tokenizer
def test_token_units_divide_any_word(tokenizer):
    assert texts("서울에서", tokenizer) == ["서울에서"]
    assert texts("서울에서", tokenizer, "tokens")[:2] == ["서", "울"]


def test_given_units_are_a_files_words_or_else_berts():
    tokenizer = TOKENIZERS["cased"]
    assert texts("U.N. きのうミナト東京👩‍👩‍👧", tokenizer, "given") == [
        *"U.N.",
        "きのうミナト",
        "東",
        "京",
        "👩‍👩‍👧",
    ]
    assert split(Passage.of_words(["U.", "\u200e", "the"]), tokenizer, "given") == [
        ("U.", ["U", "."]),
        ("\u200e", ["[UNK]"]),
        ("the", ["the"]),
    ]


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained. ", '"We stayed!" ', "Then it stopped"],
        ["Dr. J. Smith of St. Louis vs. The U.N. Council saw fig. 2 and ASP.NET. then left"],
        ["A title\n\n", "and a hard-wrapped\nline"],
        ["「行った。」", "東京へ。"],
    ],
)
def test_sentences(sentences):
    text = "".join(sentences)
    units = to_units([[Passage(text)]], TOKENIZERS["cased"], "words")
    edges = [*units.starts[units.sentence_edges[:-1]], len(text)]
    assert [text[start:end] for start, end in pairwise(edges)] == sentences


@pytest.mark.slow
def test_the_other_tokenizers_release_gives_the_same_units(peer_python):
    program = """
from maskmill.annotations.passage import Passage
from maskmill.ner.units import to_units
from tests.maskmill.ner.small_tokenizers import TOKENIZERS
for tokenizer in TOKENIZERS.values():
    for kind in ("given", "words", "tokens"):
        text = "Thé U.N. 🦦 きのうﾐﾅﾄミナトさんがゑ東京 ไปกรุงเทพ 서울에서 [SEP]"
        print(to_units([[Passage(text)]], tokenizer, kind))
"""
    ours = toy.run("-c", program).out
    assert ours.count("Units(") == 12 and toy.run("-c", program, python=peer_python).out == ours
