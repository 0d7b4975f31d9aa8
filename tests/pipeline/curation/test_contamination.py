"""`--decontaminate`."""

import json
import random
import unicodedata

import pytest

from maskmill.corpus.document import Document
from pipeline import InputError
from pipeline.curation.contamination import ForbiddenRuns
from tests import toy


def words(first, count):
    return " ".join(toy.WORDS[first : first + count])


@pytest.mark.parametrize(
    ("test", "text", "shares"),
    [
        (words(0, 40), f"a b {words(9, 13)} c", True),
        (words(0, 40), f"a b {words(9, 12)} c", False),
        (words(0, 13), words(0, 13).upper().replace(" ", ",\n"), True),
        (words(0, 8), f"a {words(0, 8)}", True),
        (words(0, 9), f"a {words(0, 8)}", False),
        (words(0, 7), words(0, 7), False),
        (words(0, 13), words(0, 13).replace("w12", "w21"), False),
        ("Mr . O ' Neil ( of Köln ) did n't go home", "Mr. O'Neil (of KÖLN) didn't go home.", True),
        (
            "きのう ミナト さん が ソラマチ へ 行っ た 。",
            "そして、きのうミナトさんがソラマチへ行った。",
            True,
        ),
        ("?!", "...", False),
    ],
)
def test_what_is_shared(test, text, shares):
    forbidden = ForbiddenRuns.from_bytes(ForbiddenRuns.of([Document("", test)]).to_bytes())
    assert forbidden.found_in([Document("", each) for each in ("x", text, "y")]).tolist() == [
        False,
        shares,
        False,
    ]


def test_a_run_does_not_cross_documents():
    halves, whole = [Document("", words(0, 7)), Document("", words(7, 7))], [Document("", words(0, 14))]
    assert not ForbiddenRuns.of(whole).found_in(halves).any()
    assert not ForbiddenRuns.of(halves).found_in(whole).any()


def test_a_build_drops_what_a_test_corpus_shares(build, tmp_path):
    texts = toy.documents(50, lengths=(30, 60))
    test = toy.write_jsonl(tmp_path / "test.jsonl", [" ".join(text.split()[5:18]) for text in texts[:4]])
    folder = build(texts, decontaminate=test)
    assert toy.checksums(folder) == toy.checksums(build(texts[4:]))
    assert toy.manifest(folder)["stats"]["dropped_documents"] == {"contaminated": 4}


TAGGED_FORMS = {
    "conll": lambda words, tags: "".join(f"{w} {t}\n" for w, t in zip(words, tags, strict=True)),
    "tsv": lambda words, tags: "".join(f"{w}\t{t}\n" for w, t in zip(words, tags, strict=True)),
    "lists": lambda words, tags: json.dumps({"tokens": words, "ner_tags": tags}),
    "doccano": lambda words, _: json.dumps({"text": " ".join(words), "label": [[0, len(words[0]), "A"]]}),
    "text": lambda words, _: " ".join(words),
}


@pytest.mark.parametrize("form", TAGGED_FORMS)
def test_a_tagged_file_protects_its_words(build, tmp_path, form):
    texts = toy.documents(20, lengths=(30, 60))
    (tmp_path / "test").write_text(TAGGED_FORMS[form](texts[0].split()[:14], ["B-A"] + ["O"] * 13))
    assert toy.checksums(build(texts, decontaminate=tmp_path / "test")) == toy.checksums(build(texts[1:]))


@pytest.mark.parametrize("field", ["review", "text"])
def test_a_test_file_need_not_fit_the_flags_of_the_corpus(build, tmp_path, field):
    texts, corpus, test = toy.documents(20, lengths=(30, 60)), tmp_path / "corpus", tmp_path / "test"
    corpus.write_text("\n".join(json.dumps({"n": n, "review": text}) for n, text in enumerate(texts)))
    test.write_text(json.dumps({"reply": texts[1] + " again", field: texts[0]}))
    folder = build(corpus, decontaminate=test, text_field="review", id_field="n")
    assert toy.manifest(folder)["stats"]["dropped_documents"] == {"contaminated": 1}


def test_useless_test_files_are_refused(build, corpus, tmp_path):
    with pytest.raises(InputError, match=r"--decontaminate .*absent matches no file"):
        build(corpus, decontaminate=tmp_path / "absent")
    with pytest.raises(InputError, match="no text of 8 words"):
        build(corpus, decontaminate=toy.write_jsonl(tmp_path / "short.jsonl", ["w1 w2"]))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("letters", ["abcéü", "абвгй", "กขคงจฉชซมยรลวสอ", "東京がぎ", "서울에"])
