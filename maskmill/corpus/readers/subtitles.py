"""Subtitles in SRT or WebVTT. A file is one document, of what is spoken."""

import re

from maskmill.corpus.decoding import bad_bytes
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.readers.base import Reader, Rows

_TIMES = r"[\d:]+[.,]\d+ *--> *[\d:]+[.,]\d+"
_NOT_SPOKEN = re.compile(
    rf"""
      ^ (?: [^\r\n]+ \r?\n )? (?-x:{_TIMES}) [^\r\n]*   # A cue's times, and its number above them.
    | ^ (?: WEBVTT | NOTE | STYLE ) \b [^\r\n]* (?: \r?\n [^\r\n]+ )*
    | </? [a-z] [^<>\n]* >
    """,
    re.MULTILINE | re.VERBOSE,
)


class SubtitleReader(Reader):
    opening = rf"\s*(WEBVTT\b|\d+\s*\n{_TIMES})"
    has_fields = False

    def read(self, file: InputFile) -> Rows:
        text = file.text(newline="").read().removeprefix("\ufeff")
        if bad := bad_bytes(1, text):
            yield bad
        elif file.is_verbatim:  # Spaces keep the offsets of the speech.
            yield Document(file.path, _NOT_SPOKEN.sub(lambda match: " " * len(match[0]), text), file.path)
        else:
            lines = map(str.strip, _NOT_SPOKEN.sub("", text).splitlines())
            yield Document(file.path, "\n".join(filter(None, lines)), file.path)
