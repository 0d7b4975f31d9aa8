"""Writing out the abbreviations that a document defines, inside its mentions."""

import re
from collections.abc import Iterable

from maskmill.annotators.abbreviations import find_definitions

# A word, with those that it is joined to as in "HPT-JT".
_COMPOUND = re.compile(r"\w+(?:[-/]\w+)*")
_WORD = re.compile(r"\w+")


def written_out(text: str, mentions: Iterable[str]) -> list[str]:
    """Return each mention of a text with long forms for short ones: "WD gene" gives "Wilson disease gene"."""
    long_forms: dict[str, str] = {}
    for short_form, start, end in find_definitions(text):
        long_forms.setdefault(short_form, text[start:end])
    if not long_forms:
        return list(mentions)

    def expand(mention: str) -> str:
        def replace_word(word: re.Match[str]) -> str:
            long_form = long_forms.get(word[0], word[0])
            is_defined_here = word[0] in long_forms and long_form.lower() in mention.lower()
            return "" if is_defined_here else long_form

        def replace_compound(compound: re.Match[str]) -> str:
            return (
                replace_word(compound) if compound[0] in long_forms else _WORD.sub(replace_word, compound[0])
            )

        if not any(short_form in mention for short_form in long_forms):
            return mention
        return long_forms.get(mention) or _COMPOUND.sub(replace_compound, mention)

    return list(map(expand, mentions))