def test_a_text_is_found_by_its_own_set_in_any_unicode_form(letters, seed):
    rng = random.Random(seed)
    words, others = (["".join(rng.choices(letters, k=4)) for _ in range(20)] for _ in range(2))
    forbidden = ForbiddenRuns.of([Document("test", " ".join(words))])
    joined = ("" if letters[0] in "ก東" else " ").join(words)
    texts = [f"Before. {joined}", unicodedata.normalize("NFD", joined), " ".join(others)]
    assert forbidden.found_in([Document("", text) for text in texts]).tolist() == [True, True, False]


def column_file(words, row, damage=""):
    rows = [row.format(word=word, n=number) for number, word in enumerate(words, 1)]
    return "\n".join([*rows[:5], *filter(None, [damage]), *rows[5:]]) + "\n"


@pytest.mark.parametrize(
    "write",
    [
        lambda words: column_file(words, "{word}\tB-A\tB-Z"),
        lambda words: column_file(words, "{n} {word} B-A B-Z"),
        lambda words: column_file(words, "{word} 3"),
        lambda words: json.dumps({"title": "A long title", "tokens": words, "ner_tags": [4] * len(words)}),
    ],
    ids=["two tag columns", "and an index", "numbered tags", "numbered tags in lists"],
)
def test_tags_that_would_need_a_flag_do_not_hide_the_words(build, tmp_path, write):
    texts = toy.documents(20, lengths=(30, 60))
    (tmp_path / "test").write_text(write(texts[0].split()))
    folder = build(texts, decontaminate=tmp_path / "test")
    assert toy.manifest(folder)["stats"]["dropped_documents"] == {"contaminated": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (column_file(toy.WORDS, "{word} B-A", damage="stray"), "line 6"),
        (json.dumps({"text": words(0, 20)}) + "\n{broken\n", "line 2"),
        (json.dumps({"question": words(0, 20), "answer": words(20, 20)}), "which field"),
        ("Too short to match.", "no text of 8 words"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_used_is_refused_even_beside_a_good_one(
    build, corpus, tmp_path, content, cause
):
    (tmp_path / "bad").write_text(content)
    (tmp_path / "good").write_text(words(0, 20))
    with pytest.raises(InputError, match=f"--decontaminate .*bad.*{cause}") as refusal:
        build(corpus, decontaminate=[tmp_path / "good", tmp_path / "bad"], on_error="skip")
    assert str(refusal.value).count("--") == 1  # No flag of a reader would be a cure here.


def sentence(first, count):
    return f"{words(first, count).capitalize()}."


NOTICE = sentence(0, 15)
OWN = [sentence(100, 20), sentence(120, 20), sentence(140, 3)]


@pytest.mark.parametrize(
    ("sentences", "kept", "cut_words"),
    [
        ([NOTICE, *OWN], " ".join(OWN), 15),
        ([OWN[0], f"Also {NOTICE}", OWN[1]], f"{OWN[0]}\n\n{OWN[1]}", 16),
        ([OWN[0], OWN[1], NOTICE, OWN[2], NOTICE], f"{OWN[0]} {OWN[1]}", 33),
        ([NOTICE, OWN[0], NOTICE, OWN[1]], f"{OWN[0]}\n\n{OWN[1]}", 30),
        ([OWN[0], sentence(0, 7), sentence(7, 8), OWN[2]], f"{OWN[0]}\n\n{OWN[2]}", 15),
        ([NOTICE, sentence(100, 10)], "", 25),
    ],
)
def test_shared_sentences_are_cut_and_the_rest_stays(sentences, kept, cut_words):
    forbidden = ForbiddenRuns.of([Document("test", NOTICE)])
    assert forbidden.cut_from(" ".join(sentences)) == (kept, cut_words)


@pytest.mark.parametrize("seed", range(5))
def test_no_sentence_that_stays_shares_a_run(seed):
    rng = random.Random(seed)
    pool = [sentence(rng.randrange(180), rng.randint(2, 20)) for _ in range(60)]
    forbidden = ForbiddenRuns.of([Document("test", " ".join(pool[:4]))])
    texts = [" ".join([*rng.choices(pool, k=8), *pool[:4], *rng.choices(pool, k=8)]) for _ in range(10)]
    parts = [Document("", part) for text in texts for part in forbidden.cut_from(text)[0].split("\n\n")]
    assert any(part.text for part in parts)
    assert not forbidden.found_in(parts).any()
