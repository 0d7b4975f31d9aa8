"""What is tagged: documents, each a list of passages."""

from collections.abc import Sequence
from typing import NamedTuple

from maskmill.annotations.tags import Span, covering
from maskmill.text.splitting import join_words


class Passage(NamedTuple):
    """Raw text of any length, or one sentence of a file that has a tag for each word."""

    text: str
    spans: Sequence[Span] = ()  # The known entities, in characters: sorted, and none overlaps another.
    words: Sequence[str] = ()  # The file's own, if it has any.
    place: str = ""  # In its file, as in "line 7".

    @staticmethod
    def of_words(words: Sequence[str], spans: Sequence[Span] = (), place: str = "") -> "Passage":
        """`spans` are counted in words."""
        text, starts, ends = join_words(words)
        in_characters = tuple(Span(kind, starts[first], ends[after - 1]) for kind, first, after in spans)
        return Passage(text, in_characters, words, place)

    def in_words(self, spans: Sequence[Span]) -> list[Span]:
        """Spans of characters, widened to the file's words."""
        return covering(spans, *join_words(self.words)[1:])


Documents = Sequence[Sequence[Passage]]
