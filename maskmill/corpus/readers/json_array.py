"""JSON arrays too large to load at once, and values that follow each other over any number of lines."""

import re

from maskmill.corpus.decoding import bad_bytes
from maskmill.corpus.input_file import LONGEST_ROW, InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.json_lines import DECODER, PREAMBLE, JsonLinesReader, JsonRows, invalid

_BETWEEN_ROWS = re.compile(r"[\s,\ufeff]*")


def json_array(file: InputFile) -> JsonRows:
    stream, text, at, line, count, in_array = file.text(), "", 0, 1, 0, False

    def read_more() -> bool:
        nonlocal text, at
        try:
            more = stream.read(max(1 << 16, len(text) - at))
        except BadRow as bad:
            raise BadRow(line, bad.reason) from None
        text, at = text[at:] + more, 0
        return bool(more)

    while at < len(text) or read_more():
        end = _BETWEEN_ROWS.match(text, at).end()  # type: ignore[union-attr]
        if end == at and text[at] == ("]" if in_array else "["):
            in_array, end = not in_array, at + 1
        elif end == at:
            try:
                value, end = DECODER.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                where = line + text.count("\n", at, getattr(error, "pos", at))
                if len(text) - at <= LONGEST_ROW and read_more():
                    continue
                reason = f"{invalid(error)}, or a row over {LONGEST_ROW:,} characters. Mend the file"
                raise BadRow(where, reason, text[at:]) from None
            count += 1
            yield bad_bytes(line, text[at:end]) or (line, f"#{count}", value)
        line, at = line + text.count("\n", at, end), end
    if in_array:
        raise BadRow(line, "the JSON array is never closed, so the file was cut short. Fetch it again")


class JsonArrayReader(JsonLinesReader):
    opening = PREAMBLE + (
        r'(\[\s*(\[\s*(\d+\s*,\s*)*"|\{\s*["}]|\]\s*$|"(?:[^"\\]|\\.)*+(?:"\s*[,\]]|\\?$))|\{\s*\n\s*")'
    )
    boundary = None
    rows = staticmethod(json_array)

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return bool(re.match(cls.opening, file.head_text))
