"""The settings of a new vocabulary."""

from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option

_NEW_SIZE = 30000
_ADDED_SIZE = 2000
_SMALLEST = 10


@dataclass(frozen=True)
class VocabOptions(Options):
    size: int | None = option(
        None,
        f"pieces in the vocabulary, special tokens included (default: {_NEW_SIZE}); with --extend, pieces to "
        f"add (default: {_ADDED_SIZE})",
        at_least=1,
    )
    cased: bool = option(False, "keep capitals")
    min_documents: int = option(
        5, "documents that must have a word for it to become a piece, which keeps names out", at_least=1
    )
    extend: str | None = option(None, "add to this WordPiece tokenizer, keeping its ids", metavar="TOKENIZER")
    decontaminate: tuple[str, ...] = option(
        (), "don't count the sentences that share text with these test files", metavar="PATH"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.extend and self.wanted < _SMALLEST:
            raise InputError(f"--size must be at least {_SMALLEST}, but is {self.size}.")

    @property
    def wanted(self) -> int:
        return self.size or (_ADDED_SIZE if self.extend else _NEW_SIZE)
