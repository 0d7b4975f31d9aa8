"""From any text to entities, around an encoder that is only a table."""

import random

import numpy as np
import pytest

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span, iob2_labels
from maskmill.tagging.features import SPELLING_FEATURES
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores
from maskmill.tagging.window_scorer import WindowScorer
from maskmill.words.tokenization import tokenize
from tests import toy
from tests.maskmill.words.small_tokenizers import TOKENIZERS

LABELS = iob2_labels(["A", "B"])
PARTS = ["the", "Then", ".", "。", "きのう", "ミナト", "ｶﾞ", "が", "東京", "กรุง", "ำ", "서울", "あ" * 120]
PARTS += ["U.N.", "e\u0301", "İ", "ß", "ﬁ", "👩‍👩‍👧", "🇳🇴", "[SEP]", "##", "▁", "Ġ", "|"]
PARTS += [*" \t\n\r\0\xa0\xad\u200b\u200d\u0301\ud800\ufeff\ufffd\u3000", " ", " ", "\n\n"]


def predictor(tokenizer, table, **settings):
    crf = CrfScores(np.zeros((5, 5)), np.zeros(5), np.zeros(5))
    settings = TaggerSettings(LABELS, **settings)
    scorer = WindowScorer(
        lambda inputs, at: table[inputs["input_ids"].ravel()[at]], tokenizer.special, settings
    )
    return Predictor(tokenizer, settings, scorer, crf)


@pytest.mark.parametrize("kind", ["given", "typed", "words", "tokens"])
@pytest.mark.parametrize("tokenizer", TOKENIZERS.values(), ids=TOKENIZERS)
def test_for_any_text_an_entitys_offsets_cut_out_its_text(tokenizer, kind):
    rng, table = random.Random(0), np.random.default_rng(0).normal(size=(len(tokenizer.pieces), 5))
    texts = ["".join(rng.choices(PARTS, k=rng.randrange(25))) for _ in range(100)]
    tagger = predictor(
        tokenizer,
        table,
        max_length=16,
        units=kind,
        context=1,
        pooling="mean",
        features=(*SPELLING_FEATURES, "gap_ids"),
        rules_version=2,
        crossings={"line": ("A",), "cell": ("B",)},
    )
    together = [p.entities for p in tagger.predict([Passage(text)] for text in texts)]
    assert sum(map(len, together)) > 50
    for text, entities in zip(texts, together, strict=True):
        assert all(e.text and text[e.start : e.end] == e.text and 0 < e.score <= 1 for e in entities)
        edges = [edge for entity in entities for edge in (entity.start, entity.end)]
        assert edges == sorted(edges)
    alone = [next(tagger.predict([[Passage(text)]])).entities for text in texts[:15]]
    assert [[e.span[:] for e in some] for some in alone] == [
        [e.span[:] for e in some] for some in together[:15]
    ]


def test_entities_and_confidence_in_a_text_of_many_windows():
    tokenizer = TOKENIZERS["cased"]
    table = np.tile([9.0, 0, 0, 0, 0], (len(tokenizer.pieces), 1))
    table[[tokenizer.pieces.index(piece) for piece in "xyz"]] = (
        [0, 9, 0, 0, 0],
        [0, 0, 9, 0, 0],
        [1, 0, 0, 0, 0],
    )
    texts = ["", "a x  y b " * 100 + "z", " "]
    empty, found, blank = predictor(tokenizer, table, max_length=9).predict([list(map(Passage, texts))])
    assert [entity.span for entity in found.entities] == [("A", 9 * n + 2, 9 * n + 6) for n in range(100)]
    assert empty.entities == blank.entities == []
    assert found.confidence(Span("A", 898, 899)) > 0.99 > 0.6 > found.confidence(Span("A", 898, 901))


@pytest.mark.parametrize(("pooling", "scores"), [("first", [1, 2, 1]), ("mean", [2, 2, 3.5])])
def test_a_word_is_scored_by_its_first_token_or_by_all_that_its_window_holds(pooling, scores):
    tokenizer = TOKENIZERS["cased"]
    table = np.zeros((len(tokenizer.pieces), 5))
    table[[tokenizer.pieces.index(piece) for piece in ("a", "b", "##c", "##d")], 0] = 1, 2, 3, 4
    text = tokenize([[Passage("ac b"), Passage("a" + "d" * 20)]], tokenizer, "words")
    assert (
        predictor(tokenizer, table, max_length=8, pooling=pooling).word_scores(text)[:, 0].tolist() == scores
    )


def test_tagging_loads_no_framework():
    program = "import sys, maskmill.tagging.predictor, trainer; trainer.Tagger; print(*sys.modules)"
    assert not {"tensorflow", "keras", "jax", "apache_beam"} & set(toy.run("-c", program).out.split())


@pytest.mark.parametrize("context", [0, 1])
def test_a_long_text_in_pieces_gives_what_it_gives_whole(context, monkeypatch):
    tokenizer = TOKENIZERS["cased"]
    rng = random.Random(0)
    table = np.random.default_rng(0).normal(size=(len(tokenizer.pieces), 5))
    texts = ["a b", "".join(rng.choices(["the ", "x ", "yz ", "Then ", "东 ", ". ", "\n\n"], k=3000)), "c"]

    def run():
        tagger = predictor(tokenizer, table, max_length=64, units="words", context=context)
        return tagger.annotate(texts), list(tagger.predict([Passage(text)] for text in texts))[1]

    entities, whole = run()
    monkeypatch.setattr("maskmill.tagging.predictor.CHARACTERS_AT_ONCE", 500)
    monkeypatch.setattr("maskmill.tagging.pieces._MARGIN", 300)
    in_pieces, joined = run()
    assert len(entities[1]) > 500
    assert in_pieces == entities
    assert joined.entities == entities[1]
    assert joined.char_end.tolist() == whole.char_end.tolist()
    np.testing.assert_allclose(joined.marginals, whole.marginals, atol=1e-6)
