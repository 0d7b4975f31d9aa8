"""What `maskmill-data annotate` prints."""

import shlex
from typing import Any

from maskmill.base.terminal import printable_line


def _lines(counts: dict[str, int]) -> list[str]:
    return [printable_line(f"  {name:<24}{count:,}") for name, count in counts.items()]


def describe(summary: dict[str, Any], output: str, examples: str | None) -> str:
    """Returns a run's counts and the next command, or what a dry run foretells."""
    costs = {
        "requests": summary["requests"],
        "reused answers": summary["reused"],
        "prompt tokens": summary["prompt_tokens"],
        "completion tokens": summary["completion_tokens"],
    }
    documents = f"{summary['documents']:,} documents ({summary['words']:,} words)"
    if summary.get("dry_run"):
        note = "Tokens are estimates. As this is a dry run, nothing was sent or written."
        return "\n".join([f"Labelling {documents} would take:", *_lines(costs), note])

    losses = {
        "quotes not placed": summary["unplaced"],
        "quotes of other types": summary["unknown_types"],
        "documents that failed": summary["failed"],
    }
    sources = [*(["--train", examples] if examples else []), "--noisy", output]
    return "\n".join(
        [
            f"Wrote {summary['entities']:,} model-labelled entities of {documents} to {output}",
            *_lines(summary["types"]),
            *_lines(losses | costs),
            f"Next:\n  maskmill-train ner-train {shlex.join(sources)} --model ENCODER --output student",
        ]
    )
