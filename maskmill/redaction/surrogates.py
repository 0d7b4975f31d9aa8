"""Made-up values that look like the real ones. Each follows from its original and a secret key alone."""

import calendar
import hashlib
import hmac
import re
import string
import threading
from collections.abc import Callable
from functools import partial
from itertools import count
from random import Random

import regex

from maskmill.annotators.patterns.accounts import ascii_digits
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.redaction.spreading import folded

_PIECE = regex.compile(r"[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]{2,})?|\p{N}+")
_DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}\b.*|.*\b(1[89]|20)\d\d\b.*", re.DOTALL)
_YEAR = re.compile(r"(1[89]|20)\d\d")
_CALENDAR = [list(calendar.month_name)[1:], list(calendar.day_name)]
# The method of Faker for the types whose names say what they are. Any other is replaced word by word.
_FAKED_TYPES = {
    re.compile(r"(?i)(^|_)(country|pais)($|_)"): "country",
    re.compile(r"(?i)(^|_)(street|address|calle)($|_)"): "street_address",
    re.compile(r"(?i)(^|_)(loc|location|gpe|city|place)($|_)"): "city",
    re.compile(r"(?i)(^|_)(org|organi[sz]ation|company)($|_)"): "company",
}


def read_key(path: str) -> bytes:
    """Returns the key in a file, stretched, so that guessing a short one is slow."""
    if not storage.exists(path) or storage.names_in(path):
        raise InputError(f"--key-file {path} is not a file. Make one with `openssl rand -hex 32 > {path}`.")
    secret = storage.read_bytes(path).strip()
    if not secret:
        raise InputError(f"--key-file {path} is empty. Fill it with `openssl rand -hex 32 > {path}`.")
    return hashlib.scrypt(secret, salt=b"maskmill surrogates", n=1 << 14, r=8, p=1)


def _plain(text: str) -> str:
    """Returns what two spellings of one value share: its folded letters and its digits."""
    return "".join(filter(str.isalnum, folded(text)))


def _in_case_of(original: str, word: str) -> str:
    if original.isupper():
        return word.upper()
    return word.lower() if original.islower() else word


def _in_layout_of(original: str, characters: str) -> str:
    """Returns the original with its letters and digits replaced, in order, by these."""
    remaining = iter(characters)
    return "".join(next(remaining, "0") if each.isalnum() else each for each in original)


def _digits(random: Random, length: int) -> str:
    return "".join(random.choices(string.digits, k=length))


