"""From text, or a file's words, to words and tokens."""

import random
from itertools import pairwise

import pytest

from maskmill.annotations.passage import Passage
from maskmill.text.sentences import SentenceRules
from maskmill.words.subwords import tokenize_words
from maskmill.words.tokenization import tokenize
from tests import toy
from tests.maskmill.words.small_tokenizers import TOKENIZERS

every_tokenizer = pytest.mark.parametrize("tokenizer", TOKENIZERS.values(), ids=TOKENIZERS)


def split(passage, tokenizer, kind="words"):
    """Each word's text and tokens."""
    passage = Passage(passage) if isinstance(passage, str) else passage
    tokenized = tokenize([[passage]], tokenizer, kind)
    pieces = [tokenizer.pieces[token] for token in tokenized.token_ids]
    return [
        (passage.text[start:end], pieces[first:after])
        for start, end, (first, after) in zip(
            tokenized.char_start, tokenized.char_end, pairwise(tokenized.first_token), strict=True
        )
    ]


def texts(*args):
    return [text for text, _ in split(*args)]


@pytest.mark.parametrize("kind", ["words", "given"])
def test_ascii_splits_as_it_does_beside_other_characters(kind):
    text = "".join(map(chr, random.Random(0).choices(range(128), k=3000)))
    tokenizer = next(iter(TOKENIZERS.values()))
    assert [*texts(text, tokenizer, kind), "é"] == texts(f"{text} é", tokenizer, kind)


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
def test_the_words_do_not_depend_on_how_a_file_was_split(tokenizer, text, words):
    assert split(Passage.of_words(words.split()), tokenizer) == split(text, tokenizer)


@every_tokenizer
@pytest.mark.parametrize(
    ("text", "names"),
    [("きのうミナトさんがソラマチへ行った。", ["ミナト", "さん", "ソラマチ"]), ("ไปกรุงเทพมา", ["กรุงเทพ"])],
)
def test_an_entity_can_lie_inside_a_run_with_no_spaces(tokenizer, text, names):
    tokenized = tokenize([[Passage(text)]], tokenizer, "words")
    for name in names:
        assert text.index(name) in tokenized.char_start and text.index(name) + len(name) in tokenized.char_end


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
def test_words_have_the_tokens_of_their_own_characters(name, text, expected):
    assert split(text, TOKENIZERS[name]) == expected


def test_a_token_that_ends_inside_a_character_ends_no_word():
    assert texts("ミナト", TOKENIZERS["byte-level"]) == ["ミナ", "ト"]


@every_tokenizer
def test_token_words_divide_any_word(tokenizer):
    assert texts("서울에서", tokenizer) == ["서울에서"]
    assert texts("서울에서", tokenizer, "tokens")[:2] == ["서", "울"]


def test_given_words_are_a_files_words_or_else_berts():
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


@pytest.mark.parametrize("name", ["byte-level", "sentencepiece"])
@pytest.mark.parametrize("text", ["call 415-555-1234, the (U.N.) O'Neil", "東,the ミナト☃-x", "the"])
def test_a_public_tagger_gets_the_tokens_of_the_text_as_it_is_typed(name, text):
    tokenizer = TOKENIZERS[name]
    tokenized = tokenize([[Passage(text)]], tokenizer, "typed")
    assert tokenized.token_ids.tolist() == tokenizer.encode([f" {text}"])[0].tolist()
    assert texts(text, tokenizer, "typed") == texts(text, tokenizer, "given")


@pytest.mark.slow
def test_the_other_tokenizers_release_gives_the_same_words(peer_python):
    program = """
from maskmill.annotations.passage import Passage
from maskmill.text.sentences import SentenceRules
from maskmill.words.subwords import tokenize_words
from maskmill.words.tokenization import tokenize
from tests.maskmill.words.small_tokenizers import TOKENIZERS
for tokenizer in TOKENIZERS.values():
    for kind in ("given", "words", "tokens"):
        text = "Thé U.N. 🦦 きのうﾐﾅﾄミナトさんがゑ東京 ไปกรุงเทพ 서울에서 [SEP]"
        print(tokenize([[Passage(text)]], tokenizer, kind))
"""
    ours = toy.run("-c", program).out
    assert ours.count("TokenizedText(") == 12 and toy.run("-c", program, python=peer_python).out == ours


def test_a_word_that_a_released_tagger_learnt_ends_no_sentence():
    text = "We paid Velm Assoc. Holdings. Bravo! Records paid too."
    tokenized = tokenize(
        [[Passage(text)]], TOKENIZERS["cased"], "words", SentenceRules(1, (), ["Assoc.", "Bravo!"])
    )
    assert tokenized.char_start[tokenized.sentence_bounds[:-1]].tolist() == [0, text.index("Bravo")]


@every_tokenizer
@pytest.mark.parametrize("invisible", "\u200b\u2060\ufeff\u200e")
def test_an_invisible_character_inside_a_word_changes_no_token(tokenizer, invisible):
    ((word, tokens),) = split(f"t{invisible}he", tokenizer)
    assert word == f"t{invisible}he" and tokens == split("the", tokenizer)[0][1]


@every_tokenizer
@pytest.mark.parametrize("kind", ["given", "words"])
def test_words_that_are_tokenized_together_get_the_tokens_that_each_gets_alone(tokenizer, kind):
    rng = random.Random(0)
    words = ["".join(rng.choices(["the", "Q", "7", "é", "x" * 60], k=rng.randint(1, 4))) for _ in range(200)]
    space = "" if tokenizer.continuation_prefix else " "
    alone = [tokenizer.encode([space + word])[0].tolist() for word in words]
    assert [word.token_ids for word in tokenize_words(words, tokenizer, kind)] == alone


def test_each_flag_of_a_long_run_is_a_word():
    assert texts("🇳🇴🇯🇵" * 500, TOKENIZERS["cased"]) == ["🇳🇴", "🇯🇵"] * 500
