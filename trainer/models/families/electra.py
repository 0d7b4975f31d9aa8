"""ELECTRA: BERT's block, on embeddings that may be narrower than it."""

from typing import ClassVar

from trainer.models.config import Count
from trainer.models.families.bert import BertConfig, encoder_names
from trainer.models.layers import Linear, Norm, Transform


class ElectraConfig(BertConfig, frozen=True, kw_only=True):
    embedding_size: Count = 128
    hidden_size: Count = 256
    num_attention_heads: Count = 4
    intermediate_size: Count = 1024

    model_type = "electra"
    class_prefix = "Electra"
    prefix = "electra"
    # A discriminator has no masked-LM head. Continued pre-training gives it a generator's.
    names = encoder_names("electra") | {
        "encoder.embedding_projection": "electra.embeddings_project",
        "transform.dense": "generator_predictions.dense",
        "transform.norm": "generator_predictions.LayerNorm",
        "output": "generator_lm_head",
    }
    tied_weights: ClassVar[dict[str, str]] = {
        "electra.embeddings.word_embeddings.weight": "generator_lm_head.weight"
    }
    predicts_next_sentence = False

    @property
    def embedding_width(self) -> int:
        return self.embedding_size

    def embedding_norm(self) -> Norm:
        return Norm(self.embedding_size, self.layer_norm_eps)

    def transform(self) -> Transform:
        dense = Linear(self.hidden_size, self.embedding_size, self.initializer_range)
        return Transform(dense, "gelu", self.embedding_norm())
