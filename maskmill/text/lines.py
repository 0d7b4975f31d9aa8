"""The layout of raw text: the edges of cells, and which line ends are meant and which only wrap."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal

_BARS = "|│┃║｜"
_SPACES = " \xa0\u2003\u3000"  # With the no-break, em and ideographic ones.
_CELL_MARKS = ("\t", "   ", *_SPACES[1:], *_BARS)
_CELL_EDGE = re.compile(
    rf"""
      (?<![\t{_SPACES}]) [\t{_SPACES}]*+ [{_BARS}] [\t{_SPACES}{_BARS}]*
      # After a colon, a gap only lines up a form's values.
    | (?<=[^\s:：]) (?: [{_SPACES}]{{0,2}} \t | [{_SPACES}]{{3}} ) [\t{_SPACES}]*+ (?=\S)
    """,
    re.VERBOSE,
)

_LIST_MARKER = re.compile(r"\s*(?:[-*•‣◦]|\d{1,3}[.)])\s")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*[,.;!?]?")
_FINAL_STOP = re.compile(r"[.!?。！？।؟۔։።][\"'”’)\]]*$")
_NARROWEST_WRAPPING = 40  # Characters.
_WIDEST_WRAPPING = 160
_FULL_LINE = 0.75  # Of a paragraph's longest line. Lines set in a proportional font vary.
_RUNNING_ON = 1 / 3  # The share of a paragraph's lines that start in lower case, if it is wrapped prose.


def find_cell_edges(text: str) -> list[tuple[int, int]]:
    """Returns the start and end of each tab, wide gap or vertical bar inside a line, with its spaces."""
    if not any(map(text.__contains__, _CELL_MARKS)):  # Much faster than the search.
        return []
    return [match.span() for match in _CELL_EDGE.finditer(text)]


def cell_edges_as_commas(text: str) -> str:
    """Returns the text, at the same length, with a comma where each edge of a cell starts.

    An encoder has no token for a gap, but knows from prose that a comma keeps two names apart.
    """
    return _CELL_EDGE.sub(lambda edge: ",".ljust(len(edge[0])), text)


def _runs_on(first_word: str) -> bool:
    """Returns whether a line's first word is one in lower case, unlike a log's host name or level."""
    return first_word.islower() and bool(_PLAIN_WORD.fullmatch(first_word))


def _is_prose(lines: Sequence[str], first_words: Sequence[str]) -> bool:
    """Returns whether a paragraph's sentences run across its lines, unlike those of a list or a log."""
    if sum(map(_runs_on, first_words[1:])) >= _RUNNING_ON * (len(lines) - 1):
        return True
    ends_in_stop = [bool(_FINAL_STOP.search(line[-4:])) for line in lines]
    starts_vary = 2 * len({word[:3] for word in first_words}) > len(lines)
    return starts_vary and ends_in_stop[-1] and 2 * sum(ends_in_stop) <= len(lines)


def _find_wraps(lines: Sequence[str]) -> Iterator[bool]:
    """Yields for each line of a paragraph but the last whether it ends only because it is full."""
    width = max(map(len, lines))
    first_words = [line.split(maxsplit=1)[0] for line in lines]
    is_prose = _is_prose(lines, first_words)
    full_length = max(_NARROWEST_WRAPPING, _FULL_LINE * min(width, _WIDEST_WRAPPING))
    for (line, next_line), next_word in zip(pairwise(lines), first_words[1:], strict=True):
        yield (
            len(line) + 1 + len(next_word) >= full_length
            and (_runs_on(next_word) or (is_prose and len(line) <= _WIDEST_WRAPPING))
            and not _LIST_MARKER.match(next_line)
            and not find_cell_edges(line)
        )


def find_line_ends(text: str) -> Iterator[tuple[Literal["line", "paragraph"], int]]:
    """Yields the offset after each run of empty lines, and after each line end that is not a hard wrap."""
    lines = text.splitlines(keepends=True)
    if len(lines) < 2:
        return
    offset = 0
    for is_blank, group in groupby(lines, str.isspace):
        *others, last = group
        if others and not is_blank:
            wraps = _find_wraps([line.rstrip() for line in [*others, last]])
            for line, is_wrapped in zip(others, wraps, strict=True):
                offset += len(line)
                if not is_wrapped:
                    yield "line", offset
        else:
            offset += sum(map(len, others))
        offset += len(last)
        if is_blank:
            yield "paragraph", offset
