"""A survey as one self-contained web page. Everything from the corpus is escaped, and no script can run."""

from html import escape

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.dataset.schema import DroppedDocument
from pipeline.report.advice import warnings_for
from pipeline.report.survey import ShownRow, Survey, Token

_STYLE = """
body { font: 15px/1.6 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 62rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2rem }
th { text-align: left; padding-right: 2rem; white-space: nowrap; vertical-align: top }
th, small, figcaption { color: #566173; font-weight: 500 }
.warning { background: #fff4dc; border-left: 4px solid #d98c00; padding: .5rem .8rem }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 1.5rem }
figure { margin: 0 } rect { fill: #3a6ea5 } text { font-size: 11px; fill: #566173 }
.row { border-top: 1px solid #dde2ea; padding: .6rem 0 }
mark { border-radius: 3px; padding: 0 2px }
.masked { background: #cfe3ff } .random { background: #ffd4cc } .kept { background: #d3f0d3 }
"""
_MOST_BARS = 65


def _chart(title: str, counts: np.ndarray) -> str:
    step = ceil_div(len(counts), _MOST_BARS)
    starts = np.arange(0, len(counts), step)
    totals = np.add.reduceat(counts, starts)
    width = 300 / len(starts)
    bars = []
    for number, (start, total) in enumerate(zip(starts, totals, strict=True)):
        height = max(100 * total / totals.max(), bool(total))
        values = start if step == 1 else f"{start} to {start + step - 1}"
        bars.append(
            f'<rect x="{number * width:.1f}" y="{115 - height:.1f}" width="{width * 0.85:.1f}" '
            f'height="{height:.1f}"><title>{values}: {total:,} rows</title></rect>'
        )
    labels = (
        f'<text y="10">tallest bar: {totals.max():,} rows</text><text y="130">0</text>'
        f'<text x="150" y="130" text-anchor="middle">{(len(counts) - 1) // 2}</text>'
        f'<text x="300" y="130" text-anchor="end">{len(counts) - 1}</text>'
    )
    picture = f'<svg viewBox="0 0 300 135" role="img">{"".join(bars)}{labels}</svg>'
    return f"<figure><figcaption>{title}</figcaption>{picture}</figure>"


def _token(token: Token) -> str:
    text = escape(token.original)
    if token.treatment == "random":
        text += f" → {escape(token.shown)}"
    if token.treatment:
        text = f'<mark class="{token.treatment}">{text}</mark>'
    return text if token.joins_previous else f" {text}"


def _example(example: ShownRow) -> str:
    label = f"<small>has_next {example.has_next:d}, {example.padding} padding</small>"
    return f'<div class="row">{label}<div dir="auto">{"".join(map(_token, example.tokens))}</div></div>'


def _dropped(examples: list[DroppedDocument]) -> str:
    def show(document: DroppedDocument) -> str:
        of_kept = "" if document.kept is None else f" of {document.kept}"
        label = escape(f"{document.id}: {document.reason}{of_kept}")
        return (
            f'<div class="row"><small>{label}</small><div dir="auto">{escape(document.opening)}</div></div>'
        )

    heading = "<h2>Dropped documents</h2><p>How the first few of each reason begin.</p>"
    return heading + "".join(map(show, examples)) if examples else ""


def render_page(survey: Survey) -> str:
    warnings = "".join(f'<p class="warning">{escape(text)}</p>' for text in warnings_for(survey.manifest))
    facts = "".join(f"<tr><th>{label}</th><td>{escape(value)}</td></tr>" for label, value in survey.facts())
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(survey.folder)}</title><style>{_STYLE}</style></head>
<body><h1>Dataset {escape(survey.folder)}</h1>{warnings}<table>{facts}</table>
<h2>Shapes of the rows</h2>
<div class="charts">{"".join(_chart(*item) for item in survey.histograms.items())}</div>
<h2>Examples</h2>
<p>The original text. A selected token was <mark class="masked">masked</mark>,
<mark class="random">replaced → by a random one</mark> or <mark class="kept">kept</mark>.</p>
{"".join(map(_example, survey.examples))}{_dropped(survey.manifest.dropped.examples)}</body></html>
"""
