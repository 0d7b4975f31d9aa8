"""What the rest of the trainer knows of an encoder's family: its config.json, its parts and its names."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import msgspec

from trainer.types import Tensor

if TYPE_CHECKING:
    from trainer.models.attention import Layout
    from trainer.models.layers import Norm, Transform
    from trainer.models.operations import Block

Count = Annotated[int, msgspec.Meta(ge=1)]
Rate = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Activation = Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu"]


class EncoderConfig(msgspec.Struct, frozen=True, kw_only=True):
    """The schema of config.json, under BERT's keys. A family renames those that it spells otherwise."""

    vocab_size: Count = 30522
    hidden_size: Count = 768
    num_hidden_layers: Count = 12
    num_attention_heads: Count = 12
    intermediate_size: Count = 3072
    max_position_embeddings: Count = 512
    hidden_act: Activation = "gelu"
    hidden_dropout_prob: Rate = 0.1
    attention_probs_dropout_prob: Rate = 0.1
    initializer_range: Annotated[float, msgspec.Meta(ge=0)] = 0.02

    model_type: ClassVar[str]
    class_prefix: ClassVar[str]  # Of its classes in transformers.
    prefix: ClassVar[str]  # Of the encoder's weights in a checkpoint.
    names: ClassVar[dict[str, str]]  # From each of our layers to the checkpoint's. {} is a block's number.
    tied_weights: ClassVar[dict[str, str]] = {}  # Tied weights, which a file may hold under either name.
    # Options that change the arithmetic, each with the only value that is implemented.
    fixed: ClassVar[dict[str, Any]] = {"tie_word_embeddings": True}
    unused_weights: ClassVar[tuple[str, ...]] = ()  # How the names begin of those that may be left over.
    fuses_attention: ClassVar[bool] = True  # Whether a fused kernel can compute its attention.
    predicts_next_sentence: ClassVar[bool] = False
    tags_through_transform: ClassVar[bool] = False  # Whether a tagger keeps the token head's first layers.

    def __post_init__(self) -> None:
        if self.hidden_size % self.num_attention_heads:
            key = self.key_of("num_attention_heads")
            raise ValueError(f"{key} is {self.num_attention_heads}, which doesn't divide {self.hidden_size}")

    @classmethod
    def key_of(cls, name: str) -> str:
        return next(field.encode_name for field in msgspec.structs.fields(cls) if field.name == name)

    @property
    def max_length(self) -> int:
        return self.max_position_embeddings

    @property
    def embedding_width(self) -> int:
        """The width of the embedding tables."""
        return self.hidden_size

    @property
    def position_rows(self) -> int:
        """The size of the table of learned positions, or 0 if there is none."""
        return self.max_position_embeddings

    @property
    def segment_rows(self) -> int:
        return 0

    def position_ids(self, layout: "Layout") -> Tensor:
        return layout.positions

    def radius(self, number: int) -> int | None:
        """How far a block sees each way, or None for no limit."""
        return None

    def block(self, number: int) -> "Block":
        raise NotImplementedError

    def blocks(self) -> list["Block"]:
        return [self.block(number) for number in range(self.num_hidden_layers)]

    def embedding_norm(self) -> "Norm":
        return self.norm()

    def norm(self) -> "Norm":
        raise NotImplementedError

    def final_norm(self) -> "Norm | None":
        return None

    def transform(self) -> "Transform":
        """The layers between the encoder and the scores of the vocabulary."""
        raise NotImplementedError

    def with_dropout(self, rate: float | None) -> Self:
        names = [name for name in self.__struct_fields__ if "dropout" in name]
        return self if rate is None else msgspec.structs.replace(self, **dict.fromkeys(names, rate))

    def as_json(self) -> dict[str, Any]:
        return {"model_type": self.model_type, **msgspec.to_builtins(self)}
