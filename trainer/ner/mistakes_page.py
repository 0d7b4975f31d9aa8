"""`ner-eval --html`: the mistakes in their sentences, as one page that needs no script and no network."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

import regex

from maskmill.annotations.tags import Span
from maskmill.base.terminal import printable
from maskmill.text.splitting import SENTENCE_END
from trainer.ner.mistakes import KINDS, Mistake
from trainer.ner.scoring import MEASURES, table_rows

_NAMES = {kind: kind.replace("_", " ") for kind in KINDS}
_MOST_MISTAKES = 5000
_REACH = 200  # Characters on either side of a mistake, in a long sentence.
_CONTROL = regex.compile(r"(?![\t\n\r])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.6 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td, th { padding: .1rem 0 .1rem 1.2rem; text-align: right }
tr > :first-child { padding-left: 0; text-align: left }
label { margin-right: 1rem; white-space: nowrap }
article { border-top: 1px solid #8884; padding: .6rem 0 }
dl { display: grid; grid-template-columns: 5rem 1fr; gap: .2rem; margin: .2rem 0 0 }
dd { margin: 0 }
dt, .note { color: light-dark(#666, #aaa); font-size: .85rem }
mark { color: inherit; background: #2a44; border-radius: .2rem; padding: 0 .2rem }
.predicted mark { background: #e644 }
mark small { font-weight: 600; font-size: .7rem; margin-inline-start: .3rem; unicode-bidi: isolate }
""" + "".join(f"body:has(#{kind}:not(:checked)) .{kind} {{ display: none }}\n" for kind in KINDS)


def _safe(text: str) -> str:
    """No markup, and no control character that could hide or reorder what follows."""
    return escape(_CONTROL.sub(lambda match: printable(match[0]), text))


def _sentence_around(text: str, spans: Sequence[Span]) -> tuple[int, int]:
    first, last = min(span.start for span in spans), max(span.end for span in spans)
    start, end = max(0, first - _REACH), min(len(text), last + _REACH)
    edges = [start, *(match.end() for match in SENTENCE_END.finditer(text, start, end)), end]
    return max(edge for edge in edges if edge <= first), min(edge for edge in edges if edge >= last)


def _marked(text: str, start: int, end: int, spans: Sequence[Span]) -> str:
    parts = []
    for kind, first, after in spans:
        parts.append(
            f"{_safe(text[start:first])}<mark>{_safe(text[first:after])}<small>{_safe(kind)}</small></mark>"
        )
        start = after
    return "".join(parts) + _safe(text[start:end])


def _article(mistake: Mistake) -> str:
    kind, passage, gold, predicted, confidence = mistake
    start, end = _sentence_around(passage.text, [*gold, *predicted])
    return f"""<article class="{kind}"><b>{_NAMES[kind]}</b>
<span class="note">confidence {confidence:.3f} · {_safe(passage.place)}</span>
<dl><dt>labelled</dt><dd dir="auto">{_marked(passage.text, start, end, gold)}</dd>
<dt>predicted</dt><dd dir="auto" class="predicted">{_marked(passage.text, start, end, predicted)}</dd></dl>
</article>"""


def _table(scores: dict[str, Any]) -> str:
    rows = ["".join(f"<th>{name}</th>" for name in ("", *MEASURES))]
    rows += ["".join(f"<td>{_safe(cell)}</td>" for cell in row) for row in table_rows(scores)]
    return "<table>" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"


def mistakes_page(model: str, data: str, scores: dict[str, Any], mistakes: Sequence[Mistake]) -> str:
    counts = Counter(mistake.kind for mistake in mistakes)
    filters = "\n".join(
        f'<label><input type="checkbox" id="{kind}" checked> {_NAMES[kind]} ({counts[kind]:,})</label>'
        for kind in KINDS
    )
    shown = sorted(mistakes, key=lambda mistake: -mistake.confidence)[:_MOST_MISTAKES]
    limit = f" Only the first {len(shown):,} are shown." if len(shown) < len(mistakes) else ""
    articles = "\n".join(map(_article, shown))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Mistakes on {_safe(data)}</title><style>{_STYLE}</style></head>
<body><h1>Mistakes: {len(mistakes):,}</h1>
<p class="note">{_safe(model)} on {_safe(data)}</p>
{_table(scores)}
<p>The most confident come first. Check their labels too: a tagger that is sure is sometimes right.{limit}</p>
<p>{filters}</p>
{articles}
</body></html>
"""
