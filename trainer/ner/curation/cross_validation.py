"""Tagging each sentence of a file with a tagger that was trained on the other folds. It compiles once."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.tags import Span
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import progress_bar
from maskmill.labelling.records import sentence_texts
from maskmill.words.tokenization import TokenizedText
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel
from trainer.models.weights import snapshot
from trainer.ner.curation.suspects import ReviewPredictions
from trainer.ner.data.examples import Examples
from trainer.ner.data.seen_text import text_hash
from trainer.ner.data.sources.annotated import AnnotatedSource, ShuffledExamples
from trainer.ner.data.training_data import TrainingData
from trainer.ner.model.heads import HEADS
from trainer.ner.training.epochs import default_epochs
from trainer.ner.training.options import NerOptions
from trainer.ner.training.plan import plan_training
from trainer.ner.training.student import new_student
from trainer.ner.training.task import FineTuning
from trainer.ner.training.validation import Validation
from trainer.training.feeding import feeding
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.run import count_micro_batches
from trainer.training.step import training_step


def _word_folds(text: TokenizedText, folds: int, path: str) -> np.ndarray:
    """Deals the sentences into folds, with copies in the same one. Returns the fold of each word."""
    hashes, sentence_ranks = np.unique(list(map(text_hash, sentence_texts(text))), return_inverse=True)
    if len(hashes) < 2 * folds:
        raise InputError(
            f"{path} has {len(hashes)} different sentences, too few for {folds} --folds. Use fewer."
        )
    return np.repeat(sentence_ranks % folds, np.diff(text.sentence_bounds))


class _Folds:
    """The epochs of all the folds as one series of blocks, so that all have the same shapes."""

    def __init__(
        self,
        source: ShuffledExamples,
        word_folds: np.ndarray,
        batch_size: int,
        epochs: int | None,
        width: int,
    ) -> None:
        example_folds = word_folds[source.examples.windows.word_start]
        self._training_sets = [
            source.examples.take(np.flatnonzero(example_folds != fold))
            for fold in range(word_folds.max() + 1)
        ]
        self.block_size = max(map(len, self._training_sets))
        self.longest_window = source.longest_window
        self.most_words = source.most_words
        self.document_counts = source.document_counts
        steps = ceil_div(self.block_size, batch_size)
        self.epochs = epochs or default_epochs(width, steps, steps_in_files=steps)
        self.steps_in_fold = self.epochs * steps

    def blocks(self, first_block: int) -> Iterator[Examples]:
        for block in itertools.count(first_block):
            yield self._training_sets[block // self.epochs % len(self._training_sets)]


def cross_validate(
    encoder: StoredModel,
    data: AnnotatedFile,
    folds: int,
    options: NerOptions,
    training: TrainingOptions,
    devices: Devices,
) -> ReviewPredictions:
    plan, _ = plan_training(encoder, replace(options, fresh_head=True), training, None)
    training = plan.training_options(training)
    source = AnnotatedSource.of(data if HEADS[plan.head].finds_nested else data.flat())
    student = new_student(plan, encoder, None, TrainingData([source]), None, training.seed, devices)
    model = student.model
    text = student.tokenize(source.annotations)
    word_folds = _word_folds(text, folds, data.path)
    examples = source.stream(student, training.seed)
    blocks = _Folds(examples, word_folds, training.batch_size, plan.epochs, model.hidden_size)

    steps = blocks.steps_in_fold
    micro_batches = count_micro_batches(training.batch_size, devices)
    task = FineTuning(model, plan, blocks, Validation(), steps, steps, training, micro_batches)
    with devices.scope():
        optimizer = Optimizer(task, training, devices.precision == "float16", devices.counter_dtype)
    initial_state = snapshot(optimizer.state())
    train_step = training_step(task, optimizer, devices, training)

    spans: list[Span] = []
    marginals = np.zeros((text.word_count, len(model.settings.labels)))
    with (
        devices.explain_failures(),
        progress_bar(total=folds * steps, unit="step", desc=f"{folds} folds") as bar,
        feeding(task, 0, devices, training.batch_size) as batches,
    ):
        for fold in range(folds):
            for name, variable in optimizer.state().items():
                variable.assign(initial_state[name])
            for step in range(steps):
                train_step(batches, step, 0)
                bar.update()
            train_step.settle()
            decoded = model.predictor().decode(text)
            spans += decoded.spans[word_folds[decoded.spans.start] == fold].to_spans(model.settings.types)
            marginals[word_folds == fold] = decoded.marginals[word_folds == fold]
    return ReviewPredictions(text, model.settings, sorted(spans, key=lambda span: span.start), marginals)
