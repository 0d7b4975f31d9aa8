"""`ner-train`: from flags and files to a run."""

from dataclasses import asdict, replace
from typing import Any

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.tags import iob2_labels
from maskmill.base.arithmetic import ceil_div
from trainer.models.folder import StoredModel
from trainer.ner.batching import Batching
from trainer.ner.digest import TrainingDigest
from trainer.ner.examples import choose_units, make_examples
from trainer.ner.model import HEAD_DROPOUT, HEAD_WEIGHTS, TaggingModel
from trainer.ner.options import NerOptions
from trainer.ner.tagging_task import FineTuning
from trainer.training.loop import train
from trainer.training.run import Run
from trainer.types import Scores

_FEWEST_STEPS = 200  # A small file gets more epochs, up to a point.
_MOST_EPOCHS = 50
_NARROW = 256
_RATES = {128: 5e-4, 256: 2e-4, 512: 1e-4, 768: 8e-5}  # Up to each width.
# The runs of the first release have no record of these.
_FIRST_RELEASE: dict[str, Any] = {"units": "given", "context": 0, "token_dropout": 0.0, "pooling": "first"}


def _defaults(width: int, has_crf: bool) -> dict[str, Any]:
    """A narrow model needs help to go by context and by a word's later tokens.

    With no CRF, the first token is kept, which is where transformers reads a word's tag too.
    """
    is_narrow = width <= _NARROW
    return {
        "learning_rate": next((rate for widest, rate in _RATES.items() if width <= widest), 3e-5),
        "token_dropout": 0.1 if is_narrow else 0.0,
        "pooling": "mean" if is_narrow and has_crf else "first",
        "context": 0,
    }


def _default_epochs(width: int, steps_in_epoch: int) -> int:
    usual = 10 if width <= _NARROW else 5 if width < 768 else 3
    return max(usual, min(_MOST_EPOCHS, ceil_div(_FEWEST_STEPS, steps_in_epoch)))


def fine_tune(
    stored: StoredModel, data: AnnotatedFile, dev: AnnotatedFile, options: NerOptions, run: Run
) -> Scores:
    """A setting that is not given is that of the run being resumed, if any, and else the default."""
    record, width = run.folders.stored_record(), stored.config.hidden_size
    given = {
        name: value for name, value in (asdict(options) | asdict(run.options)).items() if value is not None
    }
    chosen: dict[str, Any] = (
        _defaults(width, not options.no_crf) | (_FIRST_RELEASE | record.settings if record else {}) | given
    )
    training = replace(run.options, learning_rate=chosen["learning_rate"])
    units = chosen.get("units") or choose_units(data, stored.tokenizer)
    digest = TrainingDigest.of(data)
    digest.warn_of_leaks(dev)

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
            units=units,
            context=chosen["context"],
            pooling=chosen["pooling"],
            digest=digest,
        )
        # A stored head is for other labels, or at least in another order.
        encoder = {
            name: tensor for name, tensor in stored.tensors.items() if not name.startswith(HEAD_WEIGHTS)
        }
        replace(stored, tensors=encoder).load_into(model, training.seed)
    examples = make_examples(data, stored.tokenizer, model.settings)
    steps_in_epoch = ceil_div(len(examples.windows), training.batch_size)
    epochs = chosen.get("epochs") or _default_epochs(width, steps_in_epoch)
    batching = Batching(
        examples, stored.tokenizer.special, epochs, training, run.micro_batches, chosen["token_dropout"]
    )
    task = FineTuning(model, batching, dev, options.head_rate_factor)
    settings: dict[str, Any] = {
        "train": data.fingerprint(),
        "dev": dev.fingerprint(),
        **stored.fingerprints(),
    }
    settings |= asdict(NerOptions.pick(chosen | {"epochs": epochs})) | {"units": units}
    return train(task, replace(run, options=training), settings)
