"""The settings that decide a dataset's bytes."""

from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option


@dataclass(frozen=True)
class Settings(Options):
    sequence_length: int = option(128, "tokens in a row, with [CLS] and [SEP]", at_least=5, at_most=32768)
    seed: int = option(0, "seed of the shuffle, the pairs and the masks", at_least=0, below=2**63)
    passes: int = option(1, "copies of the training text, each paired and masked afresh", at_least=1)
    shards: int | None = option(None, "training files (default: from the input size)", at_least=1)
    validation_fraction: float = option(0.01, "share of the documents to hold out", at_least=0, below=1)
    min_span: float = option(0.25, "least share of a full row for each of A and B", above=0, at_most=0.5)
    mask_rate: float = option(0.15, "probability that a token is selected", above=0, at_most=1)
    masking: str = option("token", "select single tokens or whole words", choices=("token", "word"))
    pack: bool = option(False, "join short documents and tails, so that rows are full")
    no_next_sentence: bool = option(False, "write [CLS] text [SEP], with no pairs")
    isolate: bool = option(
        False, "give each packed document its own [CLS] and [SEP], to be attended to alone"
    )
    compression: str = option("none", "compression of the shards", choices=("none", "gzip"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.isolate and not (self.pack and self.no_next_sentence):
            raise InputError("--isolate is for packed rows with no pairs. Add --pack and --no-next-sentence.")

    @property
    def chunk_length(self) -> int:
        """Tokens of text in a full row."""
        return self.sequence_length - (2 if self.no_next_sentence else 3)

    @property
    def shortest_chunk(self) -> int:
        return 1 if self.no_next_sentence else 2
