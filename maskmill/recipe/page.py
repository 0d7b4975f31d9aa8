"""The page that `make` ends with. It runs no script, and needs no network."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem 1.2rem .3rem 0; text-align: right; border-bottom: 1px solid #8884; }
th:first-child, td:first-child { text-align: left; }
.chosen { font-weight: 700; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .2rem 0 .8rem; font-size: .85rem; }
li { overflow-wrap: anywhere; }
iframe { width: 100%; height: 80vh; border: 1px solid #8884; }
"""
COLUMNS = ("tagger", "F1", "95% interval", "F1 on dev", "words a second")


def _f1(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def table_row(name: str, tagger: Mapping[str, Any]) -> list[str]:
    """Returns the cells under `COLUMNS`. One is empty where there were no gold labels to score on."""
    interval = " to ".join(f"{end:.2f}" for end in tagger["f1_interval"] or ())
    return [name, _f1(tagger["f1"]), interval, _f1(tagger["dev_f1"]), f"{tagger['words_per_second']:,}"]


def _row(cells: Sequence[str], tag: str = "td", kind: str = "") -> str:
    return f'<tr class="{kind}">' + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _list_item(step: Mapping[str, Any]) -> str:
    return f"<li>{escape(step['why'])}<pre>{escape(step['command'])}</pre></li>"


def result_page(result: Mapping[str, Any], mistakes: str | None) -> str:
    """Returns the page for what `make` returns. `mistakes` is the chosen tagger's page from `ner-eval`."""
    rows = [
        _row(table_row(name, tagger), kind="chosen" if name == result["chosen"] else "")
        for name, tagger in result["taggers"].items()
    ]
    scored = f"F1 is on {result['scored_on']}." if result["scored_on"] else "There is no gold to score it on."
    advice = [f"<li>{escape(sentence)}</li>" for sentence in result["next"]]
    steps = [_list_item(step) for step in result["steps"]]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Your tagger</title><style>{_STYLE}</style><h1>Your tagger</h1>",
        f"<p>{escape(result['export'])} holds <b>{escape(result['chosen'])}</b>. {escape(scored)}</p>",
        f"<table>{_row(COLUMNS, 'th')}{''.join(rows)}</table>",
        f"<h2>What would help most</h2><ol>{''.join(advice)}</ol>",
    ]
    if mistakes:
        frame = f'<iframe title="Mistakes" sandbox srcdoc="{escape(mistakes)}"></iframe>'
        parts.append(f"<h2>Its mistakes</h2>{frame}")
    parts.append(f"<h2>How it was made</h2><ol>{''.join(steps)}</ol></html>")
    return "\n".join(parts)
