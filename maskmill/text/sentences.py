"""Breaks in raw text, and the rules by which a tagger ends its sentences at them."""

from collections.abc import Collection, Iterator
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from maskmill.text.lines import find_cell_edges, find_line_ends
from maskmill.text.released_sentences import released_sentence_starts
from maskmill.text.stops import find_stops

Break = Literal["stop", "cell", "line", "paragraph"]
"""What an entity can't cross, unless the training data shows that its type does.

`stop`: a full stop after a capitalised or short word, as in "Lee. Mary" or "Hosp. General".
`cell`: a tab, three spaces or more, or a vertical bar.
`line`: a line end that is not a hard wrap.
`paragraph`: an empty line.
"""

RulesVersion = Literal[1, 2]


class SentenceRules(NamedTuple):
    """Where sentences end. Stored taggers depend on each version, so other rules need a new one."""

    version: RulesVersion = 2
    # In version 2, the breaks that end no sentence. A cell's edge never does.
    inner_breaks: Collection[Break] = ()
    non_final_words: Collection[str] = ()  # In version 1, words such as "Assoc." that end none.

    def find(self, text: str) -> Iterator[tuple[Break | Literal["end"], int]]:
        """Yields the offset of each sentence's end and of each break inside a sentence, in any order."""
        if self.version == 1:
            for offset in released_sentence_starts(text, self.non_final_words):
                yield "end", offset
            return
        for kind, offset in chain(find_stops(text), find_line_ends(text)):
            yield kind if kind in self.inner_breaks else "end", offset
        for offset, _ in find_cell_edges(text):
            yield "cell", offset


DEFAULT_RULES = SentenceRules()
ALL_BREAKS_INNER = SentenceRules(inner_breaks=("stop", "line", "paragraph"))


def sentence_starts(text: str) -> list[int]:
    """Returns the offsets at which a new sentence begins by default, in order and without 0."""
    return sorted({offset for kind, offset in DEFAULT_RULES.find(text) if kind == "end"})


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *sentence_starts(text), len(text)])]
