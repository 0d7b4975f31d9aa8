"""Finding terms in text, and judging which are everyday words."""

import random

import pytest

from maskmill.annotations.passage import Passage
from maskmill.terms.everyday import with_everyday_words
from maskmill.terms.term_list import TermList
from maskmill.words.tokenization import tokenize
from tests import toy
from tests.maskmill.words.small_tokenizers import TOKENIZERS

TOKENIZER = TOKENIZERS["cased"]


def tokenized(*texts, splitting="words"):
    return tokenize([[Passage(text)] for text in texts], TOKENIZER, splitting)


def typed_matches(terms, *texts, splitting="words"):
    text = tokenized(*texts, splitting=splitting)
    types = [*terms.types, "?"]
    return [
        (types[index], text.text[text.char_start[first] : text.char_end[end - 1]])
        for index, first, end in terms.match(text).rows()
    ]


def matches(terms, *texts, **keywords):
    terms = terms if isinstance(terms, TermList) else TermList.from_terms({"X": terms})
    return [spelling for _, spelling in typed_matches(terms, *texts, **keywords)]


def judged(terms_by_type, *texts):
    return with_everyday_words(TermList.from_terms(terms_by_type), texts, TOKENIZER)


@pytest.mark.parametrize("seed", range(5))
def test_matches_are_the_leftmost_longest(seed):
    rng = random.Random(seed)
    vocabulary = ["a", "ab", "b", "ba", "c"]
    phrases = {" ".join(rng.choices(vocabulary, k=rng.randint(1, 3))) for _ in range(12)}
    words = rng.choices(vocabulary, k=200)
    expected = []
    position = 0
    while position < len(words):
        found = [size for size in (3, 2, 1) if " ".join(words[position : position + size]) in phrases]
        if found:
            expected.append(" ".join(words[position : position + found[0]]))
        position += found[0] if found else 1
    assert matches(phrases, " ".join(words)) == expected


def test_spacing_case_script_and_ambiguity():
    terms = TermList.from_terms({"A": ["5 - HT", "ALL", "東京", "Café", "mercury"], "B": ["mercury"]})
    stored = TermList.from_bytes(terms.to_bytes(), "it")
    found = typed_matches(stored, "all 5-HT ALL きのう東京へ CAFE\u0301 Mercury therapist")
    assert found == [("A", "5-HT"), ("A", "ALL"), ("A", "東京"), ("A", "CAFE\u0301"), ("?", "Mercury")]


@pytest.mark.parametrize(
    ("term", "spelling"),
    [
        ("İnegöl", "İNEGÖL"),
        ("İnegöl", "inegöl"),
        ("Iğdır", "ığdır"),
        ("Aydın", "AYDIN"),
        ("Πάτρα", "ΠΑΤΡΑ"),
        ("ΗΡΑΚΛΕΙΟ", "Ηράκλειο"),
        ("sulfite", "sulﬁte"),
        ("oedema", "œdema"),
        ("orbicin", "orbi-\ncin"),
        ("orbicin", "or\u00ad\r\n bi-\ncin"),
        ("anti-tussive", "anti-\ntussive"),
        ("dry cough", "dry cough¹²"),
        ("Reed Makers. Guild", "Reed Makers. Guild"),
        ("Hooray! Toys", "Hooray! Toys"),
    ],
)
def test_a_term_is_found_as_real_text_writes_it(term, spelling):
    assert matches([term], f"so {spelling} is here") == [spelling]


@pytest.mark.parametrize(
    ("term", "texts"),
    [
        ("sınır", ["bir sinir"]),
        ("sinir", ["bir sınır"]),
        ("νόμος", ["ο νομός"]),
        ("orbicin", ["orbi-cin", "orbi-\n\ncin", "orbi-\n", "cin"]),
        ("km", ["5 km²"]),
        ("Guild. Then", ["Guild.\n\nThen", "Guild.", "Then"]),
        ("x", ["", " "]),
    ],
)
def test_what_only_looks_alike_is_no_match(term, texts):
    assert matches([term], *texts) == []


def test_a_particle_is_left_out_where_words_are_tokens():
    assert matches(["서울", "Osk"], "서울에서 Osk에", splitting="tokens") == ["서울", "Osk"]


def test_a_sentence_does_not_end_inside_a_match():
    terms = TermList.from_terms({"X": ["Reed Makers. Guild"]})
    text = tokenized("The Reed Makers. Guild closed. Other Makers. Stayed.")
    assert text.sentence_bounds.tolist() == [0, 4, 7, 10, 12]
    assert terms.join_sentences(text).sentence_bounds.tolist() == [0, 7, 10, 12]


def test_an_acronym_is_no_match_among_capitals():
    terms = ["ME", "WHO", "BRC1", "velmex"]
    assert matches(terms, "TELL ME WHO TOOK VELMEX FOR BRC1 TODAY") == ["VELMEX", "BRC1"]
    assert matches(terms, "Ask the WHO", "ME, WHO", "DNA と RNA と WHO の話") == ["WHO", "ME", "WHO", "WHO"]


def test_names_that_the_text_also_writes_in_lower_case_need_their_capital():
    texts = [
        "Wir essen gern, wenn wir lange halle sagen.",
        "Essen ist gut. Wir fahren nach Essen oder Halle.",
    ]
    terms = judged({"LOC": ["Essen", "Halle"], "ORG": ["Lange"]}, *texts)
    assert terms.everyday == {"essen", "halle", "lange"}
    assert matches(TermList.from_bytes(terms.to_bytes(), "it"), *texts) == ["Essen", "Halle"]


def test_each_type_is_judged_by_how_the_text_writes_it():
    towns = [f"Town{letter}" for letter in "abcdefghijkl"]
    drugs = [f"Drug{letter}" for letter in "abcdefghijkl"]
    texts = [f"in {town} they take {drug.lower()}" for town, drug in zip(towns, drugs, strict=True)]
    texts += ["a bath in a hamlet, or in towna, with Druga", *["back to Towna"] * 20]
    assert judged({"LOC": [*towns, "Bath", "hamlet"], "Drug": drugs}, *texts).everyday == {"bath"}


def test_a_capital_in_the_list_alone_proves_nothing():
    assert judged({"Drug": ["Velmex", "Orbicin"]}, "She took Velmex and orbicin.").everyday == set()


def test_a_function_word_is_spread_evenly_and_a_subject_is_not():
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(3000)} och" for _ in range(200)) for _ in range(30)]
    texts = [f"{text} velmex" for text in [*texts, "flu " * 50]]
    terms = judged({"X": ["och", "flu", "velmex", "k"]}, *texts)
    assert terms.everyday == {"och", "k"}
    assert matches(terms, "Och k och OCH is flu") == ["OCH", "flu"]


def test_stored_lists_keep_the_rules_of_their_version():
    text = "so İNEGÖL has orbi-\ncin and reading", "TELL ME THE TIME"
    first = b'{"format_version":1,"terms":{"X":["ME","i\xcc\x87nego\xcc\x88l","orbicin","reading"]}}'
    literal = TermList.from_bytes(first, "it")
    assert matches(literal, *text) == ["İNEGÖL", "reading", "ME"]
    assert literal.to_bytes() == first
    second = TermList.from_bytes((toy.ROOT / "tests/format_4/terms.json").read_bytes(), "it")
    assert matches(second, *text) == ["İNEGÖL", "orbi-\ncin"]
    assert second.fingerprint() == literal.fingerprint()
