"""What stands before every route: who may ask, how much, and how many at once. No error shows any text."""

import asyncio
import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maskmill.base.terminal import json_line, log
from maskmill.serving.options import ServeOptions, host_name

MOST_REQUESTS = 256  # That are arriving, waiting or running.
_QUEUE_IN_LARGEST_REQUESTS = 8
_SECONDS_TO_ARRIVE = 30
_SECONDS_TO_DISCARD = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def json_response(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_line(content), status, headers, media_type="application/json")


def error_response(error: HTTPException) -> Response:
    return json_response({"error": error.detail}, error.status_code, error.headers)


def _busy() -> HTTPException:
    return HTTPException(503, "The queue is full. Try again in a moment.", {"Retry-After": "1"})


async def _refuse(error: HTTPException, receive: Receive, send: Send, has_unread_body: bool) -> None:
    """Answers at once, and then discards what the client still sends, or a reset could hide the answer."""
    response = error_response(error)
    await send({"type": "http.response.start", "status": error.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_DISCARD):
            while has_unread_body:
                has_unread_body = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})


class _Upload:
    """A request's body as it arrives."""

    def __init__(self) -> None:
        self.content = bytearray()
        self.is_whole = False

    async def replay(self) -> Message:
        return {"type": "http.request", "body": bytes(self.content)}


class Guard:
    """ASGI middleware. With no accounts, only the host and origin keep a web page from using the server."""

    def __init__(self, app: ASGIApp, options: ServeOptions) -> None:
        self._app = app
        self._allowed = set(map(host_name, options.allow_host))
        self._own = {*_LOOPBACK, host_name(options.host)}
        self._largest = int(options.max_request_mb * 1e6)
        self._uploads: set[_Upload] = set()

    def _check_caller(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        address, port = scope["server"]
        own = {*self._own, address}
        host = headers.get("host", address)
        if host_name(host) not in own | self._allowed:
            raise HTTPException(403, f"To answer as {host:.100}, the server needs that name in --allow-host.")
        if (origin := headers.get("origin")) is None or host_name(origin) in self._allowed:
            return
        is_own_page = origin.partition("://")[2] == host or (
            host_name(origin) in own and origin.endswith(f":{port}")
        )
        if not is_own_page:
            raise HTTPException(403, f"To answer {origin:.100}, the server needs it in --allow-host.")

    def _check_size(self, size: int) -> None:
        if size > self._largest:
            raise HTTPException(
                413,
                f"A request can have {self._largest:,} bytes. Send less, or raise --max-request-mb.",
            )

    async def _read(self, scope: Scope, receive: Receive, upload: _Upload) -> None:
        """Takes a place in the queue, and reads the body into `upload`."""
        self._check_size(int(Headers(scope=scope).get("content-length", 0)))
        if len(self._uploads) >= MOST_REQUESTS:
            raise _busy()
        self._uploads.add(upload)
        try:
            async with asyncio.timeout(_SECONDS_TO_ARRIVE):
                while not upload.is_whole:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise HTTPException(400, "The request is incomplete.")
                    upload.content += message.get("body", b"")
                    upload.is_whole = not message.get("more_body")
                    self._check_size(len(upload.content))
                    if (
                        sum(len(each.content) for each in self._uploads)
                        > _QUEUE_IN_LARGEST_REQUESTS * self._largest
                    ):
                        raise _busy()
        except TimeoutError:
            raise HTTPException(408, f"The request took over {_SECONDS_TO_ARRIVE} s to arrive.") from None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = _Upload()
        try:
            self._check_caller(scope)
            if scope["method"] == "POST":
                await self._read(scope, receive, upload)
                MutableHeaders(scope=scope)["content-type"] = "application/json"  # Whatever `curl -d` says.
            await self._app(scope, upload.replay, send)
        except HTTPException as error:
            self._uploads.discard(upload)
            upload.content.clear()
            await _refuse(error, receive, send, has_unread_body=not upload.is_whole)
        except Exception as error:
            # An error's message may quote the text, so only its kind and place are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error(f"A request failed with {type(error).__name__}:\n{frames}")
        finally:
            self._uploads.discard(upload)
