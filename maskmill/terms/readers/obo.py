"""Ontologies in the OBO format."""

import re
from collections.abc import Iterator

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import good_rows
from maskmill.terms.concepts import ConceptList
from maskmill.terms.readers.request import ListRequest

_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_SYNONYM_TAGS = ("synonym", "exact_synonym", "related_synonym")  # The last two are from version 1.0.


def is_obo(head: str) -> bool:
    return bool(re.search(r"\A\s*format-version:|^\[Term\]\s*$", head, re.MULTILINE))


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nWt" else escape[1], text).strip()


def _lines(file: InputFile) -> Iterator[str]:
    """Yield the lines with a blank one before each stanza and nowhere else, as obonet expects."""
    yield "format-version: 1.2\n"
    for *_, line in good_rows(file.whole_lines()):
        if line.lstrip().startswith("["):
            yield "\n"
        if line.strip():
            yield line.lstrip()


def read_obo(file: InputFile, request: ListRequest) -> ConceptList:
    """Return a concept for each current term, with its exact and related synonyms."""
    try:
        _, stanzas, _, _ = require("obonet.read").get_sections(_lines(file))
    except ValueError as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{file.path} is not valid OBO. {reason}. Write that line as `tag: value`."
        ) from None
    found = ConceptList(request.path, "an OBO ontology", own_type=request.stem)
    for stanza in stanzas:
        id = stanza.get("id", "")
        if stanza.get("is_obsolete") == "true":
            found.skip(id, "obsolete")
            continue
        terms = [stanza.get("name", "")]
        for clause in (clause for tag in _SYNONYM_TAGS for clause in stanza.get(tag, ())):
            if not (synonym := _SYNONYM.match(clause)):
                found.skip(id, "a synonym that is not in quotes")
            elif synonym[2] in ("BROAD", "NARROW"):
                found.skip(id, "a synonym that is broader or narrower")
            else:
                terms.append(synonym[1])
        found.add(id, map(_unescape, terms), None, id, stanza.get("alt_id", ()))
    return found
