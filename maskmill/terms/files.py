"""Reading the lists that a user names, each as PATH or TYPE=PATH, into concepts."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from shlex import quote

from maskmill.annotations.renaming import Renaming
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.decoding import check_encoding
from maskmill.corpus.input_file import open_input
from maskmill.corpus.listing import list_files
from maskmill.corpus.problems import located
from maskmill.terms.concepts import ConceptList, merge_repeats, type_key, usual_spellings
from maskmill.terms.options import GivenColumns, TermOptions
from maskmill.terms.readers.columns import UnclearColumns
from maskmill.terms.readers.delimited import read_delimited
from maskmill.terms.readers.json_lists import is_json, read_json
from maskmill.terms.readers.obo import is_obo, read_obo
from maskmill.terms.readers.request import ListRequest
from maskmill.terms.readers.workbook import read_workbook
from maskmill.terms.term_list import TermList

_ZIP_SIGNATURE = b"PK\x03\x04"
_GATE_INDEX = "lists.def"  # In a folder of GATE's gazetteers, it names the other files.


def split_type(source: str) -> tuple[str | None, str]:
    """Return the type and the path of PATH or TYPE=PATH. A path may itself hold an equals sign."""
    type, equals, path = source.partition("=")
    if not equals or storage.is_url(type) or os.path.lexists(source):
        return None, source
    if not type.strip() or not path:
        raise InputError(f"{source} is not TYPE=PATH. Write it as in Drug=drugs.txt, with no spaces.")
    return type, os.path.expanduser(path)


def _requests(source: str, columns: GivenColumns) -> list[ListRequest]:
    """Return a request for the file that a source names, or for each file in its folder."""
    type, path = split_type(source)
    if not storage.names_in(path) and not os.path.isdir(path):
        return [ListRequest(path, type, columns)]
    paths = [each for each in list_files([path]).sizes if os.path.basename(each) != _GATE_INDEX]
    if not paths:
        raise InputError(f"{path} has no term list in it. Check the path.")
    return [ListRequest(each, type, columns, is_in_folder=True) for each in paths]


def _read_file(request: ListRequest, encoding: str | None) -> list[ConceptList]:
    """Return the list in a file, or one for each sheet of a workbook."""
    try:
        with located(request.path), open_input(request.path, encoding) as file:
            if file.head.startswith(_ZIP_SIGNATURE):
                lists = list(read_workbook(file, request))
            elif is_json(file.head_text):
                lists = [read_json(file, request)]
            elif is_obo(file.head_text):
                lists = [read_obo(file, request)]
            else:
                lists = [read_delimited(file, request)]
    except OSError as error:
        reason = error.strerror or "no such file"
        raise InputError(f"Can't read the term list {request.path}: {reason}.") from None
    lists = [each for each in lists if each.concepts]
    if not lists:
        raise InputError(f"{request.path} has no terms. Put a term on each line, or leave the file out.")
    for concept in (concept for each in lists for concept in each.concepts if request.type):
        concept.type = request.type
    return lists


def _read_files(requests: Sequence[ListRequest], encoding: str | None) -> Iterator[ConceptList]:
    """Yield the lists. Among several, --term-columns is for those that are unclear without it, if any are."""
    clear: dict[int, list[ConceptList]] = {}
    if len(requests) > 1 and requests[0].columns:
        for index, request in enumerate(requests):
            try:
                clear[index] = _read_file(replace(request, columns={}), encoding)
            except UnclearColumns:
                continue
    if len(clear) == len(requests):
        clear = {}
    for index, request in enumerate(requests):
        yield from clear.get(index) or _read_file(request, encoding)


def _give_own_type(found: ConceptList) -> None:
    """Give the concepts that have no type the one that their file's name says, or refuse."""
    untyped = [concept for concept in found.concepts if concept.type is None]
    if untyped and not found.own_type:
        raise InputError(
            f"{found.path} doesn't say of what type its terms are, such as {untyped[0].name!r}. Name it, as "
            f"in `{quote(f'TYPE={found.path}')}`, or give its column with `--term-columns type=COLUMN`."
        )
    for concept in untyped:
        concept.type = found.own_type


def _settle_types(lists: Sequence[ConceptList], renaming: Renaming) -> None:
    """Rename the types, spell each in one way, and merge the concepts that are then the same."""
    renaming_by_key = {type_key(old): new for old, new in renaming.new_names.items()}
    counts = Counter(concept.type for each in lists for concept in each.concepts if concept.type)
    new_names = {
        type: renaming.new_names.get(type, renaming_by_key.get(type_key(type), type)) for type in counts
    }
    new_counts = Counter[str]()
    for type, count in counts.items():
        new_counts[new_names[type]] += count
    spellings = usual_spellings(new_counts)
    asked_for = {type_key(new): new for new in renaming.new_names.values()}
    spellings = {type: asked_for.get(type_key(type), usual) for type, usual in spellings.items()}
    for found in lists:
        for concept in found.concepts:
            concept.type = concept.type and spellings[new_names[concept.type]]
            if concept.type == "":
                found.skip(repr(concept.name), "of a type that --rename drops")
        found.concepts = merge_repeats(concept for concept in found.concepts if concept.type != "")


def read_lists(
    sources: Iterable[str],
    encoding: str | None = None,
    options: TermOptions | None = None,
    renaming: Renaming | None = None,
    needs_types: bool = True,
) -> list[ConceptList]:
    """Return the concepts of each file. Unless `needs_types`, those that are given no type keep none."""
    check_encoding(encoding)
    columns = options.columns if options else {}
    requests = [request for source in sources for request in _requests(source, columns)]
    lists = list(_read_files(requests, encoding))
    if needs_types:
        for found in lists:
            _give_own_type(found)
    _settle_types(lists, renaming or Renaming())
    if lists and not any(found.concepts for found in lists):
        raise InputError("--rename drops every type of the term lists. Keep one, or leave the lists out.")
    return lists


def log_lists(lists: Iterable[ConceptList]) -> None:
    """Say how each list was read, and what was left out of it."""
    for found in lists:
        types = sorted({concept.type or "any type" for concept in found.concepts})
        of_types = ", ".join(types) if len(types) <= 5 else f"{len(types):,} types"
        unread = f" Not read: {', '.join(found.unread_columns)}." if found.unread_columns else ""
        log.info(f"{found.path}: {len(found.concepts):,} concepts of {of_types} ({found.read_as}).{unread}")
        for line in found.describe_skipped():
            log.warning(f"{found.path}: {line}.")


def as_term_list(lists: Iterable[ConceptList]) -> TermList:
    """Return the terms of the concepts that have a type."""
    terms_by_type = defaultdict[str, list[str]](list)
    for concept in (concept for found in lists for concept in found.concepts):
        if concept.type:
            terms_by_type[concept.type] += concept.terms
    return TermList.from_terms(terms_by_type)


def read_terms(
    sources: Iterable[str],
    encoding: str | None = None,
    options: TermOptions | None = None,
    renaming: Renaming | None = None,
) -> TermList:
    """Return the terms of all these lists as one, and log how each was read."""
    lists = read_lists(sources, encoding, options, renaming)
    log_lists(lists)
    return as_term_list(lists)
