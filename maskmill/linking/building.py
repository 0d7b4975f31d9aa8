"""Gathering the concepts of term lists and annotations into `Links`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.passage import Passage
from maskmill.linking.ids import TargetsById, split_ids
from maskmill.linking.links import Links, Target
from maskmill.linking.names import name_keys
from maskmill.linking.short_forms import written_out
from maskmill.linking.substitutes import learn_substitutes
from maskmill.terms.concepts import Concept

# Of the concepts that have a common word.
_COMMON_SHARE = 0.04
_FEWEST_CONCEPTS = 10


class _Mention(NamedTuple):
    ids: tuple[str, ...]
    type: str
    text: str
    written_out: str


def _listed_targets(concepts: Iterable[Concept]) -> list[Target]:
    """Return a target for each concept that has an id. Lists that have the same one add to its names."""
    targets = []
    first_with_id: dict[tuple[str, str | None], Target] = {}
    for concept in concepts:
        if not concept.id:
            continue
        keys = [key for key in dict.fromkeys(name_keys(concept.terms)) if key]
        target = Target(concept.id, concept.name, concept.type, concept.other_ids, keys, {})
        first = first_with_id.setdefault((concept.id, concept.type), target)
        if first is target:
            targets.append(target)
        else:
            first.keys = list(dict.fromkeys(first.keys + keys))
            first.other_ids += concept.other_ids
    return targets


def _mentions(passage: Passage) -> Iterator[_Mention]:
    """Yield the distinct mentions that have ids."""
    spans = [span for span in passage.spans if span in passage.concepts]
    texts = [passage.text[span.start : span.end] for span in spans]
    mentions = (
        _Mention(tuple(split_ids(passage.concepts[span])), span.type, text, long_form)
        for span, text, long_form in zip(spans, texts, written_out(passage.text, texts), strict=True)
    )
    yield from dict.fromkeys(mention for mention in mentions if mention.ids)


def _add_mentions(listed: Sequence[Target], passages: Sequence[Passage]) -> list[Target]:
    """Add each mention to the first of its concepts that is listed. Returns new targets for the others."""
    by_id = TargetsById(listed if passages else ())
    unlisted: dict[tuple[str, str], Target] = {}
    spellings = defaultdict[str, Counter[str]](Counter)
    for mention in (mention for passage in passages for mention in _mentions(passage)):
        if found := next(filter(None, map(by_id.get, mention.ids)), None):
            target = next((each for each in found if each.type == mention.type), found[0])
        else:
            id = mention.ids[0]
            target = unlisted.setdefault((id, mention.type), Target(id, "", mention.type, (), [], {}))
            spellings[id][" ".join(mention.written_out.split())] += 1
        for key in dict.fromkeys(filter(None, name_keys([mention.text, mention.written_out]))):
            target.mentions[key] = target.mentions.get(key, 0) + 1
    for target in unlisted.values():
        ((target.name, _),) = spellings[target.id].most_common(1)
    return list(unlisted.values())


def _common_words(targets: Sequence[Target]) -> list[str]:
    """Return the words that are in the names of so many concepts that they tell none apart."""
    counts = Counter(word for target in targets for word in set(" ".join(target.keys).split()))
    least = max(_FEWEST_CONCEPTS, _COMMON_SHARE * len(targets))
    return sorted(word for word, count in counts.items() if count >= least)


def build_links(concepts: Iterable[Concept], passages: Sequence[Passage] = ()) -> Links:
    """Return the links to the concepts that have ids, and to those that the passages' spans name."""
    targets = _listed_targets(concepts)
    targets += _add_mentions(targets, passages)
    targets = [target for target in targets if target.keys or target.mentions]
    substitutes = learn_substitutes([*target.keys, *target.mentions] for target in targets)
    return Links(targets, substitutes, _common_words(targets))
