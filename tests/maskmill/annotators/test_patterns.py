"""The built-in patterns, and a user's regular expressions."""

import random
import re

import phonenumbers
import pytest
from faker import Faker

from maskmill import InputError
from maskmill.annotators.patterns import expressions
from maskmill.annotators.patterns.annotator import Patterns

ALL = Patterns.load(["all"])


def found(text, patterns=ALL):
    (entities,) = patterns.annotate([text])
    assert all(text[entity.start : entity.end] == entity.text for entity in entities)
    return [(entity.type, entity.text) for entity in entities]


# What is to be found stands between ‹ and ›.
EXAMPLES = {
    "EMAIL": [
        "Write to <‹ann.o'neil+x@mail.example.co.uk›>.",
        "'‹josé.muñoz@correo.es›', ‹root@build.corp.local›.",
        "‹ann@example.org›-‹bo@example.org›",
        "メールは‹taro@example.jp›です",
        "mailto:‹a@b.org›?subject=1 user=‹bo%40c.org›",
        '‹"ann lee"@example.org› ‹ANN@EXAMPLE.ORG›',
    ],
    "URL": [
        "See ‹https://example.org/a?b=1&c=ann@example.org›.",
        "(‹http://example.org/wiki/Mercury_(planet)›), ‹www.example.de›!",
        "At ‹linkedin.com/in/ann-lee›, or ‹t.me/annlee›.",
    ],
    "IP": ["From ‹192.168.10.100›:8080, ‹10.0.0.1›.", "[‹2001:db8::8a2e:370:7334›] ‹fe80::1›: up"],
    "IBAN": ["‹DE89 3704 0044 0532 0130 00› was paid", "iban:‹gb82west12345698765432›."],
    "CARD": [
        "‹4111 1111 1111 1111› 12/27",
        "1.‹4111 1111 1111 1111›",
        "no. 17 ‹5555-5555-5555-4444›, ‹3782 822463 10005›",
        "cc‹4111111111111111›,‹４１１１１１１１１１１１１１１１›",
        "‹4111 1111\r\n1111 1111› and ‹4111\xa01111\xa01111\xa01111›",
    ],
    "PHONE": [
        "‹+44 20 7946 0958›, ‹(415) 555-0132› or ‹415.555.0132 x12›",
        "‹415-555-0132› ‹415-555-0133› ‹+33 1 42 68 53 00›",
        "(‹020 7946 0958›) and ‹4155550132›",
        "Tel.: ‹555 0132›",
        "70651\n‹082 490 1693›-Office",
    ],
}


@pytest.mark.parametrize(("type", "marked"), [(type, text) for type in EXAMPLES for text in EXAMPLES[type]])
def test_built_in_patterns_find_exactly_these(type, marked):
    assert found(re.sub("[‹›]", "", marked)) == [(type, text) for text in re.findall("(?s)‹(.*?)›", marked)]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112 and GB82 WEST 1234 5698 7654 33",
        "999.1.1.1, 1.2.3.4.5, std::map, x[1::2] at 12:30:45",
        "logo@2x.png lodash@4.17.21 @ann a@b",
        "2019-03-14 11:34:35, 14/03/2019, 1990-1995, 1914 1918 1939",
        "0.4111111111111111 and 3.14159265 and $1 234 567 890",
        "ISBN 0-306-40615-2, 1700000000, 1700000000004",
        "9f86d081884c7d4111111111111111a2feaa0c55ad015a3bf4f1b2b0b822cd15",
        "INV-415-555-0132, 2024-001234, 51809-4619, 10.1016/j.cell.2019.03.534",
        "end.Then setup.py and/or e.g. http://",
    ],
)
def test_lookalikes_are_not_found(text):
    assert found(text) == []


def test_generated_values_are_found_whole():
    faker = Faker(["en_US", "de_DE", "fr_FR"])
    faker.seed_instance(0)
    makers = {"EMAIL": "email", "URL": "uri", "IP": "ipv6", "IBAN": "iban"}
    for _ in range(50):
        values = [(type, getattr(faker, method)()) for type, method in makers.items()]
        values += [("CARD", faker.credit_card_number(kind)) for kind in ("visa", "amex", "jcb", "diners")]
        assert found(" and ".join(text for _, text in values)) == values


def test_every_countrys_international_number_is_found():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number(region)
        text = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
        assert found(f"It is {text}.") == [("PHONE", text)]


def load(tmp_path, content, *others):
    (tmp_path / "own.tsv").write_bytes(content.encode())
    return Patterns.load([str(tmp_path / "own.tsv"), *others])


def test_own_patterns_are_read_as_an_editor_saves_them_and_survive_storing(tmp_path):
    content = '\ufefftype\tregex\r\n# Ours\r\n\r\nMRN\tMRN: (?P<entity>\\d+)\t\r\nCASE\t"Ü\\d{2,3}"\r\n'
    patterns = Patterns.from_bytes(load(tmp_path, content, "email").to_bytes(), "patterns.json")
    assert patterns.types == ["CASE", "EMAIL", "MRN"]
    expected = [("CASE", "Ü17"), ("MRN", "42"), ("EMAIL", "a@b.org")]
    assert found("😀\ud800 Ü17 é MRN: 42 a@b.org 10.0.0.1", patterns) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A\tx\nB\t(?<=a)b\n", r"line 2: RE2 can't read it .*\(\?P<entity>"),
        ("A\t\\d*\n", "line 1: it matches an empty text"),
        ("A,x\n", "line 1: expected a type, one tab"),
        ("\\d+\tMRN\n", "line 1: .* Put the type first"),
        ("# none\n", "has no patterns"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_quotes_are_a_spreadsheets_only_where_it_would_write_them(tmp_path):
    assert load(tmp_path, '"A"\t"x+"\nB\t"x+"\n').expressions == (("A", "x+"), ("B", '"x+"'))


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="email url ip iban card phone all"):
        Patterns.load(["emial"])


def test_a_pattern_that_would_backtrack_for_ever_finishes(tmp_path):
    assert found("a" * 100_000 + "!", load(tmp_path, "A\t(a+)+$\n")) == []


def test_own_patterns_match_as_pythons_do_across_windows(monkeypatch):
    monkeypatch.setattr(expressions, "LONGEST_MATCH", 16)
    rng = random.Random(0)
    for source in ["ab{1,3}", "é{2,4}", r"\bb", "^a|b$", "a.{0,3}x"]:
        text = "".join(rng.choices("abé x", [3, 3, 2, 9, 1], k=2000))
        expected = [match.span() for match in re.finditer(source, text, re.ASCII)]
        assert list(expressions.Expression(source)(text)) == expected
