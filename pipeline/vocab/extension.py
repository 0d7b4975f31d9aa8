"""Adding a domain's pieces to a WordPiece vocabulary.

A new piece joins pieces that stand side by side in the corpus's words. They are chosen one at a time, each
the one that saves the most tokens given those before it.
"""

import heapq
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, combinations, islice

from maskmill.base.errors import InputError
from maskmill.tokenizer.classes import bert_settings
from maskmill.tokenizer.definitions import as_bytes
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.vocab.pieces import alphabet, uses_of_pieces
from pipeline.vocab.privacy import PieceFilter

_MOST_WORDS = 200_000  # Of those in several pieces. Rarer ones don't earn a piece.
_MOST_PIECES_IN_A_WORD = 12  # More make a code or a sequence, with very many ways to join them.
_FEWEST_USES = 2


def load_extensible(source: str, cased: bool) -> Tokenizer:
    base = load_tokenizer(source)
    settings = bert_settings(base.parsed)
    if not settings or base.continuation_prefix != "##":
        raise InputError(
            f"--extend needs a BERT WordPiece tokenizer, and {base.name} is not one. Use it as it is, or "
            "learn a new vocabulary without --extend."
        )
    if cased and settings["do_lower_case"]:
        raise InputError(f"{base.name} lowers the case, and so does its extension. Leave out --cased.")
    return base


def _with_pieces(base: Tokenizer, new: Sequence[str]) -> Tokenizer:
    """Return `base` with new pieces. Its added tokens become pieces too, or their ids would move."""
    vocab = {piece: number for number, piece in enumerate([*base.pieces, *new]) if piece}
    return Tokenizer(as_bytes(base.parsed | {"model": base.parsed["model"] | {"vocab": vocab}}), base.name)


def _normalized(counts: Mapping[str, int], base: Tokenizer) -> Counter[str]:
    settings = bert_settings(base.parsed)
    lowers = settings["do_lower_case"]
    strips = settings["strip_accents"]
    words: Counter[str] = Counter()
    for word, count in sorted(counts.items()):
        if (lowers if strips is None else strips) and not word.isascii():
            word = "".join(c for c in unicodedata.normalize("NFD", word) if unicodedata.category(c) != "Mn")
        words["".join(map(str.lower, word)) if lowers else word] += count
    return words


@dataclass
class _Word:
    count: int
    edges: set[int]  # Where its pieces start and end.

    def inner_edges(self, start: int, end: int) -> set[int]:
        """Return the edges that a piece from `start` to `end` would remove."""
        return {edge for edge in self.edges if start < edge < end} if {start, end} <= self.edges else set()


def _joins(words: Counter[str], tokenizer: Tokenizer, piece_filter: PieceFilter) -> Iterator[str]:
    """Yield the new pieces that the filter allows, the one that saves the most tokens first."""
    texts = [word for word, _ in words.most_common()]
    spelled = zip(texts, tokenizer.encode_each(texts), strict=True)
    several = ((text, ids) for text, ids in spelled if 1 < len(ids) <= _MOST_PIECES_IN_A_WORD)
    places: dict[str, list[tuple[_Word, int, int]]] = defaultdict(list)
    for text, ids in islice(several, _MOST_WORDS):
        edges = [0, *accumulate(len(tokenizer.pieces[number].removeprefix("##")) for number in ids)]
        word = _Word(words[text], set(edges))
        for first, last in combinations(range(len(edges)), 2):
            if last - first > 1 and edges[-1] == len(text):
                start = edges[first]
                end = edges[last]
                places["##" * bool(start) + text[start:end]].append((word, start, end))

    def saving(piece: str) -> int:
        uses = [(word.count, len(word.inner_edges(start, end))) for word, start, end in places[piece]]
        is_common = sum(count for count, saved in uses if saved) >= _FEWEST_USES
        return sum(count * saved for count, saved in uses) if is_common else 0

    # A saving only ever shrinks, so one that is still the largest when worked out again is the best.
    heap = sorted((-saving(piece), piece) for piece in places)
    while heap and heap[0][0]:
        stale, piece = heapq.heappop(heap)
        if (now := -saving(piece)) != stale:
            heapq.heappush(heap, (now, piece))
            continue
        if not piece_filter.allows(piece):
            continue
        for word, start, end in places[piece]:
            word.edges -= word.inner_edges(start, end)
        yield piece


def extend(base: Tokenizer, counts: Mapping[str, int], size: int, rare: Set[str] = frozenset()) -> Tokenizer:
    """Return `base` with up to `size` more pieces, none of which gives a `rare` word away.

    Characters that it lacks come first, and take half at most.
    """
    words = _normalized(counts, base)
    common = _normalized({word: counts[word] for word in counts.keys() - rare}, base)
    piece_filter = PieceFilter(words, words.keys() - common.keys())
    known = set(base.pieces)
    spelled = zip(words, base.encode_each(list(words)), strict=True)
    unknown = {word: words[word] for word, ids in spelled if base.special.unk in ids}
    characters = [piece for piece in alphabet(unknown) if piece not in known][: size // 2]
    joins = (
        piece for piece in _joins(words, _with_pieces(base, characters), piece_filter) if piece not in known
    )
    return _with_pieces(base, [*characters, *islice(joins, size - len(characters))])


def extension_stats(base: Tokenizer, extended: Tokenizer, counts: Mapping[str, int]) -> dict[str, int]:
    before, after = (int(uses_of_pieces(tokenizer, counts).sum()) for tokenizer in (base, extended))
    return {
        "added_pieces": len(extended.pieces) - len(base.pieces),
        "tokens_before": before,
        "tokens_after": after,
    }
