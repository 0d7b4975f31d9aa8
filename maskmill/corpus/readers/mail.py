"""E-mail, as mbox files and as single messages. A document is a message's subject and its decoded text."""

import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from functools import partial
from itertools import chain
from typing import Any

from maskmill.corpus.decoding import MARK_ERRORS, bad_bytes
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows, is_named_as_text
from maskmill.corpus.readers.html import visible_text

LARGEST_MESSAGE = 128_000_000  # Bytes, with the attachments.
_UTF8_MARK = b"\xef\xbb\xbf"
# The line before each message. Not every program escapes a "From " in a body, so this asks for the date too.
_SEPARATOR = r"From (?:[^\n]{0,150}(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\n]{4,16} \d\d?:\d\d[^\n]{0,30})?\r?\n"
_IS_SEPARATOR = re.compile(_SEPARATOR.encode()).match
_HEADERS = re.compile(r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_FROM_A_MAILER = re.compile(r"(?im)^(message-id|mime-version|received|content-transfer-encoding):")


def _decoded(part: Any, encoding: str) -> str:
    """Return a part's text. `encoding` is for one that declares no charset, or a wrong one."""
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

    def _document(self, file: InputFile, line: int, offset: int, content: bytes) -> Document | BadRow:
        if len(content) > LARGEST_MESSAGE:
            return BadRow(line, f"the message is over the limit of {LARGEST_MESSAGE:,} bytes. Remove it")
        id_header = self.options.id_field
        try:
            message = email.message_from_bytes(content, policy=email.policy.default)
            text = _message_text(message, file.encoding)
            id = str(message.get(id_header, "")).strip() if id_header else f"{file.path}@{offset}"
        except Exception as error:  # The parser is lenient, but some malformed headers make it fail.
            return BadRow(line, f"the message is malformed ({type(error).__name__}). Fix or remove it")
        if not id:
            return BadRow(line, f"the message has no {id_header!r}. Fix it, or name another --id-field")
        return bad_bytes(line, text) or Document(id, text, file.path)

    def read(self, file: InputFile) -> Rows:
        yield self._document(file, 1, 0, file.binary().read(LARGEST_MESSAGE + 1).removeprefix(_UTF8_MARK))


def _messages(file: InputFile) -> Iterator[tuple[int, int, bytes]]:
    """Yield the line number, the offset and the bytes of each message. One that is too large is cut short."""
    lines = iter(partial(file.binary().readline, LARGEST_MESSAGE), b"")
    content = bytearray()
    start = 1, file.start
    offset = file.start
    for number, line in enumerate(chain(lines, [b"From \n"]), 1):  # The last separator ends the last message.
        if _IS_SEPARATOR(line.removeprefix(_UTF8_MARK)):
            if content.strip():
                yield *start, bytes(content)
            content.clear()
            start = number, offset
        elif len(content) <= LARGEST_MESSAGE:
            is_escaped = line.startswith(b">") and line.lstrip(b">").startswith(b"From ")
            content += line[1:] if is_escaped else line
        offset += len(line)


class MboxReader(EmlReader):
    boundary = rb"\n(?=%b)" % _SEPARATOR.encode()

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        opening = re.match(rf"\s*{_SEPARATOR}[!-9;-~]+:", file.head_text)
        return bool(opening) and file.is_ascii_compatible

    def read(self, file: InputFile) -> Rows:
        return (self._document(file, *message) for message in _messages(file))
