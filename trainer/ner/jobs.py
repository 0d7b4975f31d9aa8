"""`ner-train` and `ner-eval`: from flags and files to scores."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from pipeline.base import storage
from pipeline.base.arithmetic import ceil_div
from pipeline.base.errors import InputError
from pipeline.base.terminal import log
from trainer.models.folder import StoredModel
from trainer.ner.batching import Batching, make_examples
from trainer.ner.conll import TaggedFile
from trainer.ner.model import HEAD_DROPOUT, HEAD_WEIGHTS, TaggingModel
from trainer.ner.options import NerOptions
from trainer.ner.prediction import Predictor
from trainer.ner.scoring import score_entities
from trainer.ner.tagging_task import FineTuning
from trainer.ner.tags import Span, iob2_labels, split_tag, tags_of
from trainer.training.loop import train
from trainer.training.run import Run
from trainer.types import Scores

_FEWEST_STEPS = 200  # A small file gets more epochs, up to a point.
_MOST_EPOCHS = 50


def default_learning_rate(stored: StoredModel) -> float:
    return float(f"{5e-4 * (128 / max(128, stored.config.hidden_size)) ** 1.3:.2g}")


def default_epochs(stored: StoredModel, steps_in_epoch: int) -> int:
    usual = 10 if stored.config.hidden_size <= 256 else 5
    return max(usual, min(_MOST_EPOCHS, ceil_div(_FEWEST_STEPS, steps_in_epoch)))


def fine_tune(
    stored: StoredModel, data: TaggedFile, dev: TaggedFile, options: NerOptions, run: Run
) -> Scores:
    training = replace(run.options, learning_rate=run.options.learning_rate or default_learning_rate(stored))
    config = stored.config.with_dropout(training.dropout)
    with run.devices.scope():
        model = TaggingModel(
            config,
            stored.tokenizer,
            iob2_labels(data.types),
            not options.no_crf,
            options.max_length,
            HEAD_DROPOUT if training.dropout is None else training.dropout,
            run.devices.execution(config),
        )
        # A stored head is for other labels, or at least in another order.
        encoder = {
            name: tensor for name, tensor in stored.tensors.items() if not name.startswith(HEAD_WEIGHTS)
        }
        replace(stored, tensors=encoder).load_into(model, training.seed)
    examples = make_examples(data, model)
    epochs = options.epochs or default_epochs(stored, ceil_div(len(examples), training.batch_size))
    part = training.batch_size // run.parts
    one_shape = run.devices.options.strategy == "tpu"  # Its compiler is slow.
    batching = Batching(examples, stored.tokenizer.special, epochs, training, part, one_shape)
    task = FineTuning(model, batching, dev, options.head_rate_factor)
    settings = {"train": data.fingerprint(), "dev": dev.fingerprint(), **stored.fingerprints()}
    return train(task, replace(run, options=training), settings | asdict(replace(options, epochs=epochs)))


def _as_conll(data: TaggedFile, predicted: Sequence[Sequence[Span]]) -> Iterator[str]:
    for sentence, spans in zip(data.sentences, predicted, strict=True):
        gold, guessed = (tags_of(some, len(sentence.words), data.scheme) for some in (sentence.spans, spans))
        yield from ("\t".join(row) + "\n" for row in zip(sentence.words, gold, guessed, strict=True))
        yield "\n"


def evaluate(model_source: str, data: TaggedFile, predictions_path: str | None) -> Scores:
    if predictions_path and os.path.realpath(predictions_path) == os.path.realpath(data.path):
        raise InputError(f"--predictions would replace {data.path}. Name another file.")
    model = TaggingModel.load(model_source)
    if unknown := set(data.types) - {split_tag(label)[1] for label in model.labels}:
        log.warning(
            f"{model_source} doesn't know {', '.join(sorted(unknown))}, so those entities count as missed."
        )
    predicted = [p.spans for p in Predictor(model).predict([sentence.words for sentence in data.sentences])]
    if predictions_path:
        storage.write_bytes(predictions_path, "".join(_as_conll(data, predicted)).encode(errors="replace"))
    return score_entities((sentence.spans for sentence in data.sentences), predicted)
