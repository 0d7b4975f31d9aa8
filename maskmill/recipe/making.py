"""`make` as a function: check the inputs, plan, run the steps, choose a tagger, and report."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.writing import as_json_lines
from maskmill.base import storage
from maskmill.base.batches import batches_by_size
from maskmill.base.errors import InputError
from maskmill.base.imports import explain_missing_extra, require_extras
from maskmill.base.options import Path, from_keywords
from maskmill.base.terminal import log
from maskmill.outputs.files import check_output_file, write_output_file
from maskmill.outputs.lock import locked
from maskmill.recipe.advice import next_steps
from maskmill.recipe.inputs import Inputs, check_inputs
from maskmill.recipe.machine import Costs, measure_speed
from maskmill.recipe.options import SETTINGS, Settings
from maskmill.recipe.page import result_page
from maskmill.recipe.plan import Plan
from maskmill.recipe.steps import Record, Step
from maskmill.tagger import Tagger
from maskmill.text.splitting import WORD

_PAGE = "report.html"
_CANDIDATES = ("cnn", "transformer", "baseline")  # The fastest first. A teacher is too slow to ship.
_SAME_F1 = 0.01
_TIMED_SECONDS = 2.0
_TIMED_CHARACTERS = 20_000  # At a time.

Results = dict[str, dict[str, Any]]
"""What each step printed, by its name."""


def _describe(steps: Sequence[Step], record: Record, minutes: float) -> str:
    to_run = [step for step in steps if record.result_of(step) is None]
    needed = sum(step.seconds for step in to_run) / 60
    lines = [f"The plan takes about {needed:.0f} of the {minutes:g} minutes:"]
    for step in steps:
        cost = f"{step.seconds / 60:4.1f} min" if step in to_run else "    done"
        lines.append(f"  {step.name:<19}{cost}  {step.why}")
    return "\n".join(lines)


def _words_per_second(export: str, texts: Sequence[str]) -> int:
    """Times an export on the first of the texts, for a few seconds at most."""
    tagger = Tagger(export)
    words = 0
    seconds = 0.0
    for batch in batches_by_size((text[:_TIMED_CHARACTERS] for text in texts), len, _TIMED_CHARACTERS):
        began = time.perf_counter()
        list(tagger.tag_all(batch))
        seconds += time.perf_counter() - began
        words += sum(len(WORD.findall(text)) for text in batch)
        if seconds > _TIMED_SECONDS:
            break
    return int(float(f"{words / seconds:.2g}"))


def choose(dev_scores: Mapping[str, Mapping[str, Any]]) -> str:
    """Returns the fastest candidate that is within a point of the best on dev, or in agreement."""
    f1 = {
        name: dev_scores[name].get("f1", dev_scores[name].get("agreement", 0))
        for name in _CANDIDATES
        if name in dev_scores
    }
    return next(name for name in f1 if f1[name] >= max(f1.values()) - _SAME_F1)


class _Making:
    """One run of a plan."""

    def __init__(self, plan: Plan, inputs: Inputs, record: Record, output: str) -> None:
        self._plan = plan
        self._inputs = inputs
        self._record = record
        self._output = output
        self.results: Results = {}
        self.rows: list[dict[str, Any]] = []

    def run(self, step: Step) -> None:
        result = self._record.result_of(step)
        self.rows.append(_row(step, reused=result is not None))
        if result is None:
            log.info(f"\n{step.name}: {step.why}\n$ {step.typed}")
            self._record.note(step, None, self._output)
            if examples := step.flags.get("examples"):
                self._write_examples(examples)
            result = step.run()
            if any(step is tagger.export for tagger in self._plan.taggers.values()):
                result["words_per_second"] = _words_per_second(step.output, self._inputs.sample)
            self._record.note(step, result, self._output)
        if step.name == "baseline" and "f1" not in result:
            raise InputError("No file of --labels can spare a dev set. Give --dev, or add documents.")
        self.results[step.name] = result

    def _write_examples(self, path: str) -> None:
        """Writes the gold labels for the LLM to see, without the dev and test text."""
        held_out = self._plan.held_out_file
        dev = read_annotations(held_out, AnnotationOptions()).passages if held_out else []
        storage.write_bytes(path, as_json_lines(self._inputs.examples(dev)))

    def scores_of(self, name: str) -> dict[str, Any]:
        tagger = self._plan.taggers[name]
        return self.results[(tagger.score or tagger.run).name]

    def summary_of(self, name: str) -> dict[str, Any]:
        return {
            "f1": self.scores_of(name).get("f1"),
            "f1_interval": self.scores_of(name).get("f1_interval"),
            "dev_f1": self.results[name].get("f1"),
            "words_per_second": self.results[self._plan.taggers[name].export.name]["words_per_second"],
        }


def _row(step: Step, reused: bool) -> dict[str, Any]:
    return {
        "name": step.name,
        "why": step.why,
        "command": step.typed,
        "output": step.output,
        "seconds": round(step.seconds),
        "reused": reused,
    }


@explain_missing_extra()
def make(output: Path, **flags: Any) -> dict[str, Any]:
    """Make the best tagger that these inputs and this time allow. Returns its path, its F1, and the steps.

    Keyword arguments are the flags of `maskmill make`, with underscores.

        print(make("tagger", labels="labels.json", text="notes/", minutes=20)["export"])
    """
    settings = Settings(*from_keywords(flags, *SETTINGS))
    options = settings.make
    output = os.fspath(output)
    page = storage.join(output, _PAGE)
    record = Record.load(output) or Record(measure_speed())
    check_output_file(page, "--output", [])
    inputs = check_inputs(settings, output)
    require_extras("onnx", "trainer", "serve")
    if options.text:
        require_extras("pipeline")
    if options.llm:
        require_extras("llm")

    plan = Plan(settings, inputs, Costs(record.speed), output)
    last = plan.final_export("cnn")  # It stands in until one is chosen. The folder is the same for all.
    log.info(_describe(plan.steps, record, options.minutes))
    if options.dry_run:
        steps = [_row(step, record.result_of(step) is not None) for step in [*plan.steps, last]]
        return {"steps": steps, "export": last.output, "f1": None, "f1_interval": None}

    with locked(output):
        making = _Making(plan, inputs, record, output)
        for step in plan.steps:
            making.run(step)
        chosen = choose(making.results)
        making.run(plan.final_export(chosen))

        taggers = {name: making.summary_of(name) for name in plan.taggers}
        result = {
            "steps": making.rows,
            "export": last.output,
            "chosen": chosen,
            "f1": taggers[chosen]["f1"],
            "f1_interval": taggers[chosen]["f1_interval"],
            "scored_on": options.test or plan.dev,
            "taggers": taggers,
            "next": list(next_steps(options, inputs, plan, making.scores_of(chosen))),
            "page": page,
        }
        score = plan.taggers[chosen].score
        mistakes = storage.read_bytes(score.output).decode() if score else None
        write_output_file(page, "--output", result_page(result, mistakes).encode(errors="replace"))
    return result
