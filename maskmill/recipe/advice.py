"""What would help most after `make`."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from maskmill.base.options import as_arguments
from maskmill.recipe.inputs import Inputs
from maskmill.recipe.options import MakeOptions
from maskmill.recipe.plan import Plan

_FEW_WORDS = 100_000
_WIDE_INTERVAL = 0.06
_LARGE_GAP = 0.1  # In F1.


def next_steps(options: MakeOptions, inputs: Inputs, plan: Plan, scores: Mapping[str, Any]) -> Iterator[str]:
    """Yields sentences, the one with the largest likely gain first. `scores` are the shipped tagger's."""
    if not inputs.gold:
        yield "Label a hundred sentences, and give them as --labels. They correct the other sources' labels."
    elif inputs.raw_words < _FEW_WORDS:
        yield "Give more raw text that is like the labelled text, as --text, for a teacher to label."
    elif "teacher" not in plan.taggers:
        yield "Give more --minutes. There was no time for a teacher, which gains most from few labels."

    if (
        not options.terms
        and scores.get("unseen")
        and scores["seen"]["f1"] - scores["unseen"]["f1"] > _LARGE_GAP
    ):
        yield (
            f"Give a list of names as --terms. The F1 is {scores['seen']['f1']:.2f} on mentions that the "
            f"labels have, and {scores['unseen']['f1']:.2f} on the others."
        )
    for type, of_type in scores.get("types", {}).items():
        if of_type["support"] and of_type["f1"] < scores["f1"] - _LARGE_GAP:
            yield f"Label more of {type}, whose F1 is only {of_type['f1']:.2f}."
    if inputs.gold and inputs.texts:
        arguments = shlex.join(word for flag in as_arguments(plan.suggesting_flags()) for word in flag)
        yield f"Label the sentences that teach most, which `maskmill-train ner-suggest {arguments}` finds."

    if not options.test:
        yield "Give --test. Only annotations that chose nothing show how good the tagger is."
    elif scores["f1_interval"][1] - scores["f1_interval"][0] > _WIDE_INTERVAL:
        yield "Label more test text. With so wide an interval, it can't tell small gains from chance."
