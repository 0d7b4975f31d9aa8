"""The step that gives each entity its concept."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from maskmill.linking.ids import TargetsById
from maskmill.linking.links import Links, Target
from maskmill.linking.names import contradicts, in_any_order, missing_words, name_keys, run_together
from maskmill.linking.short_forms import written_out
from maskmill.linking.substitutes import rewordings
from maskmill.linking.trigrams import TrigramIndex
from maskmill.tagging.entity import Entity, with_concept
from maskmill.terms.concepts import type_key

_REWORDED_SCORE = 0.9
_CONTRADICTION_FACTOR = 0.7
_OTHER_WORD_FACTOR = 0.85  # For a name with a word that the mention lacks, unless it is a common one.
_MOST_CANDIDATES = 20
_REMEMBERED_MENTIONS = 1 << 15
_LONGEST_MENTION = 500  # Characters.


class Match(NamedTuple):
    target: Target | None  # The likeliest, however low the score.
    score: float


class _Lookup:
    """Finds the indices of the keys that have the same form as another. It holds hashes, to save memory."""

    def __init__(self, keys: Sequence[str], form_of: Callable[[str], str]) -> None:
        self._keys = keys
        self._form_of = form_of
        hashes = np.fromiter(map(hash, map(form_of, keys)), np.int64, len(keys))
        self._order = hashes.argsort()
        self._hashes = hashes[self._order].data

    def find(self, form: str) -> list[int]:
        first = bisect_left(self._hashes, hash(form))
        if first == len(self._hashes) or self._hashes[first] != hash(form):
            return []
        end = bisect_right(self._hashes, hash(form), first)
        return sorted(
            row for row in self._order[first:end].tolist() if self._form_of(self._keys[row]) == form
        )


class Linker:
    """Links a mention to the concept that has it as a name, or else a rewording of it, or the likest name.

    It is a `Step`. Threads may share one.
    """

    def __init__(self, links: Links) -> None:
        self.links = links
        # A row is one name of one target.
        self._keys: list[str] = []
        self._targets: list[Target] = []
        for target in links.targets:
            keys = [*dict.fromkeys([*target.keys, *target.mentions])] if target.mentions else target.keys
            self._keys += keys
            self._targets += [target] * len(keys)
        self._same_letters = _Lookup(self._keys, run_together)
        self._same_words = _Lookup(
            self._keys if links.substitutes else [], lambda key: in_any_order(key.split())
        )
        self._trigrams = TrigramIndex(self._keys)
        self._common_words = set(links.common_words)
        self._type_ids = {type: id for id, type in enumerate({target.type for target in links.targets})}
        self._row_types = np.array([self._type_ids[target.type] for target in self._targets])
        self._serves = cache(self._find_served)
        self._remembered_match = lru_cache(_REMEMBERED_MENTIONS)(self._match)

    @staticmethod
    def from_bytes(content: bytes, where: str) -> "Linker":
        return Linker(Links.from_bytes(content, where))

    def __call__(self, text: str, entities: list[Entity]) -> list[Entity]:
        """Return the entities with their concepts, which are None below the threshold."""
        if not entities:
            return entities
        linked: list[Entity] = []
        for entity, (target, score) in zip(entities, self.best_matches(text, entities), strict=True):
            if target and score >= self.links.threshold:
                linked.append(with_concept(entity, target.id, target.name, score))
            else:
                linked.append(with_concept(entity, None, None, score))
        return linked

    def best_matches(self, text: str, entities: Sequence[Entity]) -> list[Match]:
        """Return the likeliest concept of each entity of a document, whatever the threshold."""
        mentions = written_out(text, (entity.text for entity in entities))
        matches = list(map(self._match_entity, entities, mentions))
        return self._with_support(mentions, matches)

    def _match_entity(self, entity: Entity, long_form: str) -> Match:
        """Return the match of an entity's long form, or failing that of a name that it is as it stands."""
        if len(long_form) > _LONGEST_MENTION:
            return Match(None, 0.0)
        serves = self._serves(entity.type)
        match = self._remembered_match(serves, long_form)
        if match.score < self.links.threshold and long_form != entity.text:
            as_written = self._remembered_match(serves, entity.text)
            return as_written if as_written.score == 1 else match
        return match

    def _with_support(self, mentions: Sequence[str], matches: list[Match]) -> list[Match]:
        """Accept a weak match if the document has a sure one to its concept, in more words or in fewer.

        So "Huntington's" is linked beside "Huntington disease", but "hypotension" not beside "hypertension".
        """
        sure = defaultdict(set)
        for mention, (target, score) in zip(mentions, matches, strict=True):
            if score >= _REWORDED_SCORE:
                sure[id(target)].add(mention)
        for index, (target, score) in enumerate(matches):
            if score < self.links.threshold and id(target) in sure:
                keys = name_keys([mentions[index], *sure[id(target)]])
                own, *others = [set(key.split()) - {"s"} for key in keys]
                if any(own <= other or (own > other and "non" not in own) for other in others):
                    matches[index] = Match(target, self.links.threshold)
        return matches

    def _find_served(self, type: str) -> tuple[bool, ...]:
        """Return for each type of the targets whether it serves an entity's."""
        return tuple(each is None or type_key(each) == type_key(type) for each in self._type_ids)

    def _match(self, serves: tuple[bool, ...], mention: str) -> Match:
        (key,) = name_keys([mention])
        if not key or not any(serves):
            return Match(None, 0.0)

        def of_type(rows: list[int]) -> list[int]:
            return [row for row in rows if serves[self._row_types[row]]]

        if rows := of_type(self._same_letters.find(run_together(key))):
            return self._choose(rows, 1.0)
        candidates, scores = self._trigrams.search(key)
        is_served = np.array(serves)[self._row_types[candidates]]
        best = self._likest(key, candidates[is_served], scores[is_served])
        if best.score < _REWORDED_SCORE:
            found = (of_type(self._same_words.find(each)) for each in rewordings(key, self.links.substitutes))
            if matches := [self._choose(rows, _REWORDED_SCORE) for rows in found if rows]:
                votes = Counter(id(match.target) for match in matches)
                reworded = max(matches, key=lambda match: (match.score, votes[id(match.target)]))
                return max(best, reworded, key=lambda match: match.score)
        return best

    def _likest(self, key: str, candidates: np.ndarray, scores: np.ndarray) -> Match:
        """Return the best of the trigrams' candidates, once what they say beyond the mention has counted."""
        best_score = 0.0
        rows_by_score = defaultdict(list)
        for index in np.argsort(-scores, kind="stable")[:_MOST_CANDIDATES].tolist():
            row = int(candidates[index])
            score = float(scores[index])
            if round(score, 4) < best_score:
                break
            if contradicts(self._keys[row], key):
                score *= _CONTRADICTION_FACTOR
            if not missing_words(self._keys[row], key) <= self._common_words:
                score *= _OTHER_WORD_FACTOR
            rows_by_score[round(score, 4)].append(row)
            best_score = max(rows_by_score)
        return self._choose(rows_by_score[best_score], best_score) if rows_by_score else Match(None, 0.0)

    def _choose(self, rows: list[int], score: float) -> Match:
        """Return the best of rows that match equally well. Those that nothing tells apart share the score."""

        if len(rows) == 1:
            return Match(self._targets[rows[0]], score)

        def evidence(row: int) -> tuple[int, bool, int]:
            target = self._targets[row]
            key = self._keys[row]
            return target.mentions.get(key, 0), target.keys[:1] == [key], sum(target.mentions.values())

        strongest = max(map(evidence, rows))
        first, *others = [self._targets[row] for row in rows if evidence(row) == strongest]
        own_ids = {first.id, *first.other_ids}
        rivals = {other.id for other in others if own_ids.isdisjoint([other.id, *other.other_ids])}
        return Match(first, round(score / (1 + len(rivals)), 4))

    @cached_property
    def targets_by_id(self) -> TargetsById:
        return TargetsById(self.links.targets)

    def has_seen(self, mention: str) -> bool:
        """Return whether this is a mention in the annotations that were given with --link."""
        (key,) = name_keys([mention])
        rows = self._same_letters.find(run_together(key))
        return any(self._keys[row] in self._targets[row].mentions for row in rows)
