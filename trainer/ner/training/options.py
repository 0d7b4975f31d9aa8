"""The settings of `ner-train`."""

from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option
from maskmill.terms.options import TermOptions


@dataclass(frozen=True)
class NerOptions(Options):
    """The settings that a run records, so that it can't be resumed with others."""

    epochs: int | None = option(
        None, "passes over the training data (default: depends on the model)", at_least=1
    )
    weights: tuple[float, ...] = option(
        (), "each source's share of the examples (default: the square root of its size)", above=0
    )
    architecture: str | None = option(None, "the encoder: transformer (default), or cnn, which tags faster")
    head: str | None = option(None, "how words' scores become entities: crf (default), softmax or span")
    no_crf: bool = option(False, "train a softmax head: a plain token classifier, which transformers can run")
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
        if self.nested + self.no_crf + bool(self.head) > 1:
            raise InputError("--head, --nested and --no-crf each choose the head. Give only one.")

    @property
    def asked_head(self) -> str | None:
        return "span" if self.nested else "softmax" if self.no_crf else self.head


@dataclass(frozen=True)
class ExtraInputs(TermOptions):
    partial: tuple[str, ...] = option(
        (), "annotations in which only the marked spans are known", metavar="FILE"
    )
    noisy: tuple[str, ...] = option(
        (), "annotations that may be wrong, such as an LLM's, for --train to correct", metavar="SOURCE"
    )
    decontaminate: tuple[str, ...] = option(
        (), "test annotations, whose sentences are kept out of training", metavar="FILE"
    )
    covers: tuple[str, ...] = option(
        (),
        "the types that a file labels completely (default: those that occur in it)",
        metavar="FILE=TYPE,TYPE|all",
    )
    terms: tuple[str, ...] = option((), "term lists, whose matches the tagger sees", metavar="LIST")
