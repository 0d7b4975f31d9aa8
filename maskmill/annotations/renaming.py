"""`--rename`, which maps or drops entity types, and the check for two names of one type."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, product
from shlex import quote

from maskmill.annotations.spelling import clean_type
from maskmill.annotations.tags import Span, split_tag
from maskmill.base.errors import InputError
from maskmill.base.options import Options, option

# A rule of prefixes would not do: ORG is no ORGANISM, and PER no PERCENT.
_SYNONYMS = [
    "person per pers people personname",
    "location loc place",
    "organization organisation org",
    "miscellaneous misc",
    "chemical chem",
    "disease dis",
    "medication med",
    "product prod",
    "facility fac",
    "event evt",
    "address addr",
    "phone phonenumber telephone telephonenumber tel",
    "email emailaddress",
    "ip ipaddress",
    "iban ibancode",
    "card creditcard creditcardnumber",
]
_USUAL_NAME = {name: names.split()[0] for names in _SYNONYMS for name in names.split()}


@dataclass(frozen=True)
class Renaming:
    """A new name for some types. Each type is renamed once, so two can swap."""

    new_names: Mapping[str, str] = field(default_factory=dict)  # An empty one drops the type.

    @staticmethod
    def parse(pairs: Iterable[str]) -> "Renaming":
        """Returns the renaming that the values of --rename spell, such as `PERSON=PER` and `MISC=`."""
        new_names: dict[str, str] = {}
        for pair in pairs:
            old, equals, new = map(clean_type, pair.partition("="))
            if not (old and equals) or "=" in new:
                raise InputError(
                    f"--rename {pair} is not OLD=NEW. Put a space between pairs, and drop a type with an "
                    "empty name, as in --rename PERSON=PER MISC="
                )
            if new_names.setdefault(old, new) != new:
                raise InputError(f"--rename gives {old} two names. Keep one.")
        return Renaming(new_names)

    def __bool__(self) -> bool:
        return bool(self.new_names)

    def __call__(self, type: str) -> str | None:
        """Returns the type's new name, or None if it is dropped."""
        return self.new_names.get(type, type) or None

    def types(self, types: Iterable[str]) -> list[str]:
        """Returns the distinct new names, in order."""
        return list(dict.fromkeys(filter(None, map(self, types))))

    def tag(self, tag: str) -> str:
        """Returns a tag such as `B-PER` with its type renamed, or `O` if that is dropped."""
        prefix, type = split_tag(tag)
        new_type = self(type) if tag != "O" else None
        return f"{prefix}-{new_type}" if new_type else "O"

    def spans(self, spans: Iterable[Span]) -> list[Span]:
        """Returns the spans that stay, with their new types. Two that become the same are one."""
        renamed = (span._replace(type=type) for span in spans if (type := self(span.type)))
        return list(dict.fromkeys(renamed))


@dataclass(frozen=True)
class RenameOptions(Options):
    rename: tuple[str, ...] = option((), "new names for types; OLD= drops a type", metavar="OLD=NEW")

    def __post_init__(self) -> None:
        super().__post_init__()
        Renaming.parse(self.rename)

    @property
    def renaming(self) -> Renaming:
        return Renaming.parse(self.rename)


def _plain_forms(type: str) -> set[str]:
    """Returns what is left of a type's name without case, punctuation, a plural's s and abbreviation."""
    plain = re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", type).casefold())
    forms = {plain, re.sub(r"(?<=...)s$", "", plain), re.sub(r"ies$", "y", plain)}
    return {_USUAL_NAME.get(form, form) for form in forms}


def look_alike(one: str, other: str) -> bool:
    """Returns whether two different names seem to mean one type, as PER and Person do."""
    return one != other and not _plain_forms(one).isdisjoint(_plain_forms(other))


def refuse_lookalikes(types_by_source: Mapping[str, Collection[str]], renaming: Renaming) -> None:
    """Refuse sources that seem to have two names for one type, and print the --rename that joins them.

    Two names are left alone if one source has both, or if `renaming` keeps one, as `PER=PER` does.

    Args:
        types_by_source: The types, already renamed, under a name for each source such as its path. The
            advice keeps the names of the earlier source.
    """
    kept = {old for old, new in renaming.new_names.items() if old == new}
    clashes: dict[str, tuple[str, str]] = {}
    for (source, types), (later_source, later_types) in combinations(types_by_source.items(), 2):
        for one, other in product(sorted(types), sorted(later_types)):
            if not look_alike(one, other) or one in kept or other in kept:
                continue
            if not any(one in both and other in both for both in types_by_source.values()):
                clashes.setdefault(other, (one, f"{one} of {source} and {other} of {later_source}"))
    if clashes:
        listed = "; ".join(description for _, description in clashes.values())
        joining = " ".join(quote(f"{other}={one}") for other, (one, _) in clashes.items())
        keeping = " ".join(quote(f"{other}={other}") for other in clashes)
        raise InputError(
            f"These look like one type under two names: {listed}. To join them, add `--rename {joining}`. "
            f"To keep them apart, add `--rename {keeping}`."
        )
