"""Card numbers and IBANs, checked by python-stdnum. Each function yields the offsets of those in a text."""

import re
from collections.abc import Iterator

from maskmill.annotations.passage import Range
from maskmill.base.imports import require

_GAP = r"(?:\s{1,3}|\s?[-‐‑‒–—−.]\s?|[\u200b\u00ad])"
_LONG_NUMBER = re.compile(rf"\d(?<!\d\d)(?=(?:{_GAP}?\d){{11}})\d*(?:{_GAP}\d+)*")
_DIGITS = re.compile(r"\d+")
_MOST_GROUPS = 5
# The lengths of the groups in which cards are written.
_CARD_LAYOUT = re.compile(r"1[2-9]|4,4,4(,[1-4]|,4,[1-3])?|4,6,[45]|4,3,3,3|4,4,[578]|8,8|6,1[03]")
# Banks' numbers start with 2 to 6. Maestro's may be as short as 12 digits, and old JCB ones start with 1800.
_ISSUED_NUMBER = re.compile(r"[2-6]\d{12,18}|(5[06-9]|6\d)\d{10}|1800\d{11}")
_HASH = re.compile(r"(?i)(?=.*[a-f])[0-9a-f]{24}")
_FRACTION = re.compile(r"(?<!\d{3})\d\.")

_IBAN_CLUE = re.compile(r"\d(?<=[A-Za-z]{2}\d)\d")
_IBAN = re.compile(r"[A-Za-z]{2}\d\d(?:[\s-]{0,2}[0-9A-Za-z]){11,30}")
_IBAN_GROUP_END = re.compile(r"(?<=[0-9A-Za-z])(?![0-9A-Za-z])")
_SHORTEST_IBAN = 15


def ascii_digits(text: str) -> str:
    """Returns the digits of a text, in whatever script they are, as ASCII."""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def _is_card(groups: list[str]) -> bool:
    layout = ",".join(str(len(group)) for group in groups)
    if not _CARD_LAYOUT.fullmatch(layout):
        return False
    digits = ascii_digits("".join(groups))
    is_issued = _ISSUED_NUMBER.fullmatch(digits) or (layout == "4,4,4,4" and digits[0] not in "01")
    return bool(is_issued) and require("stdnum.luhn").is_valid(digits)


def _is_part_of_something_else(text: str, start: int, end: int) -> bool:
    """Returns whether these digits are the decimals of a number, or lie in a hexadecimal hash."""
    is_fraction = start >= 2 and text[start:end].isdecimal() and _FRACTION.match(text, start - 2)
    return bool(is_fraction or _HASH.search(text[max(0, end - 24) : start + 24]))


def find_cards(text: str) -> Iterator[Range]:
    """Finds numbers that pass Luhn's check, also where other numbers stand right beside them."""
    for number in _LONG_NUMBER.finditer(text):
        groups = list(_DIGITS.finditer(text, *number.span()))
        for first, first_group in enumerate(groups):
            if len(first_group[0]) < 4:
                continue
            for last in reversed(range(first, min(first + _MOST_GROUPS, len(groups)))):
                span = first_group.start(), groups[last].end()
                is_card = _is_card([group[0] for group in groups[first : last + 1]])
                if is_card and not _is_part_of_something_else(text, *span):
                    yield span
                    break


def find_ibans(text: str) -> Iterator[Range]:
    """Finds those with the right check digits and their country's layout, in groups or in one piece."""
    for clue in _IBAN_CLUE.finditer(text):
        start = clue.start() - 2
        if candidate := _IBAN.match(text, start):
            # The candidate may run on into the next words.
            for end in _IBAN_GROUP_END.finditer(candidate[0], _SHORTEST_IBAN):
                compact = re.sub(r"[\s-]", "", candidate[0][: end.start()])
                if require("stdnum.iban").is_valid(compact, check_country=False):
                    yield start, start + end.start()
                    break
