"""Which types each annotation file labels completely, so that their absence there means "no entity"."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from shlex import quote

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.spelling import clean_type
from maskmill.base.errors import InputError
from maskmill.base.storage import real_path
from trainer.ner.data.provenance import Provenance

_ALL = "all"
# A corpus of one type has an entity in half of its sentences. With far fewer, the rows may be false alarms.
_MOST_ROWS_WITHOUT_SPANS = 0.6


def parse_covers(values: Iterable[str], paths: Sequence[str]) -> dict[str, str]:
    """Returns what --covers says of each path that it names: `all`, or types joined by commas."""
    path_of = {real_path(path): path for path in paths}
    covers = {}
    for value in values:
        file, _, types = value.rpartition("=")
        if real_path(file) not in path_of or not types.strip():
            raise InputError(
                f"--covers {value} is not FILE=TYPE,TYPE or FILE=all, where FILE is one of the annotation "
                f"files: {', '.join(paths)}."
            )
        covers[path_of[real_path(file)]] = types
    return covers


def _named_types(path: str, named: str, types: frozenset[str]) -> frozenset[str]:
    if named.strip() == _ALL:
        return types
    covered = frozenset(clean_type(name) for name in named.split(",") if name.strip())
    if unknown := covered - types:
        raise InputError(
            f"--covers says that {path} labels {', '.join(sorted(unknown))}, which no source has. "
            f"Give `{_ALL}`, or choose from: {', '.join(sorted(types))}."
        )
    return covered


def find_coverage(
    data: AnnotatedFile,
    provenance: Provenance,
    named: Mapping[str, str],
    types: frozenset[str],
    label_sets: Collection[frozenset[str]],
) -> Provenance:
    """Returns a file's provenance, with what --covers, else the file itself, else its spans say it covers.

    Args:
        named: From `parse_covers`.
        types: All that the new tagger has.
        label_sets: The types of each other source, now or in an earlier run. A file that has only a part
            of one may cover the rest too, and those types are returned as `doubtful`.
    """
    occurring = frozenset(data.types)
    doubtful = frozenset[str]()
    if data.path in named:
        complete = _named_types(data.path, named[data.path], types)
    elif provenance.partial:
        complete = frozenset()
    elif data.covers is not None:
        complete = (data.covers & types) | occurring
    else:
        complete = occurring or types  # A file with no span holds negative examples of every type.
        if provenance.by_people:
            doubtful = doubtful.union(*(others - complete for others in label_sets if others & complete))
    return replace(provenance, complete=complete, partial=occurring - complete, doubtful=doubtful)


def has_mostly_negatives(data: AnnotatedFile) -> bool:
    return sum(not passage.spans for passage in data.passages) > _MOST_ROWS_WITHOUT_SPANS * len(data.passages)


def unknown_coverage(path: str, provenance: Provenance, evidence: str) -> InputError:
    """Returns the refusal of a file for which a guess would change what is learnt."""
    labelled = sorted(provenance.complete)
    doubtful = ", ".join(sorted(provenance.doubtful))
    return InputError(
        f"{path} has labels for {', '.join(labelled)}, but none for {doubtful}, and {evidence}. If whatever "
        f"is unmarked there is no entity, add `--covers {quote(f'{path}={_ALL}')}`. If nobody looked for "
        f"{doubtful}, add `--covers {quote(path + '=' + ','.join(labelled))}`."
    )
