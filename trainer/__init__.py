"""Pre-training an encoder, and fine-tuning it into an entity tagger. Never imports Beam."""

from typing import TYPE_CHECKING

from maskmill.base.imports import lazy_names
from trainer.registration import register_with_keras

if TYPE_CHECKING:
    from trainer.exporting.api import export
    from trainer.ner.curation.review import review_labels
    from trainer.ner.curation.suggest import suggest_texts
    from trainer.ner.evaluation.api import evaluate_tagger
    from trainer.ner.model.crf import CRF
    from trainer.ner.tagger import Entity, Tagger
    from trainer.ner.training.api import train_tagger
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
    "review_labels",
    "suggest_texts",
    "train_tagger",
]

__getattr__ = lazy_names(
    __name__,
    {
        "CRF": "trainer.ner.model.crf",
        "Entity": "trainer.ner.tagger",
        "MaskedPenalizedSparseCategoricalCrossentropy": "trainer.pretraining.objective",
        "PooledPerplexity": "trainer.pretraining.objective",
        "Tagger": "trainer.ner.tagger",
        "evaluate": "trainer.pretraining.api",
        "evaluate_tagger": "trainer.ner.evaluation.api",
        "export": "trainer.exporting.api",
        "load_dataset": "trainer.pretraining.shard_reader",
        "load_encoder": "trainer.pretraining.keras_models",
        "load_pretraining_model": "trainer.pretraining.keras_models",
        "masked_perplexity": "trainer.pretraining.objective",
        "pretrain": "trainer.pretraining.api",
        "review_labels": "trainer.ner.curation.review",
        "suggest_texts": "trainer.ner.curation.suggest",
        "train_tagger": "trainer.ner.training.api",
    },
)

register_with_keras()
