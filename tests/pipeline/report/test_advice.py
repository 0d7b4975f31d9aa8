"""A build that does not clean its corpus still notices repetition."""

import re

from tests import toy


def test_distinct_text_gets_no_warning(build, corpus):
    assert "--dedup" not in toy.warnings(build(corpus, validation_fraction=0.2))


def test_a_corpus_given_twice(build):
    texts = toy.documents(4) * 2
    folder = build(texts, passes=3)
    assert "4 of the 8 documents are copies" in toy.warnings(folder) and "--dedup" in toy.warnings(folder)
    cleaned = build(texts, dedup="exact")
    assert toy.manifest(cleaned)["stats"]["documents"] == 4 and "--dedup" not in toy.warnings(cleaned)


def test_copies_that_differ_in_a_footer(build):
    originals = toy.documents(100, lengths=(150, 300))
    texts = [f"{text}\n{footer}" for text in originals for footer in ("w1 w2", "w3 w4 w5", "w6")]
    assert re.search(
        "% of the validation text .* --dedup near", toy.warnings(build(texts, validation_fraction=0.1))
    )
    assert re.search(
        "6.% of the text repeats .* --dedup near", toy.warnings(build(texts, validation_fraction=0))
    )
    cleaned = build(texts, validation_fraction=0.1, dedup="near")
    assert toy.manifest(cleaned)["stats"]["documents"] == 100 and "--d" not in toy.warnings(cleaned)
