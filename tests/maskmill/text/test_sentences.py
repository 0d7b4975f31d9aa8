"""Where words and sentences end in prose, forms, tables and logs."""

import random
import textwrap

import pytest
import regex

from maskmill.text.lines import cell_edges_as_commas
from maskmill.text.released_sentences import released_sentence_starts
from maskmill.text.sentences import split_sentences
from maskmill.text.splitting import BERT_WORD, WORD, split_at_words

PROSE = (
    "Early in the spring the committee wrote to Orla Finch and to Tomas Aldous Brandt about the harbour at "
    "Upper Velm, which the Northern Ferry Company had left in 1994 after a quarrel with Ines Okafor."
)


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained.", ' "We stayed!"', " Then it stopped"],
        ["Dr. J. Smith of St. Louis vs. The U.N. Council saw fig. 2 and ASP.NET. then left"],
        ["We thank Ann Wu.", " Omar Diaz flew to Oslo.", " Bergen was up.", " Nobody minded."],
        ["Prof. Amin of Velm Corp. Europe met Sgt. Roe, Ph.D. Student of Mt. Hope, on Sept. 11."],
        ["She moved to the U.S.", " The rest stayed.", " 12 came later."],
        ["A title\n\n", "and a paragraph that is hard-wrapped at about fifty\ncolumns"],
        ["The letter was signed on the last day of March by Orla\nFinch."],
        ["Offices:\r\n", "Upper Velm\r\n", "Lower Velm\n\n", "fever\n", "dry cough"],
        ["The first point is long enough to fill all of its line\n", "- and the second is marked"],
        [
            "Head of the harbour and its ferries, Orla Finch\n",
            "Tomas Brandt, deputy head of the same harbour\n",
            "Keeper of the lights and of the buoys, Ines Okafor",
        ],
        [f'10.0.0.{n} - orla [01/Mar/2024:10:00:0{n}] "GET /velm HTTP/1.1" 200\n' for n in range(4)],
        [f"host{n} sshd[41]: accepted a key for the user Orla Finch\n" for n in range(4)],
        [
            f"Mar 1 10:00:0{n} the harbour's gate was opened for Orla Finch{'.' * (n == 3)}\n"
            for n in range(4)
        ],
        ["the first row of a table that is wide enough\tOrla Finch\n", "another row\tTomas Brandt"],
        ["「行った。」", "東京へ！？", "重さは３．５キロ．", "好!", "走"],
        ["أين عمر؟", " في عمان"],
        ["وہ آیا۔", " ठीक है॥", " Նա եկավ։", " ሰላም ነው።", " မင်္ဂလာပါ။", " ის მოვიდა.", " ჩვენ"],
    ],
)
def test_sentences(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\v", "\f", "\x85", "\u2028", "\u2029"])
def test_every_line_end_is_one(end):
    assert split_sentences(f"Orla Finch{end}Ines Okafor") == [f"Orla Finch{end}", "Ines Okafor"]
    for width in range(42, 130):
        assert len(split_sentences(end.join(textwrap.wrap(PROSE, width)))) == 1, width


def test_released_taggers_keep_their_rules():
    assert released_sentence_starts("We thank Ann Wu. Omar\rDiaz！ left. Then", ()) == [33]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\tb \t c    d  e", "a,b,  c,   d  e"),
        ("a\xa0b\xa0 \xa0c\u3000\u3000\u3000d", "a\xa0b,  c,  d"),
        ("| a | b|c |", ", a,  b,c, "),
        ("\ta\t\n    b   \nName:\tc", "\ta\t\n    b   \nName:\tc"),
    ],
)
def test_the_edge_of_a_cell_reads_as_a_comma(text, expected):
    assert cell_edges_as_commas(text) == expected


@pytest.mark.parametrize("word", [WORD, BERT_WORD], ids=["words", "given"])
def test_the_fast_split_is_the_patterns_own(word):
    parts = [
        *"a1#é.\n\t\0東ーก\u0301\u200b\u200d\ufe0f\u20e3\u0600\u0d4e\xa0🇳👩",
        " ",
        " ",
        "plain text " * 5,
    ]
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randrange(30)))
        assert split_at_words(text, word) == regex.split(f"({word.pattern})", text, flags=regex.V1)
