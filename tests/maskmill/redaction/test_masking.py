"""What is masked, and what takes its place."""

import datetime
import ipaddress
import pickle

import pytest
from stdnum import iban, luhn

from maskmill import InputError, Redactor
from maskmill.annotations.renaming import Renaming
from maskmill.annotators.patterns.annotator import Patterns
from maskmill.redaction.masking import Masker
from maskmill.redaction.options import MIN_PROBABILITY
from maskmill.redaction.replacing import Placeholders, apply_edits, make_edits
from maskmill.redaction.surrogates import Surrogates
from maskmill.redaction.values import Value
from tests import toy
from tests.maskmill.redaction.stub import RECOGNIZER

EXPORT = toy.ROOT / "tests/format_3/export"


def redacted(*values, min_probability=MIN_PROBABILITY, types=(), rename=()):
    masker = Masker(RECOGNIZER, Patterns(), types, Renaming.parse(rename))
    row = [Value(value) if isinstance(value, str) else value for value in values]
    (evidence,) = masker.examine([row])
    placeholders = Placeholders()
    return [
        apply_edits(value.text, make_edits(value.text, masks, placeholders))
        for value, masks in zip(row, masker.masks(evidence, min_probability), strict=True)
    ]


def test_a_word_is_masked_by_its_probability_though_it_is_in_no_entity():
    assert redacted("with Kim in Oslo") == ["with [PER_1] in [LOC_1]"]
    assert redacted("with Kim in Oslo", min_probability=0.5) == ["with Kim in [LOC_1]"]


def test_a_name_spreads_through_its_document_in_any_spelling():
    text = "MUNOZ came. Dr Rose Muñoz saw rose muñoz, alias @muñoz_2, and Muñoz's son."
    expected = "[PER_1] came. Dr [PER_2] saw [PER_2], alias @[PER_1]_2, and [PER_1]'s son."
    assert redacted(text) == [expected]


def test_a_name_does_not_spread_to_the_word_that_it_is_also():
    text = "Dr Rose got a rose. Rose petals fell on Rose."
    assert redacted(text) == ["Dr [PER_1] got a rose. Rose petals fell on [PER_1]."]


def test_initials_that_the_text_defines_are_masked():
    assert redacted("Dr Rose Muñoz (RM) came.", "Ask RM") == ["Dr [PER_1] ([PER_2]) came.", "Ask [PER_2]"]


def test_a_date_spreads_to_those_that_are_written_like_it():
    assert redacted("born 1/2/1960, seen 30/11/01 at 120/80") == ["born [PER_1], seen [PER_2] at 120/80"]


def test_a_doubtful_word_does_not_spread():
    assert redacted("with Kim, and Kim") == ["with [PER_1], and Kim"]


def test_names_and_long_numbers_spread_through_the_row():
    row = "Dr Rose Muñoz, NHC 739146", "muñoz", Value("739146", "mrn", "number"), "17"
    assert redacted(*row) == ["Dr [PER_1], NHC [PER_2]", "[PER_3]", "[PER_2]", "17"]


def test_a_key_is_masked_only_if_it_is_surely_no_columns_name():
    keys = [Value(text, kind="name") for text in ("Jon Roe", "Full Name", "Age", "rose", "a@b.org")]
    assert redacted(*keys, "Dr Rose")[:-1] == ["[PER_1]", "Full Name", "Age", "rose", "[EMAIL_1]"]


def test_a_bare_number_is_a_phones_if_its_field_says_so():
    row = Value("4155550132", "bytes", "number"), Value("5550133", "home_phone", "number")
    assert redacted(*row) == ["4155550132", "[PHONE_1]"]


def test_a_pattern_keeps_its_match_and_the_tagger_what_is_left():
    assert redacted("Dr Rose Muñoz@b.org") == ["Dr [PER_1] [EMAIL_1]"]


def test_types_are_chosen_by_their_new_names():
    text = "Dr Rose in Oslo, a@b.org, 10.0.0.1"
    expected = "Dr [NAME_1] in Oslo, [EMAIL_1], 10.0.0.1"
    assert redacted(text, types=["NAME", "EMAIL"], rename=["PER=NAME"]) == [expected]
    with pytest.raises(InputError, match="--types names PERSON"):
        redacted(text, types=["PERSON"])


def test_a_value_has_one_placeholder_in_its_document_however_it_is_written():
    texts = ["a@b.org c@d.org A@B.org 4111111111111111, 4111-1111-1111-1111", "c@d.org"]
    expected = ["[EMAIL_1] [EMAIL_2] [EMAIL_1] [CARD_1], [CARD_1]", "[EMAIL_1]"]
    assert list(Redactor(patterns="all").redact_all(texts)) == expected


def test_a_redactor_runs_an_export_adds_patterns_and_can_be_pickled(tmp_path):
    (tmp_path / "own.tsv").write_text("CASE\tw7\n")
    redactor = Redactor(EXPORT, patterns=[tmp_path / "own.tsv"], min_probability=0.5)
    redactor = pickle.loads(pickle.dumps(redactor))
    assert redactor.redact("w5 W6 w0x w1 w7 w2\n\na@b.org") == "w5 W6 [PER_1] [CASE_1] [LOC_1]\n\n[EMAIL_1]"
    assert redactor.redact("") == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "--patterns all"),
        ({"patterns": "all", "replace": "surrogate"}, "--key-file"),
        ({"patterns": "all", "replace": "surrogate", "key_file": "absent"}, "is not a file"),
        ({"patterns": "all", "key_file": "key"}, "--replace surrogate"),
    ],
)
def test_a_redactor_refuses(flags, message):
    with pytest.raises(InputError, match=message):
        Redactor(**flags)


def test_surrogates_follow_from_the_key_alone(tmp_path):
    def with_key(key, text):
        (tmp_path / "key").write_text(key)
        return Redactor(patterns="all", replace="surrogate", key_file=tmp_path / "key").redact(text)

    first = with_key("one", "a@b.org")
    assert with_key("one\r\n", "c@d.org A@b.org").split()[1] == first
    assert with_key("two", "a@b.org") != first


def test_surrogates_are_valid_values_of_their_kind():
    for seed in range(20):
        surrogate = Surrogates(bytes([seed]))
        card = surrogate("CARD", "4111 1111 1111 1111")
        assert luhn.is_valid(card.replace(" ", ""))
        assert surrogate("CARD", "4111111111111111") == card.replace(" ", "")
        assert iban.is_valid(surrogate("IBAN", "GB82 WEST 1234 5698 7654 32"))
        assert ipaddress.ip_address(surrogate("IP", "8.8.8.8")).is_private
        assert datetime.date.fromisoformat(surrogate("FECHAS", "1987-10-31"))
        assert surrogate("PER", "Ann Lee").split()[1].upper() == surrogate("NOMBRE", "LEE")


def test_a_surrogate_is_never_its_original():
    values = ["0", "1", "7", "A", "May", "Monday", "Smith", "1/1/2001", "***", "42", "李", "²", "é@"]
    for seed in range(40):
        surrogate = Surrogates(bytes([seed]))
        for type in ("PER", "LOC", "CARD", "PHONE", "IBAN"):
            assert all(surrogate(type, value).casefold() != value.casefold() for value in values)
