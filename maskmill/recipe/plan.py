"""The plan of `make`: which commands pay, for these inputs and this budget. docs/make.md has the evidence."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from maskmill.annotations.writing import HELD_OUT
from maskmill.base import storage
from maskmill.base.options import Options
from maskmill.recipe.chain import Chain
from maskmill.recipe.inputs import Inputs, RawText
from maskmill.recipe.machine import Costs
from maskmill.recipe.options import MakeOptions, Settings
from maskmill.recipe.pretraining import add_pretraining, pretraining_steps
from maskmill.recipe.steps import Step

_WORDS_TO_LABEL = (400_000, 200_000, 100_000, 50_000)  # The most that the budget allows.
_WORDS_IN_STUDENTS_RUN = 120_000  # On a labelled corpus, it takes as long as on a file of this size.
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
        self._chain = Chain(output, inputs.checksums)
        self._reading = _changed(settings.annotations)
        exclude = (*settings.corpus.exclude, *inputs.own_files)
        self._corpus = _changed(replace(settings.corpus, exclude=exclude))
        self._terms = {"terms": options.terms, **_changed(settings.terms)}
        self.steps = self._chain.steps
        self.taggers: dict[str, Tagger] = {}
        self.held_out_file: str | None = None  # Without --dev, the dev set that the baseline holds out.

        if inputs.gold:
            why = "the plain tagger, which the others must beat"
            self._add_tagger("baseline", why, costs.tagger(inputs.gold_words))
        noisy = self._add_llm() if options.llm else None

        # What the students need is set aside. Then a teacher pays most, and pre-training takes the rest.
        student = costs.tagger(inputs.gold_words + (_WORDS_IN_STUDENTS_RUN if inputs.texts else 0))
        planned = sum(step.seconds for step in self.steps)
        for_students = 2 * student + 3 * costs.export()  # The one that is chosen is exported again.
        left = 60 * options.minutes * (1 - _SPARE_TIME) - planned - for_students
        label_words, teaching = self._teaching_within(left)
        encoder = options.model
        steps = pretraining_steps(inputs.raw_words, costs, left - teaching)
        if steps and encoder == MakeOptions.model:  # One that the user chose is not replaced.
            encoder = add_pretraining(self._chain, inputs, costs, steps, self._corpus, self._held_out)
        labelled = self._add_labelling(encoder, label_words)

        sources = {"model": encoder, "train": [*options.labels, *labelled], "noisy": noisy, **self._terms}
        why = "the fastest kind of tagger, from every source"
        self._add_tagger("cnn", why, student, architecture="cnn", **sources)
        has_more = labelled or noisy or options.terms or encoder != options.model
        if has_more and left > 0:
            self._add_tagger("transformer", "a slower kind, which may be better", student, **sources)

    @property
    def dev(self) -> str | None:
        return self._options.dev or self.held_out_file

    @property
    def _held_out(self) -> list[str]:
        return [path for path in (self.dev, self._options.test) if path]

    def _add_tagger(self, name: str, why: str, seconds: float, **flags: Any) -> None:
        options = self._options
        chain = self._chain
        usual = {
            "model": options.model,
            "train": options.labels,
            "dev": options.dev,
            "decontaminate": options.test,
            "covers": options.covers,
            **self._reading,
        }
        run = chain.add(name, why, seconds, "train ner-train", **(usual | flags))
        if not self.dev and self._inputs.gold:
            self.held_out_file = storage.join(run.output, HELD_OUT)
            chain.keys[self.held_out_file] = run.key

        flags = {"model": run.output, "int8": True}
        export = chain.add(f"{name}-export", "to time it", self._costs.export(), "train export", **flags)
        score = None
        # The held-out file doesn't say which types each row covers. The run's own score heeds that.
        if data := options.test or options.dev or (self._inputs.has_one_scheme and self.held_out_file):
            reading = self._reading if options.test or options.dev else {}
            page = f"{name}-{export.key[:8]}.html"
            flags = {"model": export.output, "train": run.output, "data": data, "output": page}
            flags |= {"types": self._inputs.scored_types, **reading}
            score = chain.add(f"{name}-score", "to score it", 3, "train ner-eval", **flags)
        self.taggers[name] = Tagger(run, export, score)

    def _add_llm(self) -> str:
        options = self._options
        examples = None
        if self._inputs.gold:
            examples = storage.join(self._chain.folder, "examples.jsonl")
            self._chain.keys[examples] = self.taggers["baseline"].run.key
        texts = _closest(self._inputs.texts, 2 * options.max_words)
        names = "endpoint", "llm", "types", "max_words", "concurrency", "timeout"
        return self._chain.add(
            "annotate",
            "an LLM labels a sample of the text, and the gold labels show how it errs",
            self._costs.annotate(min(options.max_words, self._inputs.raw_words)),
            "data annotate",
            **{name: getattr(options, name) for name in names},
            **self._corpus,
            input=[text.path for text in texts],
            examples=examples,
            rename=self._reading.get("rename"),
            output="annotate",  # One folder keeps all the answers, so none is paid for twice.
            overwrite=True,
        ).output

    def _teaching_within(self, seconds: float) -> tuple[int, float]:
        """Returns how many words a teacher can label in this time, or 0, and how long that takes in all."""
        if not (self._inputs.gold and self._inputs.texts):
            return 0, 0
        training = self._costs.teacher(self._inputs.gold_words) + self._costs.export()
        for words in _WORDS_TO_LABEL:
            at_hand = sum(text.words for text in _closest(self._inputs.texts, words))
            needed = training + self._costs.label(min(words, at_hand))
            if needed <= seconds:
                return words, needed
        return 0, 0

    def _add_labelling(self, encoder: str, teacher_words: int) -> list[str]:
        """Returns the corpus that a teacher and the term lists label, if there is either."""
        options = self._options
        if not self._inputs.texts or not (teacher_words or options.terms):
            return []
        teacher = None
        if teacher_words:
            why = "a large model learns most from few labels"
            seconds = self._costs.teacher(self._inputs.gold_words)
            self._add_tagger("teacher", why, seconds, model=options.teacher, **self._terms)
            teacher = self.taggers["teacher"].export.output
        most_words = teacher_words or _WORDS_TO_LABEL[0]
        texts = _closest(self._inputs.texts, most_words)
        words = sum(text.words for text in texts)
        cost = self._costs.label if teacher else self._costs.read
        labelled = self._chain.add(
            "label",
            f"{'the teacher labels' if teacher else 'the terms label'} the text that is most like the labels",
            cost(min(words, most_words)),
            "data label",
            **(self._terms | self._corpus),
            input=[text.path for text in texts],
            model=teacher,
            tokenizer=encoder,
            max_words=most_words,
            decontaminate=options.test,
            rename=self._reading.get("rename"),
        )
        return [labelled.output]

    def final_export(self, name: str) -> Step:
        """Returns the last step, which exports the tagger of this name."""
        flags = {**self.taggers[name].export.flags, "output": "export", "overwrite": True}
        why = "the fastest tagger that is within a point of the best on dev"
        return self._chain.new_step("export", why, self._costs.export(), "train export", **flags)

    def suggesting_flags(self) -> dict[str, Any]:
        """Returns those of `ner-suggest`. It takes the baseline, as the students have learnt the raw text."""
        return {
            "model": self.taggers["baseline"].run.output,
            "input": self._inputs.texts[0].path,
            "exclude_labelled": self._held_out,
            **self._corpus,
            **self._reading,
            "output": "next.json",
        }
