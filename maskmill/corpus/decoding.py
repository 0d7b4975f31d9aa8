"""Choosing a file's encoding, and reporting bytes that are not text."""

import codecs
import io
import json

from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

# Each byte that can't be decoded becomes a lone surrogate, which no decoded text holds, so that a reader
# can name its line and carry on.
UNDECODABLE = "\udcff"
MARK_ERRORS = "maskmill-mark"
codecs.register_error(MARK_ERRORS, lambda e: (UNDECODABLE * (e.end - e.start), e.end))


def check_encoding(name: str | None) -> None:
    """Refuse an --encoding that Python doesn't know."""
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {name} is unknown. Try utf-8, utf-16, latin-1 or cp1252.") from None


def find_encoding(head: bytes, given: str | None) -> str:
    """Return a file's encoding: by its byte-order mark, else `given`, else UTF-8, -16 or -32 by its bytes."""
    detected = json.detect_encoding(head)
    if detected in ("utf-8-sig", "utf-16", "utf-32"):  # It has a byte-order mark.
        return detected
    requested = codecs.lookup(given or "utf-8").name
    if not given or detected.startswith(requested):
        # Detection needs an ASCII character, and UTF-16 text may open with a curly quote.
        return json.detect_encoding(head[4:]) if detected == "utf-8" else detected
    return f"{requested}-le" if requested in ("utf-16", "utf-32") else requested


def incremental_decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    """Return a decoder to text with LF line ends, for a caller that reads bytes as they arrive."""
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(MARK_ERRORS), translate=True)


def bad_bytes(number: int, text: str) -> BadRow | None:
    """Return the error for line `number` if its text has undecodable bytes or a NUL."""
    if UNDECODABLE in text:
        near = text[max(0, text.index(UNDECODABLE) - 40) :]
        reason = "bytes that are not valid in this encoding. Name the right one, as in --encoding cp1252"
        return BadRow(number, reason, near)
    if "\0" in text:
        return BadRow(number, "a NUL byte, which text doesn't hold. Remove it, or name the --encoding", text)
    return None
