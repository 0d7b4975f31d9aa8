"""The settings of `ner-train` and `ner-tag`."""

from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option
from maskmill.corpus.decoding import check_encoding


@dataclass(frozen=True)
class LineOptions(Options):
    encoding: str | None = option(None, "encoding of input with no byte-order mark (default: utf-8)")
    text_field: str | None = option(None, "read JSON Lines, and tag this field of each row")
    id_field: str | None = option(None, "a field to pass on as each answer's id")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
        if self.id_field and not self.text_field:
            raise InputError("--id-field is for JSON Lines. Name the text with --text-field too.")


@dataclass(frozen=True)
class NerOptions(Options):
    epochs: int | None = option(None, "passes over the training file (default: by the model)", at_least=1)
    no_crf: bool = option(False, "train a plain softmax head")
    head_rate_factor: float = option(10.0, "how much faster the head and the CRF learn", above=0)
    max_length: int = option(256, "tokens that the encoder sees at once", at_least=8)
    context: int | None = option(
        None, "sentences on either side that a sentence sees (default: 0)", at_least=0
    )
    token_dropout: float | None = option(
        None, "share of the tokens that are masked in training (default: by the model)", at_least=0, below=1
    )
    pooling: str | None = option(
        None, "which of a word's tokens give its scores (default: by the model)", choices=("first", "mean")
    )
