"""Phone numbers, checked against the numbering plans in the phonenumbers library.

Almost any run of digits is a phone number somewhere. So the less that its layout and the words before it say
that it is one, the stricter the check.
"""

import re
from collections.abc import Iterator

from maskmill.annotations.passage import Range
from maskmill.annotators.patterns.accounts import ascii_digits
from maskmill.base.imports import require

PHONE_WORD = re.compile(
    r"(?i)phon|\btel\b|t[eé]l[eé]f|\bt[eé]l\b|\btl?fn?o?\b|fax|mobil|m[oó]vil|(?<!\.)\bcell\b|cell?ular|\bcall"
    r"|whatsapp|handy|тел|電話|电话"
)
_PHONE_WORD_REACH = 25  # Characters before the number.
# Where a number without a country code may be from. In the second group, its trunk prefix may be left out.
_REGIONS = "GB DE FR ES IT NL BE CH AT SE PL PT IE RU TR AU NZ JP KR ZA NG ID".split()  # noqa: SIM905
_REGIONS_WITHOUT_PREFIX = ("US", "IN", "CN", "BR", "MX")
_FEWEST_DIGITS = 7
_FEWEST_DIGITS_ALONE = 9  # Without a country code or a word such as "phone".
_MOST_DIGITS = 15
_MOST_CHUNKS = 7

_GAP = r"[ \u00a0\u2009\u202f()./‐‑‒–-]"
_NUMBER = re.compile(rf"\d(?<!\d\d)(?=(?:{_GAP}{{0,3}}\d){{6}})\d*(?:{_GAP}{{1,3}}\d+)*")
_OPENING = re.compile(r"(?:\(?[+＋] ?\(?|\()\Z")
_CHUNK = re.compile(r"\(?[+＋]? ?\(?\d[^\s]*(?<=\d)")  # What lies between spaces.
_EXTENSION = re.compile(r"(?i) ?(?:x|ext\.? ?)\d{1,6}\b")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1\W)?(?:\([2-9]\d\d\)\W?|[2-9]\d\d\W)\d{3}\W\d{4}")
_WITH_TRUNK_PREFIX = re.compile(r"\(?0[1-9]\d{0,3}\W{1,3}\d{2,8}(?:\W\d{2,4}){0,3}")
_YEAR = r"(?:1[5-9]|20)\d\d"
_OTHER_NUMBER = re.compile(
    rf"""
      # A date:
      (?<!\d) (?: {_YEAR} ([-./]) [01]?\d \1 [0-3]?\d | [0-3]?\d ([-./]) [0-3]?\d \2 {_YEAR} ) (?!\d)
    | ^ \(? {_YEAR} (?: \W+ {_YEAR} | \W+ \d\d )+ $  # Years.
    | (?<![\d.]) (?!0\d) \d+ \. \d+ (?![\d.])  # A decimal.
    | ^ \d{{1,3}} (?: \. \d{{1,3}} ){{3}} $  # An IP address, or millions.
    | ^ \d{{5}} - \d{{4}} $  # A ZIP code.
    | [^\d ] \d $  # An ISBN's check digit.
    """,
    re.VERBOSE,
)
# What shows that a number is an amount or a part of a longer code.
_JOINED_BEFORE = re.compile(r"(?:[0-9A-Za-z][-_]?|\d[,:]|[$€£¥] ?|ISBN:? )\Z")
_JOINED_AFTER = re.compile(r"[0-9A-Za-z]|-[0-9a-f]{4}|:\d|,\d{1,3}\b(?![-. ]\d)| ?[$€£%]")


def _is_valid_in(region: str, digits: str) -> bool:
    phonenumbers = require("phonenumbers")
    national = digits.removeprefix(phonenumbers.ndd_prefix_for_region(region, True) or "")
    has_prefix = national != digits or not phonenumbers.ndd_prefix_for_region(region, True)
    if national.startswith("0") or not (has_prefix or region in _REGIONS_WITHOUT_PREFIX):
        return False
    number = phonenumbers.PhoneNumber(phonenumbers.country_code_for_region(region), int(national))
    return phonenumbers.is_valid_number_for_region(number, region)


def _is_phone(candidate: str, is_announced: bool) -> bool:
    """`is_announced` says whether a word such as "phone" comes before it."""
    digits = ascii_digits(candidate)
    if not _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS:
        return False
    if candidate.lstrip("(").startswith(("+", "＋")) or re.match(r"00[1-9]\d{0,2}\D", candidate):
        is_possible = require("phonenumbers").is_possible_number_string(f"+{digits.lstrip('0')}", None)
        is_decimal = re.fullmatch(r"\+\d{1,3}\.\d{1,8}", candidate)
        return is_announced or (is_possible and not is_decimal)
    if _OTHER_NUMBER.search(candidate):
        return False
    if is_announced or _NORTH_AMERICAN.fullmatch(candidate):
        return True
    if len(digits) < _FEWEST_DIGITS_ALONE:
        return False
    if candidate.isdecimal() and not (digits[0] == "0" and len(digits) in (10, 11)):  # Most are ids.
        return _is_valid_in("US", digits)
    if _WITH_TRUNK_PREFIX.fullmatch(candidate) and len(digits) <= 12:
        return True
    if digits[0] != "0" and re.search(r"\d{6}", candidate):  # As in an order's number, 2024-001234.
        return False
    return any(_is_valid_in(region, digits) for region in (*_REGIONS_WITHOUT_PREFIX, *_REGIONS))


def _phone_at(text: str, chunks: list[Range], is_whole_run: bool) -> Range | None:
    """Returns the offsets of these chunks and any extension, if together they are a phone number."""
    start = chunks[0][0]
    end = chunks[-1][1]
    candidate = text[start:end]
    if candidate.startswith("(") and ")" not in candidate:
        start += 1
        candidate = candidate[1:]
    if not is_whole_run and re.fullmatch(r"[1-9]\d*(\s+\d+)+", candidate):  # Cells of a table of numbers.
        return None
    extension = _EXTENSION.match(text, end)
    is_announced = bool(PHONE_WORD.search(text, max(0, start - _PHONE_WORD_REACH), start))
    is_joined_before = candidate[0].isdecimal() and _JOINED_BEFORE.search(text, max(0, start - 6), start)
    is_joined = is_joined_before or (_JOINED_AFTER.match(text, end) and not extension)
    if (is_joined and not is_announced) or not _is_phone(candidate, is_announced):
        return None
    return start, extension.end() if extension else end


def find_phones(text: str) -> Iterator[Range]:
    """Yields the offsets of each phone number, also where other numbers stand right beside it."""
    for number in _NUMBER.finditer(text):
        opening = _OPENING.search(text, max(0, number.start() - 4), number.start())
        start = opening.start() if opening else number.start()
        chunks = [
            (chunk.end() - len(chunk[0].lstrip()), chunk.end())
            for chunk in _CHUNK.finditer(text, start, number.end())
        ]
        first = 0
        while first < len(chunks):
            for end in range(min(first + _MOST_CHUNKS, len(chunks)), first, -1):
                if phone := _phone_at(text, chunks[first:end], end - first == len(chunks)):
                    yield phone
                    first = end - 1
                    break
            first += 1