class Surrogates:
    """Replaces a value with the same surrogate everywhere, and never with itself. Threads may share one."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._faker = require("faker").Faker("en_US")
        self._faking = threading.Lock()
        people = require("faker.providers.person.en_US").Provider
        self._first_names = list(people.first_names)
        self._last_names = list(people.last_names)
        self._is_first_name = {name.lower() for name in self._first_names}.__contains__
        self._by_built_in_type: dict[str, Callable[[str, Random], str]] = {
            "EMAIL": self._email,
            "URL": self._url,
            "IP": self._ip_address,
            "IBAN": self._iban,
            "CARD": self._card,
            "PHONE": self._phone,
        }

    def __call__(self, type: str, original: str) -> str:
        """Returns the surrogate of a value that was masked as this type."""
        if re.fullmatch(r"[^\s/@]+@\S+", original):  # A tagger's type for these may have any name.
            type = "EMAIL"
        if make := self._by_built_in_type.get(type.upper()):
            return self._draw(original, make)
        for type_names, method in _FAKED_TYPES.items():
            if type_names.search(type) and any(map(str.isalpha, original)):
                return self._draw(original, partial(self._fake, method))
        make = self._date_part if _DATE.fullmatch(original) else self._word
        # A word's surrogate is its own, so that Smith matches John Smith. A number's is of the whole value.
        surrogate = _PIECE.sub(
            lambda piece: self._draw(piece[0], make, original if piece[0].isnumeric() else ""), original
        )
        return surrogate if _plain(surrogate) != _plain(original) else self._draw(original, self._word)

    def _draw(self, original: str, make: Callable[[str, Random], str], context: str = "") -> str:
        """Returns the first value from `make` that is not the original. A keyed hash seeds the draws."""
        plain = _plain(original)
        random = Random(hmac.digest(self._key, f"{plain} {_plain(context)}".encode(), "sha256"))
        for attempt in count():
            # A user's pattern may give a built-in type to a value that has nothing to vary.
            surrogate = (make if attempt < 20 else self._word)(original, random)
            if _plain(surrogate) != plain:
                break
        return surrogate

    def _fake(self, method: str, original: str, random: Random) -> str:
        with self._faking:
            self._faker.seed_instance(random.getrandbits(64))
            return _in_case_of(original, getattr(self._faker, method)())

    def _word(self, original: str, random: Random) -> str:
        """A number keeps its length, an initial or a code stays one, and any other word becomes a name."""
        if original.isnumeric():
            lowest = "0" if original.startswith("0") else "123456789"
            return random.choice(lowest) + _digits(random, len(original) - 1) if original != "0" else "1"
        if original.isascii() and len(original) == 1:
            return _in_case_of(original, random.choice(string.ascii_uppercase))
        for names in _CALENDAR:
            if original.title() in names:
                return _in_case_of(original, random.choice(names))
        names = self._first_names if self._is_first_name(folded(original)) else self._last_names
        return _in_case_of(original, random.choice(names))

    def _date_part(self, original: str, random: Random) -> str:
        """A number up to 12 is valid as a day, a month, an hour or a minute, in any order."""
        if _YEAR.fullmatch(original):
            return str(int(original) + random.randint(-15, 5))
        if original.isdecimal() and len(original) <= 2:
            return str(random.randint(1, 12)).zfill(len(original))
        return self._word(original, random)

    def _email(self, original: str, random: Random) -> str:
        name = f"{random.choice(self._first_names)}.{random.choice(self._last_names)}{_digits(random, 3)}"
        return f"{name.lower()}@example.{random.choice(['com', 'org', 'net'])}"

    def _url(self, original: str, random: Random) -> str:
        scheme = "https://" if "://" in original else ""
        return f"{scheme}{random.choice(self._last_names).lower()}.example.com/{_digits(random, 6)}"

    def _ip_address(self, original: str, random: Random) -> str:
        """Returns one from the ranges for documentation and for private networks."""
        if ":" in original:
            return "2001:db8::" + ":".join(f"{random.getrandbits(16):x}" for _ in range(4))
        return "10." + ".".join(str(random.randint(1, 254)) for _ in range(3))

    def _iban(self, original: str, random: Random) -> str:
        compact = _plain(original).upper()
        alphabets = (string.digits if each.isdecimal() else string.ascii_uppercase for each in compact[4:])
        account = "".join(map(random.choice, alphabets))
        country = compact[:2] if re.fullmatch("[A-Z]{2}", compact[:2]) else "GB"
        check_digits = require("stdnum.iban").calc_check_digits(f"{country}00{account}")
        return _in_case_of(original, _in_layout_of(original, country + check_digits + account))

    def _card(self, original: str, random: Random) -> str:
        digits = ascii_digits(original)
        number = digits[:2] + _digits(random, max(1, len(digits) - 3))  # The first two name the network.
        return _in_layout_of(original, number + require("stdnum.luhn").calc_check_digit(number))

    def _phone(self, original: str, random: Random) -> str:
        """Keeps the first two digits, which hold the trunk prefix or most of the country code."""
        digits = ascii_digits(original)
        number = digits[:2] + "".join(random.choices("23456789", k=max(1, len(digits) - 2)))
        remaining = iter(number)
        return re.sub(r"\d", lambda _: next(remaining), original)
