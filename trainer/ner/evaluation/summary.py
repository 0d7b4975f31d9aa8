"""Scores as text for people, with no more digits than their intervals support."""

import math
from collections.abc import Sequence

from maskmill.base.terminal import printable_line
from maskmill.linking.scoring import describe_linking
from trainer.ner.evaluation.mistakes import KINDS
from trainer.types import Scores

COLUMNS = ("", "precision", "recall", "f1", "95% interval", "support")
LEAK_COLUMNS = ("redaction", "covered", "95% interval", "leaks", "support")

_FEWEST_DECIMALS = 2
_MOST_DECIMALS = 4
_ROWS_AFTER_OVERALL = {
    "seen": "seen in training",
    "unseen": "unseen in training",
    "all": "all spans",
    "outer": "outer spans",
    "inner": "inner spans",
    "against": "the other tagger",
}


def _decimals(interval: Sequence[float] | None) -> int:
    """Returns the decimal place of the first digit of the interval's half-width."""
    if not interval or interval[0] == interval[1]:  # Older runs stored no intervals.
        return _FEWEST_DECIMALS
    half_width = (interval[1] - interval[0]) / 2
    place = -math.floor(math.log10(half_width))
    return min(max(place, _FEWEST_DECIMALS), _MOST_DECIMALS)


def _format_interval(interval: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(f"{end:{sign}.{_decimals(interval)}f}" for end in interval or ())


def format_f1(scores: Scores) -> str:
    """Returns the F1 with its interval, as in "0.61 (0.52 to 0.69)"."""
    interval = scores["f1_interval"]
    return f"{scores['f1']:.{_decimals(interval)}f} ({_format_interval(interval)})"


def _table_row(name: str, scores: Scores) -> tuple[str, ...]:
    interval = scores.get("f1_interval")
    measures = [f"{scores[key]:.{_decimals(interval)}f}" for key in ("precision", "recall", "f1")]
    return printable_line(name), *measures, _format_interval(interval), f"{scores['support']:,}"


def table_rows(scores: Scores) -> list[tuple[str, ...]]:
    """Returns the cells under `COLUMNS`: a row for each type, the overall row, and then the breakdowns."""
    rows = [*scores["types"].items(), ("overall", scores)]
    rows += [(name, scores[key]) for key, name in _ROWS_AFTER_OVERALL.items() if scores.get(key)]
    return [_table_row(name, row) for name, row in rows]


def _describe_difference(difference: Scores, flag: str) -> str:
    low, high = interval = difference["interval"]
    if low > 0:
        conclusion = f"{flag} is better"
    elif high < 0:
        conclusion = "the other tagger is better"
    else:
        conclusion = "this file doesn't tell them apart"
    f1 = f"{difference['f1']:+.{_decimals(interval)}f}"
    return f"The difference in F1 is {f1} ({_format_interval(interval, '+')}), so {conclusion}."


def conclusions(scores: Scores) -> list[str]:
    """Returns the sentences that follow the table."""
    sentences = []
    if "difference" in scores:
        flag = "--predicted" if "unannotated" in scores else "--model"
        sentences.append(_describe_difference(scores["difference"], flag))
    if threshold := scores.get("threshold"):
        sentences.append(
            f"With --min-score {threshold['min_score']:g}, precision is {threshold['precision']:.2f} and "
            f"recall {threshold['recall']:.2f} on this file."
        )
    if "linking" in scores:
        sentences.append(describe_linking(scores["linking"]))
    if "calibration_error" in scores:
        sentences.append(
            f"The calibration error of the entities' scores is {scores['calibration_error']:.2f}."
        )
    if "resampled" in scores:
        sentences.append(f"Intervals come from resampling {scores['resampled']}.")
    return [*sentences, f"Entities are counted by the {scores['rule']} rule."]


def leak_rows(redaction: Scores) -> list[tuple[str, ...]]:
    """Returns the cells under `LEAK_COLUMNS`: a row for each type, and the overall row."""
    return [
        (
            printable_line(name),
            f"{row['covered']:.{_decimals(row['covered_interval'])}f}",
            _format_interval(row["covered_interval"]),
            f"{row['leaks']:,}",
            f"{row['support']:,}",
        )
        for name, row in [*redaction["types"].items(), ("overall", redaction)]
    ]


def leak_conclusions(redaction: Scores) -> list[str]:
    """Returns the sentences that follow the table of leaks."""

    def percent(name: str, decimals: int) -> str:
        low, high = redaction[f"{name}_interval"]
        return f"{redaction[name]:.{decimals}%} ({low:.{decimals}%} to {high:.{decimals}%})"

    sentences = [
        f"{redaction['leaking_documents']:,} of {redaction['documents']:,} documents still leak a span: "
        f"{percent('leaking_share', 0)}.",
        f"Of the letters outside the spans, {percent('over_masked', 2)} are masked.",
    ]
    if threshold := redaction["min_probability"]:
        why = ", the highest that reaches --recall" if redaction.get("reaches_recall") else ""
        sentences.append(f"That is with --min-probability {threshold:g}{why}.")
    return sentences


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns the lines of a table, with its first column to the left and the others to the right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def as_table(scores: Scores) -> str:
    """Returns what `ner-eval` prints. It also takes the scores that an older release stored in a run."""
    lines = _aligned([COLUMNS, *table_rows(scores)])
    if errors := scores.get("errors"):
        lines.append("Mistakes: " + ", ".join(f"{count:,} {KINDS[kind]}" for kind, count in errors.items()))
    lines += conclusions(scores)
    if redaction := scores.get("redaction"):
        lines += ["", *_aligned([LEAK_COLUMNS, *leak_rows(redaction)]), *leak_conclusions(redaction)]
    return "\n".join(lines)
