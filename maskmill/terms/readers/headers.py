"""What the name of a column says that it holds."""

import re

_OTHER = "(alt|alternate|alternative|other|secondary)"
_CONCEPT = "(entity|concept|term|preferred|pref|canonical|main|primary|standard|display)"

# The first that fits counts. A `label` or an `entity` may be a name or a type.
_MEANINGS = {
    "unread": r"(parent|broader|related) .*",
    "other_ids": rf"{_OTHER} ?(\w+ )?(ids?|codes?)",
    "synonyms": r"(\w+ )?(synonyms?|alias(es)?|variants?|abbr(ev)?|abbreviations?|acronyms?|nicknames?)"
    rf"|aka|also known as|({_OTHER}|brand|trade|short) ?(name|label|term|spelling)s?",
    "id": r"((entity|concept|term) ?)?(id|identifier|code|cui|uri|iri|curie)",
    "some_id": r"(\w+ ){0,2}(id|identifier|code|accession|qid|\w*cui|geonameid)",
    "type": r"((entity|ner|semantic|term|concept) ?)?(types?|class(es)?|categor(y|ies)|tags?|kind)"
    r"|(entity|ner) ?labels?",
    "label": r"labels?",
    "entity": r"entity",
    "name": rf"({_CONCEPT} ?)?(name|term|pattern|phrase|mention|keyword)s?|{_CONCEPT} ?label",
    "text": r"(entity ?)?(text|word|string|value)s?",
    "some_name": r"(\w+ ){1,2}(name|term)s?|title",
}


def meaning_of(header: str) -> str | None:
    """Return the key of `_MEANINGS` that fits a header, such as `other_ids` for `AltDiseaseIDs`."""
    if re.search(r"[\t,;|]", header):
        return None
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(.*\)", "", header))
    words = " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))
    return next((meaning for meaning, pattern in _MEANINGS.items() if re.fullmatch(pattern, words)), None)


def is_header(cells: list[str]) -> bool:
    """Return whether a row names columns. One vague name is not enough: "Dress Code" may be a term."""
    meanings = [meaning for meaning in map(meaning_of, cells) if meaning not in (None, "unread")]
    if len(cells) == 1:
        return meanings in (["name"], ["some_name"], ["text"], ["label"], ["entity"], ["synonyms"])
    return len(meanings) > 1 or meanings in (["name"], ["text"], ["synonyms"], ["id"], ["type"], ["label"])
