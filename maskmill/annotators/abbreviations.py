"""Abbreviations that a document defines, as in "Wilson disease (WD)", take the type of their long form.

Definitions are found by the method of Schwartz and Hearst (2003).
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from maskmill.tagging.entity import Abbreviation, Entity
from maskmill.terms.keys import SPACED_CHARACTER

_LONGEST_SHORT_FORM = 10  # Characters.
_LONGEST_LONG_FORM = 200
_FEW_SHORT_FORMS = 50

# What is in parentheses, up to a remark such as the one in "(WD; 12 patients)".
_PARENTHESIS = re.compile(rf"[(（]([^()（）]{{2,{_LONGEST_LONG_FORM}}}?)(?:[)）]|[;,]\s)")
_WORD = re.compile(r"[^\W_]+")


class Definition(NamedTuple):
    short_form: str
    long_start: int  # In characters.
    long_end: int


def _is_short_form(candidate: str) -> bool:
    """Return whether this could be an abbreviation. It needs a capital, which "(see)" and "(10)" lack."""
    # "(France)" is a name, but "(Dox)" may be a short form.
    is_name = len(candidate) > 4 and candidate.isalpha() and candidate.istitle()
    return (
        not is_name
        and 2 <= len(candidate) <= _LONGEST_SHORT_FORM
        and candidate[0].isalnum()
        and candidate != candidate.lower()
        and len(_WORD.findall(candidate)) <= 3
    )


def _long_form_start(short_form: str, text: str, earliest: int, end: int) -> int | None:
    """Return the start of the shortest phrase that ends at `end` and spells the short form, or None.

    The short form's letters and digits must occur in order, and the first must start a word.
    """
    characters = [character.lower() for character in short_form if character.isalnum()]
    most_words = min(len(characters) + 5, 2 * len(characters))
    backwards = text[earliest:end][::-1]
    word_starts = [end - word.end() for word in islice(_WORD.finditer(backwards), most_words)]
    if not word_starts:
        return None
    for position in reversed(range(word_starts[-1], end)):
        if text[position].lower() != characters[-1]:
            continue
        if len(characters) > 1:
            characters.pop()
        elif position in word_starts:
            long_form = text[position:end]
            is_longer = len(long_form) > len(short_form) and short_form not in long_form.split()
            return position if is_longer else None
    return None


def find_definitions(text: str) -> Iterator[Definition]:
    """Yield each definition of the form "long form (SF)" or "SF (long form)"."""
    for parenthesis in _PARENTHESIS.finditer(text):
        inner = parenthesis[1].strip()
        earliest = max(0, parenthesis.start() - _LONGEST_LONG_FORM)
        before = text[earliest : parenthesis.start()].rstrip()
        if not before:
            continue
        if _is_short_form(inner):
            end = earliest + len(before)
            if (start := _long_form_start(inner, text, earliest, end)) is not None:
                yield Definition(inner, start, end)
        elif _is_short_form(word_before := before.rsplit(maxsplit=1)[-1]):
            inner_start = text.index(inner, parenthesis.start(1))
            end = inner_start + len(inner)
            if (start := _long_form_start(word_before, text, inner_start, end)) is not None:
                yield Definition(word_before, start, end)


def _find_all(text: str, part: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start


def _find_mentions(text: str, short_forms: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each use of a short form as a whole word. The longest goes first."""
    # Searching for a few strings is much faster than compiling a pattern for each document.
    openings = short_forms if len(short_forms) <= _FEW_SHORT_FORMS else {each[0] for each in short_forms}
    lengths = sorted({len(short_form) for short_form in short_forms}, reverse=True)
    last_end = 0
    for start in sorted({start for opening in openings for start in _find_all(text, opening)}):
        if start < last_end or (start and SPACED_CHARACTER.match(text, start - 1)):
            continue
        for length in lengths:
            candidate = text[start : start + length]
            if candidate in short_forms and not SPACED_CHARACTER.match(text, start + length):
                last_end = start + len(candidate)
                yield start, last_end
                break


def _long_form_entities(text: str, entities: list[Entity]) -> dict[str, Entity | None]:
    """Return for each short form the entity that ends where its long form does, or None if none does."""
    # Of nested entities with one end, the outermost is kept.
    ending_at = {entity.end: entity for entity in sorted(entities, key=lambda entity: -entity.start)}
    meanings: dict[str, Entity | None] = {}
    for short_form, start, end in find_definitions(text):
        entity = ending_at.get(end)
        # An entity that is only the tail, as the town in a university's name, says nothing of the whole.
        is_only_tail = entity is not None and 3 * len(entity.text) < end - start
        if meanings.get(short_form) is None and not is_only_tail:
            meanings[short_form] = entity and Abbreviation(**vars(entity), long_form=text[start:end])
    return meanings


def apply_abbreviations(text: str, entities: list[Entity]) -> list[Entity]:
    """Return one document's entities, with each abbreviation that it defines typed as its long form is.

    An abbreviation whose long form is no entity is none either. Where one is a part of a longer entity, as
    in "WD gene defect", that entity stays as it is.
    """
    meanings = _long_form_entities(text, entities) if entities else {}
    if not meanings:
        return entities
    mentions = list(_find_mentions(text, set(meanings)))
    mention_at = {position: (start, end) for start, end in mentions for position in range(start, end)}

    kept = []
    in_longer_entity = set()
    own_scores = {}
    for entity in entities:
        touched = {mention_at[at] for at in range(entity.start, entity.end) if at in mention_at}
        if any(start <= entity.start and entity.end <= end for start, end in touched):
            own_scores[entity.type, entity.start, entity.end] = entity.score
        else:
            kept.append(entity)
            in_longer_entity |= touched

    # Inside a longer entity, an abbreviation is one too only if a nested tagger has found both.
    in_longer_entity -= {(start, end) for _, start, end in own_scores}
    for start, end in mentions:
        meaning = meanings[text[start:end]]
        if meaning and (start, end) not in in_longer_entity:
            score = max(meaning.score, own_scores.get((meaning.type, start, end), 0))
            kept.append(replace(meaning, text=text[start:end], start=start, end=end, score=score))
    return sorted(kept, key=lambda entity: (entity.start, -entity.end))
