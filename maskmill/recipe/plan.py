"""The plan of `make`: which commands pay, for these inputs and this budget. docs/make.md has the evidence."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from maskmill.annotations.writing import HELD_OUT
from maskmill.base import storage
from maskmill.base.options import Options
from maskmill.outputs.origin import key_of
from maskmill.recipe.inputs import Inputs, RawText
from maskmill.recipe.machine import Costs
from maskmill.recipe.options import Settings
from maskmill.recipe.steps import Step

_WORDS_TO_LABEL = (400_000, 200_000, 100_000, 50_000)  # The most that the budget allows.
_WORDS_IN_STUDENTS_RUN = 120_000  # On a labelled corpus, it takes as long as on a file of this size.
_FEWEST_WORDS_TO_PRETRAIN = 2_000_000
_PRETRAINING_STEPS = (28_000, 20_000, 14_000, 10_000, 7000, 5000, 3500)  # Likewise.
_MOST_EPOCHS = 10
_WORDS_IN_STEP = 3000
_LEAST_TASK_WORDS = 10_000
_SPARE_TIME = 0.1  # As a share of the budget.


class Tagger(NamedTuple):
    """The steps that train, export and score one tagger."""

    run: Step
    export: Step
    score: Step | None


def _changed(options: Options) -> dict[str, Any]:
    """Returns the flags that the user gave."""
    defaults = asdict(type(options)())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def _closest(texts: Sequence[RawText], words: int) -> list[RawText]:
    """Returns the first texts, until they have half of these words. Text from elsewhere would dilute them."""
    chosen: list[RawText] = []
    for text in texts:
        if 2 * sum(each.words for each in chosen) < words:
            chosen.append(text)
    return chosen


class Plan:
    def __init__(self, settings: Settings, inputs: Inputs, costs: Costs, output: str) -> None:
        self._options = options = settings.make
        self._inputs = inputs
        self._costs = costs
        self._output = output
        self._keys = dict(inputs.checksums)  # By path: those of the inputs, and of the steps' outputs.
        self._reading = _changed(settings.annotations)
        exclude = (*settings.corpus.exclude, *inputs.own_files)
        self._corpus = _changed(replace(settings.corpus, exclude=exclude))
        self._terms = {"terms": options.terms, **_changed(settings.terms)}
        self.steps: list[Step] = []
        self.taggers: dict[str, Tagger] = {}
        self.held_out_file: str | None = None  # Without --dev, the dev set that the baseline holds out.

        if inputs.gold:
            self._add_tagger("baseline", "the plain tagger, which the others must beat", inputs.gold_words)
        noisy = self._add_llm() if options.llm else None

        # What the students need is set aside. Then a teacher pays most, and pre-training takes the rest.
        student_words = inputs.gold_words + (_WORDS_IN_STUDENTS_RUN if inputs.texts else 0)
        students = 2 * (costs.tagger(student_words) + 2 * costs.export())
        left = 60 * options.minutes * (1 - _SPARE_TIME) - self.seconds - students
        label_words, teaching = self._teaching_within(left)
        encoder = self._add_pretraining(left - teaching) or options.model
        labelled = self._add_labelling(encoder, label_words)

        sources = {"model": encoder, "train": [*options.labels, *labelled], "noisy": noisy, **self._terms}
        self._add_tagger(
            "cnn",
            "the fastest kind of tagger, from every source",
            student_words,
            architecture="cnn",
            **sources,
        )
        has_more = labelled or noisy or options.terms or encoder != options.model
        if has_more and left > 0:
            self._add_tagger("transformer", "a slower kind, which may be better", student_words, **sources)

    @property
    def dev(self) -> str | None:
        return self._options.dev or self.held_out_file

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    def _step(self, name: str, why: str, seconds: float, command: str, **flags: Any) -> Step:
        """Returns a step whose folder is named after its key, unless `flags` name it."""
        values = {
            flag: value if isinstance(value, list | tuple) else [value] for flag, value in flags.items()
        }
        key = key_of(
            command, {flag: [self._keys.get(each, each) for each in values[flag]] for flag in values}
        )
        output = storage.join(self._output, flags.pop("output", f"{name}-{key[:8]}"))
        where = "html" if output.endswith(".html") else "output"
        self._keys[output] = key
        return Step(name, why, seconds, f"maskmill-{command}", flags | {where: output}, output, key)

    def _add(self, name: str, why: str, seconds: float, command: str, **flags: Any) -> str:
        self.steps.append(self._step(name, why, seconds, command, **flags))
        return self.steps[-1].output

    def _export_flags(self, run: Step) -> dict[str, Any]:
        return {"model": run.output, "int8": run.flags.get("architecture") != "cnn"}

    def _add_tagger(self, name: str, why: str, words: int, **flags: Any) -> None:
        options = self._options
        seconds = (self._costs.teacher if name == "teacher" else self._costs.tagger)(words)
        labels = {
            "train": options.labels,
            "dev": options.dev,
            "decontaminate": options.test,
            "covers": options.covers,
        }
        run = self._step(
            name, why, seconds, "train ner-train", **{"model": options.model} | labels | self._reading | flags
        )
        if not self.dev and self._inputs.gold:
            self.held_out_file = storage.join(run.output, HELD_OUT)
            self._keys[self.held_out_file] = run.key

        export = self._step(
            f"{name}-export", "to time it", self._costs.export(), "train export", **self._export_flags(run)
        )
        score = None
        if data := options.test or self.dev:
            reading = self._reading if options.test or options.dev else {}
            page = f"{name}-{export.key[:8]}.html"
            scoring: dict[str, Any] = {
                "model": export.output,
                "train": run.output,
                "data": data,
                "output": page,
            }
            scoring["types"] = self._inputs.scored_types
            score = self._step(f"{name}-score", "to score it", 3, "train ner-eval", **scoring | reading)
        self.taggers[name] = Tagger(run, export, score)
        self.steps += filter(None, self.taggers[name])

    def _add_llm(self) -> str:
        options = self._options
        examples = None
        if self._inputs.gold:
            examples = storage.join(self._output, "examples.jsonl")
            self._keys[examples] = self.taggers["baseline"].run.key
        texts = _closest(self._inputs.texts, 2 * options.max_words)
        names = "endpoint", "llm", "types", "max_words", "concurrency", "timeout"
        return self._add(
            "annotate",
            "an LLM labels a sample of the text, and the gold labels show how it errs",
            self._costs.annotate(min(options.max_words, self._inputs.raw_words)),
            "data annotate",
            **{name: getattr(options, name) for name in names} | self._corpus,
            input=[text.path for text in texts],
            examples=examples,
            rename=self._reading.get("rename"),
            output="annotate",  # One folder keeps all the answers, so none is paid for twice.
            overwrite=True,
        )

    def _teaching_within(self, seconds: float) -> tuple[int, float]:
        """Returns how many words a teacher can label in this time, or 0, and how long that takes in all."""
        costs = self._costs
        for words in _WORDS_TO_LABEL if self._inputs.gold and self._inputs.texts else ():
            at_hand = sum(text.words for text in _closest(self._inputs.texts, words))
            needed = (
                costs.teacher(self._inputs.gold_words) + costs.export() + costs.label(min(words, at_hand))
            )
            if needed <= seconds:
                return words, needed
        return 0, 0

    def _add_pretraining(self, seconds: float) -> str | None:
        """Returns a new encoder, if there is text and time enough for it to beat the public one."""
        costs = self._costs
        words = self._inputs.raw_words
        seconds -= 3 * costs.read(words) + costs.pretrain(0)
        enough = (steps for steps in _PRETRAINING_STEPS if steps * _WORDS_IN_STEP <= _MOST_EPOCHS * words)
        steps = next((steps for steps in enough if costs.pretrain(steps * 8 // 7) <= seconds), 0)
        if words < _FEWEST_WORDS_TO_PRETRAIN or not steps:
            return None

        paths = [text.path for text in self._inputs.texts]
        why = "a small vocabulary of your own text"
        vocab = self._add(
            "vocab", why, costs.read(words), "data vocab", input=paths, size=8000, **self._corpus
        )
        flags = {
            "tokenizer": vocab,
            "pack": True,
            "no_next_sentence": True,
            "masking": "word",
            **self._corpus,
        }
        flags["decontaminate"] = list(filter(None, [self.dev, self._options.test]))
        data = [
            self._add(
                "build", "masked rows of all the text", costs.read(words), "data build", input=paths, **flags
            )
        ]
        closest = self._inputs.texts[0]
        if self._inputs.gold and _LEAST_TASK_WORDS <= closest.words < words / 16:
            why = "and of the text that is most like the labels"
            flags |= {"input": closest.path, "validation_fraction": 0}
            data.append(self._add("build-task", why, costs.read(closest.words), "data build", **flags))

        why = "a small encoder learns the language of your field"
        weights = [15, 1] if len(data) > 1 else None
        flags = {"model": "modern-tiny", "data": data, "weights": weights, "steps": steps}
        encoder = self._add("pretrain", why, costs.pretrain(steps), "train pretrain", **flags)
        if len(data) == 1:
            return encoder
        flags = {"model": encoder, "data": data, "weights": [1, 1], "steps": min(800, steps // 7)}
        flags |= {"optimizer": "muon", "softmax": "sampled", "mask_rate": 0.3, "learning_rate": 4e-3}
        return self._add(
            "adapt", "and then that of your task", costs.pretrain(800), "train pretrain", **flags
        )

    def _add_labelling(self, encoder: str, teacher_words: int) -> list[str]:
        """Returns the corpus that a teacher and the term lists label, if there is either."""
        options = self._options
        if not self._inputs.texts or not (teacher_words or options.terms):
            return []
        teacher = None
        if teacher_words:
            why = "a large model learns most from few labels"
            self._add_tagger("teacher", why, self._inputs.gold_words, model=options.teacher, **self._terms)
            teacher = self.taggers["teacher"].export.output
        most_words = teacher_words or _WORDS_TO_LABEL[0]
        texts = _closest(self._inputs.texts, most_words)
        words = sum(text.words for text in texts)
        labelled = self._add(
            "label",
            f"{'the teacher labels' if teacher else 'the terms label'} the text that is most like the labels",
            (self._costs.label if teacher else self._costs.read)(min(words, most_words)),
            "data label",
            **self._terms | self._corpus,
            input=[text.path for text in texts],
            model=teacher,
            tokenizer=encoder,
            max_words=most_words if words > most_words else None,
            decontaminate=options.test,
            rename=self._reading.get("rename"),
        )
        return [labelled]

    def final_export(self, name: str) -> Step:
        """Returns the last step, which exports the tagger of this name."""
        flags = self._export_flags(self.taggers[name].run) | {"output": "export", "overwrite": True}
        return self._step(
            "export", "the tagger that is best on dev", self._costs.export(), "train export", **flags
        )
