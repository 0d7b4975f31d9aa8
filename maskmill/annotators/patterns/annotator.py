"""A set of patterns: reading it from `--patterns`, storing it in an export, and finding its matches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from maskmill.annotations.passage import Range
from maskmill.annotations.tags import Span
from maskmill.annotators.patterns.accounts import find_cards, find_ibans
from maskmill.annotators.patterns.expressions import Expression, read_expressions
from maskmill.annotators.patterns.internet import find_emails, find_ip_addresses, find_urls
from maskmill.annotators.patterns.phones import find_phones
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import dump_json, parse_versioned
from maskmill.tagging.entity import Entity

FORMAT_VERSION = 1
PATTERNS_FILE = "patterns.json"  # In an export.
PATTERN_PACKAGES = ("google-re2", "phonenumberslite", "python-stdnum")
Finder = Callable[[str], Iterable[Range]]

# Of two that match the same characters, the earlier gives the type.
BUILT_IN: dict[str, Finder] = {
    "EMAIL": find_emails,
    "URL": find_urls,
    "IP": find_ip_addresses,
    "IBAN": find_ibans,
    "CARD": find_cards,
    "PHONE": find_phones,
}


class _Stored(msgspec.Struct):
    format_version: int
    built_in: tuple[str, ...]
    expressions: tuple[tuple[str, str], ...]

    def __post_init__(self) -> None:
        if unknown := set(self.built_in) - BUILT_IN.keys():
            raise ValueError(f"there is no built-in pattern {min(unknown)}")


@dataclass(frozen=True)
class Patterns:
    """An `Annotator` of built-in patterns and regular expressions. Its entities have a score of 1."""

    built_in: tuple[str, ...] = ()  # Keys of `BUILT_IN`.
    expressions: tuple[tuple[str, str], ...] = ()  # The type and the regular expression of each.

    @staticmethod
    def load(given: Iterable[str]) -> "Patterns":
        """Returns the patterns that the values of `--patterns` name: built-in ones, `all` or TSV files."""
        built_in: set[str] = set()
        expressions = []
        for name in given:
            if name.upper() in (*BUILT_IN, "ALL"):
                built_in |= BUILT_IN.keys() if name.upper() == "ALL" else {name.upper()}
            elif storage.exists(name) and not storage.names_in(name):
                expressions += read_expressions(name)
            else:
                raise InputError(
                    f"--patterns {name} is neither a file nor a built-in pattern. Name a TSV file of types "
                    f"and regular expressions, or some of: {' '.join(BUILT_IN).lower()} all."
                )
        return Patterns(tuple(type for type in BUILT_IN if type in built_in), tuple(expressions))

    def to_bytes(self) -> bytes:
        return dump_json(msgspec.to_builtins(_Stored(FORMAT_VERSION, self.built_in, self.expressions)))

    @staticmethod
    def from_bytes(content: bytes, where: str) -> "Patterns":
        stored = parse_versioned(content, _Stored, FORMAT_VERSION, where)
        return Patterns(stored.built_in, stored.expressions)

    @cached_property
    def _finders(self) -> list[tuple[str, Finder]]:
        own: list[tuple[str, Finder]] = [(type, Expression(source)) for type, source in self.expressions]
        return own + [(type, BUILT_IN[type]) for type in self.built_in]

    @property
    def types(self) -> list[str]:
        return sorted({type for type, _ in self._finders})

    def matches(self, text: str) -> list[Span]:
        """Returns every match, overlapping or not: the longer first, and then the user's own."""
        spans = [Span(type, start, end) for type, find in self._finders for start, end in find(text)]
        return sorted(spans, key=lambda span: span.start - span.end)

    def _entities(self, text: str) -> list[Entity]:
        is_taken = bytearray(len(text))
        entities = []
        for type, start, end in self.matches(text):
            if not any(is_taken[start:end]):
                is_taken[start:end] = b"\1" * (end - start)
                entities.append(Entity(type, text[start:end], start, end, 1.0))
        return sorted(entities, key=lambda entity: entity.start)

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text, in order. Of two matches that overlap, the longer stays."""
        return [self._entities(text) for text in texts]
