"""Where requests go and with which key, and what an endpoint's errors mean."""

import ipaddress
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from maskmill.base.errors import InputError

KEY_VARIABLE = "OPENAI_API_KEY"
_SAMPLE = "as in http://127.0.0.1:8080/v1"

# Servers agree on few codes, so these go by the error's whole body.
TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|too many (input )?tokens", re.IGNORECASE
)
FILTERED = re.compile(r"content[ _](filter|policy)", re.IGNORECASE)
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance|billing_(hard_limit|not_active)", re.IGNORECASE)
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _]key|api[ _]key[ _](not valid|invalid)", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"(invalid|unknown|not a valid)[ _]model|model\b.{0,80}(not[ _]found|does not exist)|model_not_found",
    re.IGNORECASE,
)


def checked_endpoint(url: str) -> str:
    """Returns the URL under which `chat/completions` lies. Never repeats a bad one, which may hold a key."""
    try:
        parts = urlsplit(url.strip())
        is_web_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web_address = False
    if not is_web_address:
        raise InputError(f"--endpoint must be a URL that begins with http:// or https://, {_SAMPLE}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"--endpoint is stored with the job, so it can't have a password or a query. Put the key in "
            f"{KEY_VARIABLE}, and give the plain URL, {_SAMPLE}"
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def is_on_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"


def read_key() -> str:
    """Returns the key from this process's environment, or "" if there is none."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} has a line break or a letter that no key has. Set it again.")
    return key


def cure_for(status: int, body: str) -> str | None:
    """Returns what to do about an error that every request would meet, or None for any other error."""
    if status == 402 or _NO_QUOTA.search(body):
        return "The account has no quota left. Add some"
    if status in (401, 403) or _BAD_KEY.search(body):
        return f"Set {KEY_VARIABLE} to a key that may use this model"
    if status < 500 and _NO_MODEL.search(body):
        return "Give --llm a model that the server has"
    if status in (404, 405):
        return "Check --llm, and --endpoint, which mostly ends in /v1"
    if status < 400:
        return "Text goes only to --endpoint, so no redirect is followed. Give the final URL"
    return None


def requested_wait(headers: Mapping[str, str]) -> float:
    """Returns the seconds that a response asks the client to wait, or 0."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0
