"""The flags that say how a corpus is read."""

from dataclasses import dataclass

from maskmill.base.options import Options, option
from maskmill.corpus.decoding import check_encoding
from maskmill.corpus.readers import FORMATS


@dataclass(frozen=True)
class CorpusOptions(Options):
    format: str = option("auto", "file format; auto detects it from the content", choices=("auto", *FORMATS))
    documents: str = option(
        "auto",
        "what ends a document in plain text; auto is blank-line for a file that has any, else line",
        choices=("auto", "blank-line", "line", "file"),
    )
    text_field: str | None = option(None, "field or column with the text (default: the obvious one)")
    encoding: str | None = option(None, "encoding of files with no byte-order mark (default: utf-8)")
    on_error: str = option("fail", "stop at a bad row, or skip and count it", choices=("fail", "skip"))
    id_field: str | None = option(
        None, "field or column with a document's id (default: its file and position)"
    )
    exclude: tuple[str, ...] = option((), "files and folders to leave out, as in 'test-*'", metavar="GLOB")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
