"""Pre-training an encoder, and fine-tuning it into an entity tagger. Never imports Beam."""

from typing import TYPE_CHECKING

from pipeline.base.imports import lazy_names
from trainer.registration import register_with_keras

if TYPE_CHECKING:
    from trainer.exporting.api import export
    from trainer.ner.api import evaluate_tagger, train_tagger
    from trainer.ner.crf import CRF
    from trainer.ner.tagger import Entity, Tagger
    from trainer.pretraining.api import evaluate, pretrain
    from trainer.pretraining.keras_models import load_encoder, load_pretraining_model
    from trainer.pretraining.objective import (
        MaskedPenalizedSparseCategoricalCrossentropy,
        PooledPerplexity,
        masked_perplexity,
    )
    from trainer.pretraining.shard_reader import load_dataset

__all__ = [
    "CRF",
    "Entity",
    "MaskedPenalizedSparseCategoricalCrossentropy",
    "PooledPerplexity",
    "Tagger",
    "evaluate",
    "evaluate_tagger",
    "export",
    "load_dataset",
    "load_encoder",
    "load_pretraining_model",
    "masked_perplexity",
    "pretrain",
    "train_tagger",
]

__getattr__ = lazy_names(
    __name__,
    {
        "CRF": "ner.crf",
        "Entity": "ner.tagger",
        "MaskedPenalizedSparseCategoricalCrossentropy": "pretraining.objective",
        "PooledPerplexity": "pretraining.objective",
        "Tagger": "ner.tagger",
        "evaluate": "pretraining.api",
        "evaluate_tagger": "ner.api",
        "export": "exporting.api",
        "load_dataset": "pretraining.shard_reader",
        "load_encoder": "pretraining.keras_models",
        "load_pretraining_model": "pretraining.keras_models",
        "masked_perplexity": "pretraining.objective",
        "pretrain": "pretraining.api",
        "train_tagger": "ner.api",
    },
)

register_with_keras()
