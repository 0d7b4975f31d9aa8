"""Common Crawl's WET files: WARC records that each hold the text of a page."""

import http.client
from io import BufferedIOBase

from maskmill.corpus.decoding import MARK_ERRORS, bad_bytes
from maskmill.corpus.document import Document
from maskmill.corpus.fields import named_field
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, oversized
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows

_DAMAGED = "a WARC record is cut short, or doesn't match its Content-Length. Fetch the file again"


def _read_record(stream: BufferedIOBase, version: bytes, line: int) -> tuple[http.client.HTTPMessage, bytes]:
    """Return the headers and the content of the record whose first line, `version`, has just been read."""
    try:
        headers = http.client.parse_headers(stream)
    except http.client.HTTPException:
        raise BadRow(line, _DAMAGED) from None
    length = headers.get("Content-Length", "").strip()
    if not version.startswith(b"WARC/") or not length.isdecimal():
        raise BadRow(line, _DAMAGED)
    if int(length) > LONGEST_ROW:
        raise oversized(line, "")
    content = stream.read(int(length))
    if len(content) < int(length):
        raise BadRow(line, _DAMAGED)
    if headers["WARC-Type"] == "response":
        raise BadRow(line, "this WARC holds pages as they were crawled. Use the crawl's WET files")
    return headers, content


class WetReader(Reader):
    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return file.head.startswith((b"WARC/1.0\r\n", b"WARC/1.1\r\n", b"WARC/1.0\n", b"WARC/1.1\n"))

    def read(self, file: InputFile) -> Rows:
        stream = file.binary()
        line = 1
        page_count = 0
        try:
            while version := stream.readline(100):
                if version.isspace():
                    line += 1
                    continue
                headers, content = _read_record(stream, version, line)
                line += len(headers) + 2
                if headers["WARC-Type"] == "conversion":
                    page_count += 1
                    id = f"{file.path}#{page_count}"
                    if self.options.id_field:
                        id = headers[named_field(file.path, headers, self.options.id_field, "--id-field")]
                    text = content.decode(file.encoding, MARK_ERRORS)
                    yield bad_bytes(line, text) or Document(id, text, file.path)
                line += content.count(b"\n")
        except BadRow as bad:  # A damaged archive doesn't know its line.
            raise BadRow(line, bad.reason) from None
