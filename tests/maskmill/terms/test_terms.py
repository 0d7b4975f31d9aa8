"""Reading term lists, and finding their terms."""

import random

import pytest

from maskmill import InputError
from maskmill.annotations.passage import Passage
from maskmill.terms.everyday import drop_everyday_matches
from maskmill.terms.files import read_terms
from maskmill.terms.term_list import TermList
from maskmill.words.tokenization import tokenize
from tests.maskmill.words.small_tokenizers import TOKENIZERS

TERMS = {"Drug": ["velmex", "orbicin b"], "Illness": ["marsh fever", "dry cough", "gout"]}
ROWS = [(type, term) for type, terms in TERMS.items() for term in terms]


def matches(terms, text, everyday=frozenset()):
    tokenized = tokenize([[Passage(text)]], TOKENIZERS["cased"], "words")
    types = [*terms.types, "?"]
    return [
        (types[index], text[tokenized.char_start[first] : tokenized.char_end[end - 1]])
        for index, first, end in drop_everyday_matches(terms.match(tokenized), tokenized, everyday).rows()
    ]


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{type}\t{term}\n" for type, term in ROWS),
        "".join(f"{term},{type}\r\n" for type, term in ROWS),
        "\ufeffMy list\nterm;type\n" + "".join(f'"{term}";{type}\n\n' for type, term in ROWS),
        "word,entity\n" + "".join(f"{term},{type}\n" for type, term in ROWS),
        "".join(f'{{"label": "{type}", "pattern": "{term}"}}\n' for type, term in ROWS),
    ],
)
def test_every_form_gives_the_same_list(tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    assert read_terms([str(tmp_path / "list")]).to_bytes() == TermList.from_terms(TERMS).to_bytes()


@pytest.mark.parametrize(
    ("content", "types"),
    [
        (
            "Module,os\nModule,json\nClass,Counter\nClass,Pattern\nFunction,len",
            ["Class", "Function", "Module"],
        ),
        ("Velmex,drug\nOrbicin,drug\nGout,illness\nAgue,illness\nBRC1,gene", ["drug", "gene", "illness"]),
    ],
)
def test_a_short_list_keeps_all_its_rows_and_its_types(tmp_path, content, types):
    (tmp_path / "list").write_text(content)
    terms = read_terms([str(tmp_path / "list")])
    assert (terms.types, len(terms)) == (types, 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no terms"), ("A\t\u2060\u00ad\n", "no terms"), ("A\tx\nA\ty\nz\n", "line 3")],
)
def test_a_bad_list_is_refused(tmp_path, content, message):
    (tmp_path / "list").write_text(content)
    with pytest.raises(InputError, match=message):
        read_terms([str(tmp_path / "list")])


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
            expected.append(("X", " ".join(words[position : position + found[0]])))
        position += found[0] if found else 1
    assert matches(TermList.from_terms({"X": phrases}), " ".join(words)) == expected


def test_spacing_case_script_and_ambiguity():
    terms = TermList.from_terms({"A": ["5 - HT", "ALL", "東京", "Café", "mercury"], "B": ["mercury"]})
    stored = TermList.from_bytes(terms.to_bytes(), "it")
    found = matches(stored, "all 5-HT ALL きのう東京へ CAFE\u0301 Mercury therapist")
    assert found == [("A", "5-HT"), ("A", "ALL"), ("A", "東京"), ("A", "CAFE\u0301"), ("?", "Mercury")]


def test_an_everyday_word_is_a_label_only_where_capitals_set_it_apart():
    assert matches(TermList.from_terms({"A": ["was"]}), "Was it WAS that was", {"was"}) == [("A", "WAS")]
