"""E-mail addresses, URLs and IP addresses. Each function yields the offsets of those in a text."""

import ipaddress
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

import regex

from maskmill.annotations.passage import Range

# Chinese, Japanese and Thai put no space before an address, so their letters don't join a Latin one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
_LABEL = rf"[{_LETTER}\p{{N}}_-]++"

# Every pattern here starts only at the edge of a run or of the last match, so that the search is linear.
_MAILBOX = rf"[{_LETTER}\p{{N}}_.+'’-]"
_EMAIL = regex.compile(
    rf"""
    (?: (?: \G | (?<!{_MAILBOX}) ) [_.+'’-]*+ \K {_MAILBOX}++
      | (?<!{_UNSPACED}) {_UNSPACED}++ | "[^"@\n]{{1,64}}" )
    (?: [@＠] | %40 )
    (?: (?: {_LABEL} \. ){{1,20}} (?: xn--{_LABEL} | {_LETTER}{{2,}}+ )
      | (?: {_UNSPACED}++ \. ){{1,20}} (?: {_LETTER}{{2,}}+ | {_UNSPACED}{{2,3}} )
      | \[ [\d.]{{7,15}} \] )
    """,
    regex.V1 | regex.VERBOSE,
)
_AT_SIGNS = ("@", "＠", "%40")
_IMAGE_NAME = re.compile(r"@\dx\.(png|jpe?g|gif|svg|webp)$")  # As in logo@2x.png.

_URL_CLUE = re.compile(r"[:.](?://|(?<=[Ww]{3}\.)|(?:com|org|net|edu|gov)\b|[a-z]{2}/)")
_URL_REST = r"""[^\s<>"`|\\^“”«»，。、；！？（）「」]*+"""
_URL = regex.compile(
    rf"""
      (?i: (?: https? | s?ftps? | wss? ) :// ) {_URL_REST}
    | (?<! [{_LETTER}\p{{N}}_@＠/-] | [{_LETTER}\p{{N}}_-]\. )
      (?: (?i:www) (?: \. {_LABEL} ){{2,20}}
        | (?: {_LABEL} \. ){{1,20}} (?: (?:com|org|net|edu|gov) (?:\.[a-z]{{2}})? \b | [a-z]{{2}} (?=/\w) ) )
      (?: (?: :\d+ )? [/?] {_URL_REST} )?
    """,
    regex.V1 | regex.VERBOSE,
)
_OPENING_BRACKET = {")": "(", "]": "[", "}": "{"}

_IPV4 = re.compile(r"\d(?<!\d\d)(?<!\d\.\d)\d{0,2}(?:\.\d{1,3}){3}(?!\.?\d)")
_IPV6_CLUE = re.compile(r":(?::|(?:[0-9A-Fa-f]{1,4}:){5})")
_IPV6 = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,7}(?:(?:\.\d{1,3}){3})?(?!\w)")


def find_emails(text: str) -> Iterator[Range]:
    """Checks the syntax alone: an address with a mistyped or an internal domain still names its owner."""
    if any(sign in text for sign in _AT_SIGNS):
        yield from (match.span() for match in _EMAIL.finditer(text) if not _IMAGE_NAME.search(match[0]))


def _without_trailing_punctuation(url: str) -> str:
    """Returns a URL without the marks of the sentence around it. Brackets that it opened itself stay."""
    unopened = {end: url.count(end) - url.count(start) for end, start in _OPENING_BRACKET.items()}
    end = len(url)
    while (last := url[end - 1]) in ".,;:!?'’*" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return url[:end]


def _has_host(url: str) -> bool:
    try:
        return bool(urlsplit(url if "://" in url else f"//{url}").hostname)
    except ValueError:  # A bracket that is no IPv6 address, as in [the site](http://a.org)[1].
        return True


def find_urls(text: str) -> Iterator[Range]:
    """Finds those with a scheme or `www.`, and bare hosts with a well-known ending or with a path."""
    if _URL_CLUE.search(text):
        for match in _URL.finditer(text):
            url = _without_trailing_punctuation(match[0])
            if _has_host(url):
                yield match.start(), match.start() + len(url)


def _is_ip_address(candidate: str) -> bool:
    try:
        ipaddress.ip_address(re.sub(r"\b0+(?=\d)", "", candidate))  # Logs may pad the numbers with zeros.
    except ValueError:
        return False
    return any(map(str.isdigit, candidate))  # Not `::`, or C++ such as `face::add`.


def find_ip_addresses(text: str) -> Iterator[Range]:
    """Finds IPv4 and IPv6 addresses."""
    yield from (match.span() for match in _IPV4.finditer(text) if _is_ip_address(match[0]))
    if _IPV6_CLUE.search(text):
        for match in _IPV6.finditer(text):
            address = re.sub(r"(?<!:):$", "", match[0])
            if len(address) > 4 and _is_ip_address(address):  # Shorter ones are slices, as in `x[1::2]`.
                yield match.start(), match.start() + len(address)
