"""Loading an export, listening, and stopping without losing a request."""

import socket
from dataclasses import replace

import uvicorn

from maskmill.assembly import assemble_export
from maskmill.base.cores import usable_cores
from maskmill.base.errors import InputError
from maskmill.base.terminal import capture_signals, log
from maskmill.outputs.origin import key_of
from maskmill.redaction.options import RedactOptions
from maskmill.redaction.redactor import TextRedactor
from maskmill.serving.app import Service, create_app
from maskmill.serving.guard import Guard
from maskmill.serving.options import ServeOptions
from maskmill.tagging.export import Export

_BACKLOG = 2048
# Longer than proxies keep an idle connection, so that none sends a request into one that is closing.
_KEEP_ALIVE_SECONDS = 75


def load_service(model: str, min_score: float, redaction: RedactOptions) -> Service:
    export = Export.load(model, usable_cores())
    recognizer = assemble_export(export)
    redactor = TextRedactor(recognizer, redaction)
    recognizer = replace(recognizer, min_score=min_score, renaming=redaction.renaming)
    version = f"maskmill-{key_of(export.index.checksum, min_score, redaction.rename)[:8]}"
    return Service(recognizer.annotate, redactor.redact_all, recognizer.types, version)


def listen(options: ServeOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(
            f"Can't listen on {options.host}, port {options.port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or each answer would wait 40 ms.
    return listener


class Server(uvicorn.Server):
    """Prints its address once it takes requests. On SIGTERM or Ctrl-C, it finishes those that it has."""

    def __init__(self, service: Service, options: ServeOptions) -> None:
        config = uvicorn.Config(
            Guard(create_app(service), options),
            access_log=False,  # A query could hold text.
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            host, port, *_ = listener.getsockname()
            print(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)


def serve(model: str, options: ServeOptions, redaction: RedactOptions) -> None:
    """Serve an export until a signal comes."""
    service = load_service(model, options.min_score, redaction)
    with listen(options) as listener:
        if not listener.getsockname()[0].startswith(("127.", "::1")):
            log.warning(
                "Whoever can reach this address can use the server, which has no accounts and no TLS. Put it "
                "behind a proxy that has them."
            )
        with capture_signals(at_once=False):  # uvicorn raises the signal again once it has finished.
            Server(service, options).run([listener])
