"""Reading what `export --link` names: term lists with ids, and annotations whose spans have ids."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations
from shlex import quote

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.formats import pubtator, span_table
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.input_file import open_input
from maskmill.corpus.problems import BadRow
from maskmill.linking.building import build_links
from maskmill.linking.links import LINKS, Links
from maskmill.terms.concepts import ConceptList, type_key
from maskmill.terms.files import log_lists, read_lists, split_type
from maskmill.terms.options import TermOptions
from maskmill.terms.readers.json_lists import is_json

# In JSON, annotations differ from a list by their offsets: under a key, or as `[0, 4, "PER"]`.
_OFFSETS = re.compile(
    r'"(start|begin)\w*"\s*:\s*\d|\[\s*\d+\s*,\s*\d+\s*,\s*"|"(spans|entities)"\s*:\s*\[\s*\]'
)


def _as_annotations(source: str, options: AnnotationOptions) -> AnnotatedFile | None:
    """Return the annotations at a source, or None if it may be a term list."""
    type, path = split_type(source)
    if type:
        return None
    if storage.names_in(path) or os.path.isdir(path):
        is_brat = any(name.endswith(".ann") for name in storage.files_under(path))
        return read_annotations(path, options) if is_brat else None
    if path.endswith(".ann"):
        return read_annotations(path, options)
    with suppress(OSError, BadRow), open_input(path, options.encoding) as file:
        has_offsets = is_json(file.head_text) and _OFFSETS.search(file.head_text)
        if has_offsets or pubtator.recognizes(file, options) or span_table.recognizes(file, options):
            return read_annotations(path, options)
    return None


def _refuse_row_numbers(lists: Sequence[ConceptList]) -> None:
    """Refuse two lists that both number their rows, as an id must stand for one thing."""
    names = [{each.id: each.name for each in found.concepts if each.id in ("1", "2")} for found in lists]
    for (one, ours), (other, theirs) in combinations(zip(lists, names, strict=True), 2):
        if len(ours) == len(theirs) == 2 and ours["1"] != theirs["1"] and ours["2"] != theirs["2"]:
            raise InputError(
                f"The id 1 is {ours['1']!r} in {one.path}, and {theirs['1']!r} in {other.path}. Give the "
                "ids of one a prefix, as in D1. If they are the same concepts, join the two files."
            )


def _check_types(path: str, types: Collection[str], tagger_types: Collection[str]) -> None:
    """Refuse a source with none of the tagger's types, and name those that the tagger lacks."""
    known = set(map(type_key, tagger_types))
    strangers = sorted(type for type in types if type_key(type) not in known)
    if not strangers:
        return
    example = quote(f"{strangers[0]}={min(tagger_types)}")
    message = (
        f"{path} has concepts of {', '.join(strangers)}, and the tagger finds {', '.join(tagger_types)}. "
        f"To link to them, rename them, as in `--rename {example}`."
    )
    if len(strangers) == len(types):
        raise InputError(message)
    log.warning(message)


@dataclass(frozen=True)
class LinkSources:
    lists: list[ConceptList]
    annotations: list[AnnotatedFile]

    @staticmethod
    def read(sources: Sequence[str], reading: AnnotationOptions, options: TermOptions) -> "LinkSources":
        """Read each source as what it is, and refuse one that has no ids."""
        found = {source: _as_annotations(source, reading) for source in sources}
        annotations = [data for data in found.values() if data]
        for data in annotations:
            if not any(passage.concepts for passage in data.passages):
                raise InputError(f"No span of {data.path} has an id to link to. Leave it out of --link.")

        list_sources = [source for source, data in found.items() if not data]
        lists = read_lists(list_sources, reading.encoding, options, reading.renaming, needs_types=False)
        for each in lists:
            without_id = [concept for concept in each.concepts if not concept.id]
            if without_id and len(without_id) == len(each.concepts):
                raise InputError(
                    f"{each.path} has no ids to link to ({each.read_as}). Name their column with "
                    "--term-columns id=COLUMN, or leave the file out of --link."
                )
            for concept in without_id:
                each.skip(repr(concept.name), "no id")
        _refuse_row_numbers(lists)
        log_lists(lists)
        return LinkSources(lists, annotations)

    def links(self, tagger_types: Collection[str]) -> Links:
        """Return the links for a tagger of these types, and say what of the annotations they hold."""
        for found in self.lists:
            _check_types(found.path, {each.type for each in found.concepts if each.type}, tagger_types)
        if not self.lists:  # Otherwise a mention has the type of its concept in the lists.
            for data in self.annotations:
                _check_types(data.path, data.types, tagger_types)
        concepts = chain.from_iterable(found.concepts for found in self.lists)
        links = build_links(concepts, [passage for data in self.annotations for passage in data.passages])
        if not links.targets:
            raise InputError(
                "No concept of --link has both an id and a name. Check the files with ner-check."
            )
        if self.annotations:
            log.warning(
                f"The export holds text from {' and '.join(data.path for data in self.annotations)}, as "
                f"--link names it: {len(links.mentions()):,} distinct mentions, which anyone can read "
                f"in {LINKS}."
            )
        return links
