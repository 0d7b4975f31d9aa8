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
    min_score: float = option(0.0, "leave out the entities that score less", at_least=0, at_most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
        if self.id_field and not self.text_field:
            raise InputError("--id-field is for JSON Lines. Name the text with --text-field too.")


@dataclass(frozen=True)
class NerOptions(Options):
    """The settings that a run records, so that it can't be resumed with others."""

    epochs: int | None = option(
        None, "passes over the training data (default: depends on the model)", at_least=1
    )
    weights: tuple[float, ...] = option(
        (), "each source's share of the examples (default: the square root of its size)", above=0
    )
    no_crf: bool = option(False, "train a plain token classifier, which transformers can run")
    nested: bool = option(False, "train a span head, which finds entities inside entities")
    no_shapes: bool = option(False, "don't tell the encoder each word's case, digits and length")
    fresh_head: bool = option(False, "if --model is a tagger, keep only its encoder")
    head_rate_factor: float = option(10.0, "how much faster the head and the features learn", above=0)
    max_length: int | None = option(None, "tokens that the encoder sees at once (default: 256)", at_least=8)
    context: int | None = option(
        None, "sentences on either side that a sentence sees (default: 0)", at_least=0
    )
    token_dropout: float | None = option(
        None, "share of the tokens to mask in training (default: depends on the model)", at_least=0, below=1
    )
    pooling: str | None = option(
        None,
        "the tokens that give a word its scores (default: depends on the model)",
        choices=("first", "mean"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nested and self.no_crf:
            raise InputError("--nested and --no-crf ask for two different heads. Leave one out.")


@dataclass(frozen=True)
class ExtraInputs(Options):
    partial: tuple[str, ...] = option(
        (), "annotations in which only the marked spans are known", metavar="FILE"
    )
    terms: tuple[str, ...] = option((), "term lists, whose matches the tagger sees", metavar="FILE")
