"""The page's style sheet. The filters are CSS too, so the page runs no script."""

from trainer.ner.evaluation.mistakes import KINDS

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.6 system-ui, sans-serif }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0; line-height: 1.2 }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
p { margin: .4rem 0 }
dt, th, .note { color: light-dark(#5c5c5c, #aaa); font-size: .85rem }
.overview { display: grid; grid-template-columns: minmax(0, 5fr) minmax(0, 3fr); gap: 0 3rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem 1rem .2rem 0; text-align: left; vertical-align: baseline }
tr + tr { border-top: 1px solid #8882 }
th, .counts td:first-child, .scores td { white-space: nowrap }
.counts { width: 100% }
.counts tr > :first-child, .scores tr > * + * { text-align: right }
.counts td:nth-child(2) { overflow-wrap: normal }
svg { width: 100%; max-width: 28rem; font-size: 11px; text-anchor: middle; fill: currentColor }
svg .grid { stroke: #8884; fill: none }
svg polyline { stroke: light-dark(#1f66c1, #7db4ff); stroke-width: 2; fill: none }
svg circle { fill: light-dark(#c2410c, #ff9a62) }
fieldset { border: 0; margin: .3rem 0; padding: 0; min-width: 0 }
label { margin-right: 1rem; display: inline-block }
article { border-top: 1px solid #8884; padding: .6rem 0 }
article { content-visibility: auto; contain-intrinsic-size: auto 7rem }
dl { display: grid; grid-template-columns: 5rem minmax(0, 1fr); gap: .3rem; margin: .2rem 0 0 }
dd { margin: 0; line-height: 1.9 }
mark { color: inherit; background: none; border: 1px solid #8888; border-radius: .25rem; padding: 0 .2rem }
mark:has(mark) { padding-block: .15rem }
mark:has(mark mark) { padding-block: .3rem }
dd:has(mark mark) { line-height: 2.3 }
mark.focus { background: #22aa4440; border-color: #2a4 }
.predicted mark.focus { background: #ee664440; border-color: #e64 }
small { font-weight: 600; font-size: .7rem; margin-inline-start: .3rem; unicode-bidi: isolate }
small { display: inline-block; line-height: 1.2 }
@media (max-width: 48rem) {
  .overview, dl { grid-template-columns: minmax(0, 1fr) }
  td, th { padding-right: .6rem }
}
"""


def style_sheet(type_count: int) -> str:
    """Returns the CSS for a page whose entity types have the classes `type0`, `type1` and so on."""
    hidden = [f"body:has(#{kind}:not(:checked)) article.{kind}" for kind in KINDS]
    hidden += [f"body:has(#type{number}:checked) article:not(.type{number})" for number in range(type_count)]
    return _STYLE + ",\n".join(hidden) + " { display: none }\n"
