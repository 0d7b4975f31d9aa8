"""The steps with which `make` pre-trains a small encoder on the raw text."""

from collections.abc import Mapping
from typing import Any

from maskmill.recipe.chain import Chain
from maskmill.recipe.inputs import Inputs
from maskmill.recipe.machine import Costs

_FEWEST_WORDS = 2_000_000
_STEPS = (28_000, 20_000, 14_000, 10_000, 7000, 5000, 3500)  # The most that the budget allows.
_MOST_EPOCHS = 10
_WORDS_IN_STEP = 3000
_LEAST_TASK_WORDS = 10_000
_MOST_ADAPTING_STEPS = 800
_ADAPTING = {"optimizer": "muon", "softmax": "sampled", "mask_rate": 0.3, "learning_rate": 4e-3}


def _adapting_steps(pretraining_steps: int) -> int:
    return min(_MOST_ADAPTING_STEPS, pretraining_steps // 7)


def pretraining_steps(words: int, costs: Costs, seconds: float) -> int:
    """Returns the steps to train for, or 0 if there is too little text or time to beat a public encoder."""
    if words < _FEWEST_WORDS:
        return 0
    seconds -= 3 * costs.read(words) + costs.pretrain(0)
    for steps in _STEPS:
        with_adapting = steps + _adapting_steps(steps)
        if steps * _WORDS_IN_STEP <= _MOST_EPOCHS * words and costs.pretrain(with_adapting) <= seconds:
            return steps
    return 0


def add_pretraining(
    chain: Chain, inputs: Inputs, costs: Costs, steps: int, reading: Mapping[str, Any], held_out: list[str]
) -> str:
    """Returns the new encoder's run. `reading` has the flags for raw text, and `held_out` dev and test."""
    words = inputs.raw_words
    paths = [text.path for text in inputs.texts]
    reading = {**reading, "decontaminate": held_out}
    why = "a small vocabulary of your own text"
    vocab = chain.add("vocab", why, costs.read(words), "data vocab", input=paths, size=8000, **reading)

    flags = {"tokenizer": vocab.output, "pack": True, "no_next_sentence": True, "masking": "word"}
    flags |= reading
    why = "masked rows of all the text"
    data = [chain.add("build", why, costs.read(words), "data build", input=paths, **flags).output]

    closest = inputs.texts[0]
    adapts = inputs.gold and _LEAST_TASK_WORDS <= closest.words < words / 16
    if adapts:
        why = "and of the text that is most like the labels"
        flags |= {"input": closest.path, "validation_fraction": 0}
        data.append(chain.add("build-task", why, costs.read(closest.words), "data build", **flags).output)

    why = "a small encoder learns the language of your field"
    flags = {"model": "modern-tiny", "data": data, "weights": [15, 1] if adapts else None, "steps": steps}
    encoder = chain.add("pretrain", why, costs.pretrain(steps), "train pretrain", **flags).output
    if not adapts:
        return encoder

    why = "and then that of your task"
    flags = {"model": encoder, "data": data, "weights": [1, 1]}
    flags |= {"steps": _adapting_steps(steps), **_ADAPTING}
    return chain.add("adapt", why, costs.pretrain(_adapting_steps(steps)), "train pretrain", **flags).output
