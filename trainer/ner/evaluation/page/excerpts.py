"""Users' text as HTML: escaped, cut to a sentence, and with its entities marked."""

from collections.abc import Collection, Sequence
from html import escape
from itertools import pairwise

import regex

from maskmill.annotations.tags import Span
from maskmill.base.terminal import printable
from maskmill.text.sentences import sentence_starts
from maskmill.text.splitting import WORD
from trainer.ner.evaluation.outcomes import outer_first

_CONTEXT = 200  # The most characters that are shown on either side of a mistake.
_LONGEST_ENTITY = 400  # The most characters that are shown of the mistake itself.
_CONTROL = regex.compile(r"(?![\t\n\r])[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def as_html(text: str) -> str:
    """Escapes markup, and the control characters that could hide or reorder what follows."""
    return escape(_CONTROL.sub(lambda match: printable(match[0]), text))


class Excerpt:
    """The sentence around a span. A long sentence is cut between words."""

    def __init__(self, text: str, span: Span) -> None:
        span_end = min(span.end, span.start + _LONGEST_ENTITY)
        start = max(0, span.start - _CONTEXT)
        end = min(len(text), span_end + _CONTEXT)
        nearby = text[start:end]
        word_edges = [start + edge for word in WORD.finditer(nearby) for edge in word.span()]
        sentence_edges = [start + edge for edge in sentence_starts(nearby)]
        edges_before = [edge for edge in sentence_edges if edge <= span.start]
        edges_after = [edge for edge in sentence_edges if edge >= span_end]

        self._is_cut_before = start > 0 and not edges_before
        self._is_cut_after = end < len(text) and not edges_after
        if self._is_cut_before:
            edges_before = [min([span.start, *(edge for edge in word_edges if edge > start)])]
        if self._is_cut_after:
            edges_after = [max([span_end, *(edge for edge in word_edges if edge < end)])]
        self._text = text
        self.span = Span("", max(edges_before, default=start), min(edges_after, default=end))

    def marked(self, spans: Sequence[Span], highlighted: Collection[Span]) -> str:
        """Returns the excerpt as HTML, with a `mark` for each of the spans that overlap it.

        Nested spans become nested marks. HTML can't cross its elements, so a span that crosses the end of
        another is drawn in two parts.
        """
        _, start, end = self.span
        offsets = sorted({start, end, *(edge for span in spans for edge in span[1:] if start < edge < end)})
        waiting = outer_first(spans)[::-1]
        open_spans: list[Span] = []  # The outermost first.
        html = ["… "] if self._is_cut_before else []
        for offset, next_offset in pairwise(offsets):
            while waiting and waiting[-1].start <= offset:
                open_spans.append(waiting.pop())
                html.append('<mark class="focus">' if open_spans[-1] in highlighted else "<mark>")
            html.append(as_html(self._text[offset:next_offset]))
            while any(min(span.end, end) == next_offset for span in open_spans):
                span = open_spans.pop()
                html.append(f"<small>{as_html(span.type)}</small></mark>")
                if min(span.end, end) > next_offset:
                    waiting.append(span)
        return "".join(html) + (" …" if self._is_cut_after else "")
