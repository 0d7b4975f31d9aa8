"""Words that stand for each other, such as "tumor" and "neoplasm", learnt from the names of one concept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, permutations

from maskmill.linking.names import in_any_order

_SHORTEST_WORD = 4  # Characters.
_FEWEST_CONCEPTS = 3  # In whose names two words must alternate.
_MOST_SUBSTITUTES = 12
_MOST_CONCEPTS = 50_000  # To learn from.
_MOST_NAMES = 100  # Of a concept.
_MOST_WORDS = 12  # Of a name.


def _alternating_words(keys: Sequence[str]) -> set[tuple[str, str]]:
    """Return the pairs of words in which two of these names alone differ."""
    words_by_rest = defaultdict(set)
    for key in keys[:_MOST_NAMES]:
        words = frozenset(key.split())
        for word in words if 1 < len(words) <= _MOST_WORDS else ():
            if len(word) >= _SHORTEST_WORD and word.isalpha():
                words_by_rest[words - {word}].add(word)
    return {pair for words in words_by_rest.values() for pair in permutations(words, 2)}


def learn_substitutes(keys_by_concept: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Return the substitutes of each word that has any, the commonest first."""
    counts = Counter[tuple[str, str]]()
    for keys in islice((keys for keys in keys_by_concept if len(keys) > 1), _MOST_CONCEPTS):
        counts.update(_alternating_words(keys))
    substitutes = defaultdict(list)
    for _, word, other in sorted(
        (-count, *pair) for pair, count in counts.items() if count >= _FEWEST_CONCEPTS
    ):
        substitutes[word].append(other)
    return {word: others[:_MOST_SUBSTITUTES] for word, others in substitutes.items()}


def rewordings(key: str, substitutes: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield a key with one of its words replaced, in every way, as `in_any_order` writes it."""
    words = set(key.split())
    for word in sorted(words) if 1 < len(words) <= _MOST_WORDS else ():
        for other in substitutes.get(word, ()):
            if other not in words:
                yield in_any_order(words - {word} | {other})
