"""`vocab --extend`."""

import json
import random

import pytest

import pipeline
from maskmill.tokenizer.definitions import BERT_SPECIAL_TOKENS, added_token, as_bytes, bert_definition
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.vocab.extension import extend
from pipeline.vocab.pieces import uses_of_pieces
from tests import toy

LETTERS = [*BERT_SPECIAL_TOKENS, *"abce", *(f"##{letter}" for letter in "abce")]


def letters(lowercase=True):
    return Tokenizer(bert_definition(LETTERS, lowercase), "letters")


def spelt(tokenizer, text):
    return [tokenizer.pieces[number] for number in tokenizer.encode([text])[0]]


@pytest.mark.parametrize("seed", range(5))
def test_the_first_piece_saves_as_much_as_any_could(seed):
    rng = random.Random(seed)
    words = {"".join(rng.sample("abce", rng.randint(1, 4))): rng.randint(2, 50) for _ in range(20)}
    parts = {"##" * bool(a) + word[a:b] for word in words for b in range(5) for a in range(b - 1)} - {"##"}
    rivals = [Tokenizer(bert_definition([*LETTERS, part], True), "") for part in parts]
    fewest = min(uses_of_pieces(rival, words).sum() for rival in rivals)
    assert uses_of_pieces(extend(letters(), words, 1), words).sum() == fewest


def test_a_word_that_has_its_piece_earns_no_other():
    assert extend(letters(), {"abce": 9, "cab": 2, "eee": 1}, 5).pieces[len(LETTERS) :] == ["abce", "cab"]


def test_case_and_accents_are_the_base_tokenizers():
    assert spelt(extend(letters(), {"Bébé": 1, "BEBE": 1}, 4), "bÉbe") == ["bebe"]
    assert spelt(extend(letters(lowercase=False), {"Bébé": 2}, 8), "Bébé bebe") == [
        "Bébé",
        "b",
        "##e",
        "##b",
        "##e",
    ]


def test_missing_characters_are_added():
    assert spelt(extend(letters(), {"βα": 3, "aβ": 1}, 10), "βα αaβ") == ["βα", "α", "##a", "##β"]


def test_added_tokens_keep_their_ids():
    definition = letters().parsed
    definition["added_tokens"].append(added_token(len(LETTERS), "a c", special=False))
    extended = extend(Tokenizer(as_bytes(definition), ""), {"cab": 2}, 1)
    assert extended.encode(["a c cab"])[0].tolist() == [len(LETTERS), len(LETTERS) + 1]


def test_the_command(inline, data_command, vocab, tmp_path):
    (tmp_path / "text").write_text("W1ab w2xyz w1AB\n" * 5)
    flags = "vocab", "--input", tmp_path / "text", "--output", tmp_path / "v", "--extend", vocab
    assert "Leave out --cased" in data_command(*flags, "--cased", status=2).err
    stats = json.loads(data_command(*flags, "--size", 2, "--json").out)
    extended = load_tokenizer(str(tmp_path / "v"))
    assert extended.pieces == [*toy.PIECES, "w1ab", "w2xyz"]
    assert (stats["added_pieces"], stats["tokens_before"], stats["tokens_after"]) == (2, 50, 15)
    assert "too few" in data_command(*flags, "--overwrite").err


def test_only_wordpiece_can_be_extended(corpus, tmp_path):
    with pytest.raises(pipeline.InputError, match="needs a BERT WordPiece"):
        pipeline.learn_vocabulary(corpus, tmp_path / "v", extend="FacebookAI/roberta-base")


@pytest.mark.slow
def test_two_thousand_pieces_save_a_tenth_of_the_biomedical_tokens(real_data, tmp_path):
    stats = pipeline.learn_vocabulary(real_data / "biomedical", tmp_path, extend=toy.TINY, size=2000)
    texts = [path.read_text(encoding="utf-8") for path in (real_data / "biomedical").rglob("*.txt")]
    before, after = (len(load_tokenizer(source).encode(texts)[0]) for source in (toy.TINY, str(tmp_path)))
    assert after < 0.9 * before and stats["added_pieces"] == 2000
    assert (stats["tokens_before"], stats["tokens_after"]) == pytest.approx((before, after), rel=0.001)
