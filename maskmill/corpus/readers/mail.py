"""E-mail, as mbox files and as single messages. A document is a message's subject and its decoded text."""

import email.policy
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from functools import partial
from itertools import chain
from typing import Any, TextIO

from maskmill.corpus.decoding import MARK_ERRORS, bad_bytes
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows, is_named_as_text
from maskmill.corpus.readers.html import visible_text

LARGEST_MESSAGE = 128_000_000  # Bytes, with the attachments.
_UTF8_MARK = "\xef\xbb\xbf"
# The line before each message. Not every program escapes a "From " in a body, so this asks for the date too.
_DATE = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\r\n]{4,16} \d\d?:\d\d[^\r\n]{0,30}"
_SEPARATOR = re.compile(rf"From (?:[^\r\n]{{0,150}}{_DATE})?[\r\n]")
_PADDED_SOFT_BREAK = re.compile(r"(?m)=[ \t]+$")
_HEADERS = re.compile(r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_FROM_A_MAILER = re.compile(r"(?im)^(message-id|mime-version|received|content-transfer-encoding):")


def _decoded(part: Any, encoding: str) -> str:
    """Return a part's text. `encoding` is for one that declares no charset, or a wrong one."""
    # The standard allows spaces after the encoding's name and after a soft break, but Python doesn't.
    if transfer_encoding := part.get("Content-Transfer-Encoding"):
        part.replace_header("Content-Transfer-Encoding", transfer_encoding.cte)
        if transfer_encoding.cte == "quoted-printable" and part.get_payload().isascii():
            part.set_payload(_PADDED_SOFT_BREAK.sub("=", part.get_payload()))
    content = part.get_payload(decode=True) or b""
    with suppress(LookupError, ValueError):
        return content.decode(part.get_content_charset() or encoding)
    return content.decode(encoding, MARK_ERRORS)


def _plain_text(part: Any, encoding: str) -> str:
    """Return the text of a text/plain part, with the soft line breaks of format=flowed joined."""
    text = _decoded(part, encoding).replace("\r\n", "\n")
    parameters = {name.lower(): str(value).lower() for name, value in part.get_params([])}
    if parameters.get("format") != "flowed":
        return text
    return re.sub(r"(?m)(?<!^--) \n(?![>\n])", "" if parameters.get("delsp") == "yes" else " ", text)


def _body(part: Any, encoding: str) -> str:
    """Return what a reader sees of a part: one of its alternatives, and forwarded messages, but no files."""
    kind = part.get_content_type()
    if part.is_multipart():
        parts = part.get_payload()
        if kind == "message/rfc822":
            return _message_text(parts[0], encoding)
        if kind == "multipart/alternative":
            plain_first = sorted(parts, key=lambda each: each.get_content_type() != "text/plain")
            return next(filter(None, (_body(each, encoding) for each in plain_first)), "")
        return "\n\n".join(filter(None, (_body(each, encoding) for each in parts)))
    if part.is_attachment():
        return ""
    if kind == "text/html":
        return visible_text(_decoded(part, encoding))
    # A multipart whose boundary is missing can't be divided, so all of it is read.
    return _plain_text(part, encoding).strip() if kind.startswith(("text/plain", "multipart/")) else ""


def _subject(message: EmailMessage, encoding: str) -> str:
    """Return the subject, whose raw bytes the parser would take for UTF-8."""
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    text = raw.encode("ascii", "surrogateescape").decode(encoding, MARK_ERRORS)
    return (
        text if bad_bytes(0, text) else str(email.policy.default.header_fetch_parse("Subject", text)).strip()
    )


def _message_text(message: EmailMessage, encoding: str) -> str:
    return "\n\n".join(filter(None, [_subject(message, encoding), _body(message, encoding)]))


def _stored_text(file: InputFile) -> TextIO:
    """Return a stream with a character for each byte. Each part of a message has its own charset."""
    return io.TextIOWrapper(file.binary(), "latin-1", newline="")


class EmlReader(Reader):
    """Reads a file that is one message. --id-field names a header."""

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        """Accept headers under the name .eml or, as in a Maildir, with one that only a mailer writes."""
        headers = _HEADERS.match(file.head_text)
        if not headers or not file.is_ascii_compatible or is_named_as_text(file.path):
            return False
        has_sender = re.search(r"(?im)^from:", headers[0])
        return bool(
            re.search(r"(?i)\.eml(\.\w+)?$", file.path) or (has_sender and _FROM_A_MAILER.search(headers[0]))
        )

    def _document(self, file: InputFile, line: int, offset: int, content: str) -> Document | BadRow:
        if len(content) > LARGEST_MESSAGE:
            return BadRow(line, f"the message is over the limit of {LARGEST_MESSAGE:,} bytes. Remove it")
        id_header = self.options.id_field
        try:
            stored = content.removeprefix(_UTF8_MARK).replace("\r\n", "\n").replace("\r", "\n")
            message = email.message_from_bytes(stored.encode("latin-1"), policy=email.policy.default)
            text = _message_text(message, file.encoding)
            id = str(message.get(id_header, "")).strip() if id_header else f"{file.path}@{offset}"
        except Exception as error:  # The parser is lenient, but some malformed headers make it fail.
            return BadRow(line, f"the message is malformed ({type(error).__name__}). Fix or remove it")
        if not id:
            return BadRow(line, f"the message has no {id_header!r}. Fix it, or name another --id-field")
        return bad_bytes(line, text) or Document(id, text, file.path)

    def read(self, file: InputFile) -> Rows:
        yield self._document(file, 1, 0, _stored_text(file).read(LARGEST_MESSAGE + 1))


def _messages(file: InputFile) -> Iterator[tuple[int, int, str]]:
    """Yield the line number, the offset and the content of each message, cut short if it is too large."""
    lines = iter(partial(_stored_text(file).readline, LARGEST_MESSAGE), "")
    content: list[str] = []
    first_line = 1
    start = offset = file.start
    for number, line in enumerate(chain(lines, ["From \n"]), 1):  # The last separator ends the last message.
        if _SEPARATOR.match(line.removeprefix(_UTF8_MARK)):
            if not all(map(str.isspace, content)):
                yield first_line, start, "".join(content)
            content = []
            first_line = number
            start = offset
        elif offset - start <= 2 * LARGEST_MESSAGE:
            is_escaped = line.startswith(">") and line.lstrip(">").startswith("From ")
            content.append(line[1:] if is_escaped else line)
        offset += len(line)


class MboxReader(EmlReader):
    boundary = rb"\n(?=%b)" % _SEPARATOR.pattern.encode()

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        opening = re.match(rf"\s*{_SEPARATOR.pattern}[!-9;-~]+:", file.head_text)
        return bool(opening) and file.is_ascii_compatible

    def read(self, file: InputFile) -> Rows:
        return (self._document(file, *message) for message in _messages(file))
