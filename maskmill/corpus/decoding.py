"""Encodings, and bytes that are not text."""

import codecs
import io
import json

from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

# Each byte that can't be decoded becomes a lone surrogate, which no decoded text holds, so that a reader
# can name its line and carry on.
UNDECODABLE = "\udcff"
MARK_ERRORS = "maskmill.mark"
codecs.register_error(MARK_ERRORS, lambda e: (UNDECODABLE * (e.end - e.start), e.end))


def check_encoding(name: str | None) -> None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {name} is unknown. Try utf-8, utf-16, latin-1 or cp1252.") from None


def find_encoding(head: bytes, given: str | None) -> str:
    """A byte-order mark decides, then --encoding; else it is UTF-8, or plainly UTF-16 or UTF-32."""
    found, name = json.detect_encoding(head), codecs.lookup(given or "utf-8").name
    if found in ("utf-8-sig", "utf-16", "utf-32"):
        return found
    if not given or found.startswith(name):
        return json.detect_encoding(head[4:]) if found == "utf-8" else found  # It may open with a “.
    return f"{name}-le" if name in ("utf-16", "utf-32") else name


def incremental_decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    """Bytes to text with LF line ends, for a caller that must not wait for more input than there is."""
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(MARK_ERRORS), translate=True)


def bad_bytes(number: int, text: str) -> BadRow | None:
    if UNDECODABLE in text:
        near = text[max(0, text.index(UNDECODABLE) - 40) :]
        reason = "bytes that are not valid in this encoding. Name the right one, as in --encoding cp1252"
        return BadRow(number, reason, near)
    if "\0" in text:
        return BadRow(number, "a NUL byte, which text doesn't hold. Remove it, or name the --encoding", text)
    return None
