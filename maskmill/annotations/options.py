"""The settings for reading annotations."""

from dataclasses import dataclass

from maskmill.base.options import Options, option
from maskmill.corpus.decoding import check_encoding


@dataclass(frozen=True)
class AnnotationOptions(Options):
    encoding: str | None = option(None, "encoding of files with no byte-order mark (default: utf-8)")
    word_column: int | None = option(None, "column of the words, from 1 (default: found)", at_least=1)
    tag_column: int | None = option(None, "column of the tags, from 1 (default: found)", at_least=1)
    tag_names: str | None = option(None, "what numbered tags stand for, as in O,B-PER,I-PER")
    skip_unlabelled: bool = option(
        False, "leave out the documents with no spans, as nobody has labelled them"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
