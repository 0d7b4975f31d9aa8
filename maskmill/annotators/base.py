"""What all annotators have in common, and the one rule by which their spans are merged."""

from collections.abc import Callable, Sequence
from typing import Protocol

from maskmill.tagging.entity import Entity
from maskmill.words.spans import SpanArray


class Annotator(Protocol):
    """Whatever finds entities in raw text: a tagger, a term list, patterns or an LLM."""

    @property
    def types(self) -> Sequence[str]:
        """The types that it can find, sorted."""

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text, in order of their start. Threads may call it at once."""


Step = Callable[[str, list[Entity]], list[Entity]]
"""Takes a document and its merged entities, and returns them revised, as for abbreviations or linking."""


def merge(trusted: SpanArray, other: SpanArray) -> SpanArray:
    """Returns all the trusted spans, and those of the others that overlap none, sorted.

    Spans from one side never displace each other, so nested ones stay.
    """
    return SpanArray.concatenate([trusted, other[~other.overlap(trusted)]]).sorted()


def merge_entities(trusted: list[Entity], other: list[Entity]) -> list[Entity]:
    """Merges two annotators' entities of one text, by the rule of `merge`."""
    if not trusted or not other:
        return trusted or other
    entities = trusted + other
    # Each entity's place in the list stands in for its type.
    spans = SpanArray.from_rows((index, each.start, each.end) for index, each in enumerate(entities))
    merged = merge(spans[: len(trusted)], spans[len(trusted) :])
    return [entities[index] for index in merged.type]
