"""The settings for reading annotations."""

from dataclasses import dataclass

from maskmill.annotations.renaming import RenameOptions
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.options import option
from maskmill.corpus.decoding import check_encoding


@dataclass(frozen=True)
class AnnotationOptions(RenameOptions):
    encoding: str | None = option(None, "encoding of files with no byte-order mark (default: utf-8)")
    word_column: int | None = option(None, "column of the words, from 1 (default: found)", at_least=1)
    tag_column: int | None = option(None, "column of the tags, from 1 (default: found)", at_least=1)
    tag_names: str | None = option(None, "what numbered tags stand for, as in O,B-PER,I-PER")
    skip_unlabelled: bool = option(
        False, "leave out the documents with no spans, as nobody has labelled them"
    )
    text_field: str | None = option(None, "field or column that holds the spans' text (default: found)")
    spans_field: str | None = option(None, "field of a JSON row that lists its spans (default: found)")
    reviewed: tuple[str, ...] = option(
        (), "model-labelled files in which a person has checked every row", metavar="FILE"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
        for path in self.reviewed:
            if not (storage.exists(path) or storage.names_in(path)):
                raise InputError(f"--reviewed {path} is not a file that can be read. Check the path.")

    def is_reviewed(self, path: str) -> bool:
        """Returns whether --reviewed names this file, however either path is spelt."""
        return storage.real_path(path) in map(storage.real_path, self.reviewed)
