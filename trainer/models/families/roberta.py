"""RoBERTa, XLM-R and CamemBERT: BERT's block, with positions that start above the pad id."""

from typing import Annotated, ClassVar

import msgspec
from keras import ops

from trainer.models.attention import Layout
from trainer.models.families.bert import BertConfig, encoder_names
from trainer.models.layers import Transform
from trainer.types import Tensor


class RobertaConfig(BertConfig, frozen=True, kw_only=True):
    pad_token_id: Annotated[int, msgspec.Meta(ge=0)] = 1

    model_type = "roberta"
    class_prefix = "Roberta"
    prefix = "roberta"
    names = encoder_names("roberta") | {
        "transform.dense": "lm_head.dense",
        "transform.norm": "lm_head.layer_norm",
        "output": "lm_head",
    }
    tied_weights: ClassVar[dict[str, str]] = {
        "roberta.embeddings.word_embeddings.weight": "lm_head.decoder.weight",
        "lm_head.bias": "lm_head.decoder.bias",
    }
    predicts_next_sentence = False

    @property
    def max_length(self) -> int:
        return self.max_position_embeddings - self.pad_token_id - 1

    def position_ids(self, layout: Layout) -> Tensor:
        is_token = ops.cast(layout.sequence_ids > 0, "int32")
        counts = layout.positions + 1 if layout.is_packed else ops.cumsum(is_token, 1)
        return self.pad_token_id + counts * is_token

    def transform(self) -> Transform:
        transform = super().transform()
        transform.activation = "gelu"  # Whatever the blocks use.
        return transform


class XlmRobertaConfig(RobertaConfig, frozen=True, kw_only=True):
    model_type = "xlm-roberta"
    class_prefix = "XLMRoberta"


class CamembertConfig(RobertaConfig, frozen=True, kw_only=True):
    model_type = "camembert"
    class_prefix = "Camembert"
