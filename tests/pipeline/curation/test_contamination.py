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
