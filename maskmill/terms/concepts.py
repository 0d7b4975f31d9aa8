"""What a term list holds: concepts, and a record of how its file was read."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from maskmill.annotations.spelling import clean_type
from maskmill.terms.keys import is_visible

_PLACES_KEPT = 3
_CHARACTER_REFERENCE = re.compile(r"&#?\w+;")  # As in "Sjogren&apos;s", in lists that were made from XML.


class Concept(msgspec.Struct, gc=False):
    """One thing, under all its names. A list may have millions, so the garbage collector is spared them."""

    terms: list[str]  # Its name, and then its synonyms.
    type: str | None = None
    id: str | None = None
    other_ids: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.terms[0]


@dataclass
class ConceptList:
    """The concepts of one file."""

    path: str
    read_as: str = ""  # The format, and what its columns were taken for.
    own_type: str | None = None  # What the file's name says, for concepts that need a type and have none.
    concepts: list[Concept] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    skipped_places: dict[str, list[str]] = field(default_factory=dict)  # The first few for each reason.
    unread_columns: list[str] = field(default_factory=list)

    def add(
        self, place: str, terms: Iterable[str], type: str | None, id: str = "", other_ids: Sequence[str] = ()
    ) -> None:
        """Add a concept, or count it as skipped if none of its terms can be seen."""
        if visible := [_unescape(term) if "&" in term else term for term in terms if is_visible(term)]:
            self.concepts.append(Concept(visible, type, id or None, tuple(other_ids)))
        else:
            self.skip(place, "no term")

    def skip(self, place: str, reason: str) -> None:
        self.skipped[reason] += 1
        if self.skipped[reason] <= _PLACES_KEPT:
            self.skipped_places.setdefault(reason, []).append(place)

    def describe_skipped(self) -> list[str]:
        """Return a line for each reason, with its count and its first places."""
        return [
            f"{count:,} skipped: {reason} ({', '.join(self.skipped_places[reason])})"
            for reason, count in self.skipped.items()
        ]


def _unescape(term: str) -> str:
    return _CHARACTER_REFERENCE.sub(lambda reference: html.unescape(reference[0]), term)


def merge_repeats(concepts: Iterable[Concept]) -> list[Concept]:
    """Return one concept for all those of a type that share an id, or that have none and share a name."""
    merged: dict[tuple[str | None, bool, str], Concept] = {}
    for concept in concepts:
        first = merged.setdefault((concept.type, bool(concept.id), concept.id or concept.name), concept)
        if first is not concept:
            first.terms += concept.terms
            first.other_ids += concept.other_ids
    for concept in merged.values():
        if len(concept.terms) > 1:
            concept.terms = list(dict.fromkeys(concept.terms))
    return list(merged.values())


def type_key(type: str) -> str:
    """Return what the spellings of one type share: `DRUG`, `Drug` and `Ｄｒｕｇ` give the same."""
    return clean_type(unicodedata.normalize("NFKC", type)).casefold().rstrip(".")


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return for each spelling of a type the one that stands for it: the commonest in ordinary letters."""

    def rank(type: str) -> tuple[bool, bool, int, str]:
        return unicodedata.is_normalized("NFKC", type), not type.endswith("."), counts[type], type

    usual = {type_key(type): clean_type(type) for type in sorted(counts, key=rank)}
    return {type: usual[type_key(type)] for type in counts}
