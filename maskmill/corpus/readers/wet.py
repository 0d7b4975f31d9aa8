"""Common Crawl's WET files: WARC records that hold the text of a page each."""

import http.client
from itertools import count

from maskmill.corpus.decoding import MARK_ERRORS, bad_bytes
from maskmill.corpus.document import Document
from maskmill.corpus.fields import named_field
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, oversized
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows

_DAMAGED = "a WARC record is cut short, or not of its Content-Length. Fetch the file again"


class WetReader(Reader):
    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return file.head.startswith((b"WARC/1.0\r\n", b"WARC/1.1\r\n", b"WARC/1.0\n", b"WARC/1.1\n"))

    def read(self, file: InputFile) -> Rows:
        stream, line, numbers = file.binary(), 1, count(1)
        try:
            while version := stream.readline(100):
                if version.isspace():
                    line += 1
                    continue
                headers = http.client.parse_headers(stream)
                length = headers.get("Content-Length", "").strip()
                size = int(length) if length.isdecimal() else -1
                if size > LONGEST_ROW:
                    raise oversized(line, "")
                if not version.startswith(b"WARC/") or size < 0 or len(content := stream.read(size)) < size:
                    raise BadRow(line, _DAMAGED)
                if headers["WARC-Type"] == "response":
                    raise BadRow(
                        line, "this WARC holds pages as they were crawled. Use the crawl's WET files"
                    )
                line += len(headers) + 2
                if headers["WARC-Type"] == "conversion":
                    id, text = f"{file.path}#{next(numbers)}", content.decode(file.encoding, MARK_ERRORS)
                    if self.options.id_field:
                        id = headers[named_field(file.path, headers, self.options.id_field, "--id-field")]
                    yield bad_bytes(line, text) or Document(id, text, file.path)
                line += content.count(b"\n")
        except BadRow as bad:
            raise BadRow(line, bad.reason) from None
        except http.client.HTTPException:
            raise BadRow(line, _DAMAGED) from None
