"""What `ner-check --terms` shows: how lists were understood."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from maskmill.terms.concepts import Concept, ConceptList, merge_repeats
from maskmill.terms.files import as_term_list
from maskmill.terms.term_list import TermList

_EXAMPLES = 3  # Concepts of each type.
_SHOWN_TYPES = 30
_SHOWN_SYNONYMS = 3


def summarize(lists: Sequence[ConceptList]) -> dict[str, Any]:
    """Return the counts of terms and concepts, examples of each type, and how each file was read."""
    files = [
        {
            "path": found.path,
            "read_as": found.read_as,
            "concepts": len(found.concepts),
            "unread_columns": found.unread_columns,
            "skipped": found.describe_skipped(),
        }
        for found in lists
    ]
    terms = as_term_list(lists)
    concepts = merge_repeats(concept for found in lists for concept in found.concepts)
    examples: dict[str | None, list[dict[str, Any]]] = {type: [] for type in terms.types}
    for concept in concepts:
        if len(examples[concept.type]) < _EXAMPLES:
            examples[concept.type].append(_example(concept))
    return {
        "terms": len(terms),
        "types": {type: len(TermList({type: keys})) for type, keys in terms.keys_by_type.items()},
        "concepts": len(concepts),
        "concepts_with_id": sum(concept.id is not None for concept in concepts),
        "skipped": dict(sum((found.skipped for found in lists), Counter[str]())),
        "files": files,
        "examples": examples,
    }


def _example(concept: Concept) -> dict[str, Any]:
    return {"name": concept.name, "id": concept.id, "synonyms": concept.terms[1 : 1 + _SHOWN_SYNONYMS]}


def describe(summary: dict[str, Any]) -> Iterator[str]:
    """Yield a summary as lines for a terminal."""
    for file in summary["files"]:
        yield f"{file['path']}: {file['read_as']}"
        if file["unread_columns"]:
            yield f"  Columns that are not read: {', '.join(file['unread_columns'])}"
        yield from (f"  {line}" for line in file["skipped"])
    yield (
        f"terms: {summary['terms']:,}, types: {len(summary['types']):,}, concepts: {summary['concepts']:,}, "
        f"with an id: {summary['concepts_with_id']:,}, skipped: {sum(summary['skipped'].values()):,}"
    )
    for type, count in Counter(summary["types"]).most_common(_SHOWN_TYPES):
        yield f"{type}: {count:,}"
        for example in summary["examples"][type]:
            id = f" [{example['id']}]" if example["id"] else ""
            yield f"  {' | '.join([example['name'], *example['synonyms']])}{id}"
    if len(summary["types"]) > _SHOWN_TYPES:
        yield f"And {len(summary['types']) - _SHOWN_TYPES:,} more types, which --json lists."
