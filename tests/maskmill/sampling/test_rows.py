"""What the rows of a dataset promise."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from tests import toy
from tests.toy import CLS, MASK, PAD, SEP, UNK

CONTINUES = np.array([piece.startswith("##") for piece in toy.PIECES])


def as_text(ids):
    return "".join(chr(0x100 + i) for i in ids)


@pytest.mark.parametrize("seed", range(25))
def test_every_token_appears_once_a_pass_under_any_settings(build, seed):
    rng = random.Random(seed)
    flags = {
        "sequence_length": rng.choice([5, 6, 7, 16, 33, 130]),
        "passes": rng.choice([1, 3]),
        "shards": rng.choice([1, 3, 9]),
        "min_span": rng.choice([0.01, 0.25, 0.5]),
        "pack": rng.random() < 0.3,
        "no_next_sentence": rng.random() < 0.3,
        "masking": rng.choice(["token", "word"]),
        "compression": rng.choice(["none", "gzip"]),
        "validation_fraction": 0.3,
    }
    texts = toy.documents(60, seed, (1, rng.choice([3, 40, 300])))
    folder = build(texts, **flags)
    train, validation, stats = toy.rows(folder), toy.rows(folder, "validation"), toy.manifest(folder)["stats"]
    counts = [np.bincount(r.original.ravel(), minlength=len(toy.PIECES))[5:] for r in (train, validation)]
    written = counts[0] / flags["passes"] + counts[1]
    expected = np.bincount([i for text in texts for i in toy.ids_of(text)], minlength=len(toy.PIECES))[5:]
    assert (written <= expected + 1e-9).all()
    assert stats["tokens"] == expected.sum()
    assert stats["tokens_dropped"] == pytest.approx(
        expected.sum() - written.sum(), abs=1e-6 + flags["pack"] * 3
    )
    if flags["sequence_length"] > 5 and not flags["pack"]:
        lone = sum(len(toy.ids_of(text)) == 1 for text in texts)
        assert stats["tokens_dropped"] == (0 if flags["no_next_sentence"] else lone)
    assert train.selected.any(1).all()
    assert (train.original[train.selected] > MASK).all()


def test_labels_are_true_balanced_and_not_given_away(build):
    texts = toy.documents(600)
    rows = toy.rows(build(texts, sequence_length=64))
    sources = [as_text(toy.ids_of(text)) for text in texts]
    corpus = "|".join(sources)
    pairs, follows = [toy.parts(row) for row in rows.original], rows.has_next == 1
    for (a, b), label in zip(pairs, follows, strict=True):
        if len(a) + len(b) > 8:
            assert (as_text(a + b) in corpus) == label
        if not label and min(len(a), len(b)) > 5:
            assert not any(as_text(a) in source and as_text(b) in source for source in sources)
    assert follows.mean() == pytest.approx(0.5, abs=0.005)
    lengths = np.array([[len(a), len(b)] for a, b in pairs])
    assert np.abs(lengths[follows].mean(0) - lengths[~follows].mean(0)).max() < 1.5
    full = lengths[lengths.sum(1) == 61, 0]
    assert set(full) == set(range(15, 47))
    assert np.mean([CONTINUES[b[0]] for _, b in pairs]) < 0.005
    at = np.arange(64)
    assert (rows.segments == ((at > lengths[:, :1] + 1) & (at <= lengths.sum(1, keepdims=True) + 2))).all()


@pytest.mark.parametrize("masking", ["token", "word"])
def test_masking_rates(build, corpus, masking):
    rows = toy.rows(build(corpus, sequence_length=128, passes=3, mask_rate=0.2, masking=masking))
    seen, original = rows.masked[rows.selected], rows.original[rows.selected]
    assert len(seen) / (rows.original > MASK).sum() == pytest.approx(0.2, abs=0.005)
    assert (seen == MASK).mean() == pytest.approx(0.8, abs=0.01)
    assert (seen == original).mean() == pytest.approx(0.1, abs=0.01)
    assert set(seen) == set(range(MASK, len(toy.PIECES)))
    assert (rows.masked == rows.original)[~rows.selected].all()
    inside_word = CONTINUES[rows.original[:, 1:]] & (rows.original[:, :-1] > MASK)
    assert (rows.selected[:, 1:] == rows.selected[:, :-1])[inside_word].all() == (masking == "word")


def test_pack_fills_rows_and_never_splits_at_a_join(build):
    texts = toy.documents(2000, lengths=(6, 14))
    rows = toy.rows(build(texts, pack=True, sequence_length=64, validation_fraction=0))
    assert (rows.original[:, -1] == PAD).sum() <= 2 * 2
    corpus = "|".join(as_text(toy.ids_of(text)) for text in texts)
    for row in rows.original[rows.has_next == 1]:
        a, b = toy.parts(row)
        assert as_text([a[-1], b[0]]) in corpus
    assert rows.has_next.mean() == pytest.approx(0.5, abs=0.02)


def test_pack_keeps_copies_of_a_document_apart(build):
    rows = toy.rows(
        build(toy.documents(500, lengths=(8, 8)) * 2, pack=True, no_next_sentence=True, sequence_length=64)
    )
    repeats = [
        len({tuple(row[at : at + 6]) for at in range(58)}) < 58 for row in rows.original if row[-1] != PAD
    ]
    assert np.mean(repeats) < 0.1


def test_no_next_sentence(build, corpus):
    rows = toy.rows(build(corpus, no_next_sentence=True))
    assert (rows.has_next == 1).all() and not rows.segments.any()
    assert ((rows.original == SEP).sum(1) == 1).all() and (rows.original[:, 0] == CLS).all()


def test_bytes_depend_on_documents_and_seed_but_not_on_order_or_route(build):
    texts = toy.documents(200) * 2
    for flags in ({"shards": 11}, {"shards": 11, "pack": True, "passes": 2, "compression": "gzip"}):
        expected = toy.checksums(build(texts, **flags))
        assert toy.checksums(build(random.Random(1).sample(texts, len(texts)), **flags)) == expected
        assert toy.checksums(build(texts, fan_out=2, **flags)) == expected
        assert not set(toy.checksums(build(texts, seed=1, **flags)).values()) & set(expected.values())


def test_validation_is_by_document_and_written_once(build):
    texts = toy.documents(200, lengths=(20, 28)) * 2
    once, thrice = (build(texts, validation_fraction=0.2, sequence_length=80, passes=n) for n in (1, 3))
    assert len(toy.rows(once, "validation").masked) == len(toy.rows(thrice, "validation").masked)
    starts = [
        {tuple(row[1:5]) for row in toy.rows(thrice, split).original} for split in ("train", "validation")
    ]
    assert starts[1] and not starts[0] & starts[1]
    assert max(Counter(map(bytes, toy.rows(thrice).masked)).values()) == 1


def test_a_single_document_gets_distant_negatives_and_a_warning(build):
    (text,) = toy.documents(1, lengths=(20_000, 20_000))
    folder = build([text], passes=2, validation_fraction=0)
    rows, source = toy.rows(folder), as_text(toy.ids_of(text))
    for row, label in zip(rows.original, rows.has_next, strict=True):
        a, b = toy.parts(row)
        assert (as_text(a + b) in source) == label
    assert rows.has_next.mean() == pytest.approx(0.5, abs=0.01)
    assert "single document" in toy.warnings(folder) and "no validation rows" in toy.warnings(folder)


def test_repetitive_text_is_never_labelled_false(build):
    folder = build(["w1 " * 3000, "w1 " * 2000], validation_fraction=0)
    assert (toy.rows(folder).has_next == 1).all()
    assert "has_next 0" in toy.warnings(folder)


def test_a_long_line_loses_no_token(build):
    text = " ".join(random.Random(0).choices(toy.WORDS, k=1000))
    original = toy.rows(build([text], sequence_length=128, validation_fraction=0)).original
    assert sorted(original[original > MASK]) == sorted(toy.ids_of(text))


def test_a_blank_line_after_every_sentence(build, tmp_path):
    texts = toy.documents(1500, lengths=(8, 20))
    (tmp_path / "text").write_text("\n\n".join(texts))
    folder = build(tmp_path / "text", sequence_length=128)
    rows, whole = toy.rows(folder), {tuple(toy.ids_of(text)) for text in texts}
    assert [tuple(a + b) in whole for a, b in map(toy.parts, rows.original)] == list(rows.has_next == 1)
    assert rows.has_next.mean() == pytest.approx(0.5, abs=0.01)
    assert all(cure in toy.warnings(folder) for cure in ("mostly padding", "--pack", "--documents"))


def word_level_tokenizer(path, model):
    added = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    definition = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": toy.PIECES[i], **added} for i in range(5)],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": model,
    }
    path.write_text(json.dumps(definition))
    return path


def test_special_tokens_typed_in_the_text_stay_text(build, vocab, tmp_path):
    model = {"type": "WordPiece", "vocab": toy.ID, "unk_token": "[UNK]"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    texts = [f"{text} [SEP] [MASK] w1 [CLS] [PAD] ☃" for text in toy.documents(100, lengths=(1, 40))]
    for tokenizer in (vocab, word_level_tokenizer(tmp_path / "tokenizer.json", model)):
        rows = toy.rows(build(texts, tokenizer=tokenizer, mask_rate=0.9))
        assert ((rows.original == SEP).sum(1) == 2).all() and ((rows.original == CLS).sum(1) == 1).all()
        assert not (rows.original == MASK).any()
        ordinary = (rows.original > MASK).any(1)
        assert (rows.original[ordinary][rows.selected[ordinary]] > MASK).all()
        assert not np.isin(rows.masked[ordinary][rows.selected[ordinary]], [PAD, UNK, CLS, SEP]).any()


def test_whole_word_masking_uses_a_tokenizers_own_word_starts(build):
    from maskmill.tokenizer.files import load_tokenizer

    texts = [
        f"Number {n} is antidisestablishmentarianism and floccinaucinihilipilification" for n in range(80)
    ]
    rows = toy.rows(build(texts, tokenizer="FacebookAI/roberta-base", masking="word", no_next_sentence=True))
    pieces = load_tokenizer("FacebookAI/roberta-base").pieces
    inside = np.array([piece.isalpha() and piece[0] != "Ġ" for piece in pieces])[rows.original[:, 2:]]
    assert rows.selected[:, 2:][inside].any()
    assert (rows.selected[:, 2:] == rows.selected[:, 1:-1])[inside].all()


def test_whole_word_masking_is_refused_without_word_starts(data_command, corpus, tmp_path):
    model = {"type": "BPE", "vocab": toy.ID, "merges": [], "unk_token": "[UNK]"}
    tokenizer = word_level_tokenizer(tmp_path / "tokenizer.json", model)
    flags = "--input", corpus, "--output", tmp_path / "out", "--tokenizer", tokenizer, "--masking", "word"
    assert "--masking token" in data_command("build", *flags, status=2).err
