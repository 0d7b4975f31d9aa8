"""A real Label Studio on loopback, with its analytics, version check and error reports switched off."""

import json
import secrets
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from tests import emulators, toy

SILENCE = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
}


@contextmanager
def running(executable, folder):
    """Yields a function that calls the API: `api(path)` gets, and `api(path, body)` posts."""
    port = toy.free_port()
    token = secrets.token_hex(20)

    def api(path, body=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        request = Request(f"http://127.0.0.1:{port}/api/{path}", content, headers)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)

    server = "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", port, "--data-dir", folder
    user = "--username", "tester@example.test", "--password", token, "--user-token", token
    with emulators.serving(
        *server,
        *user,
        "--enable-legacy-api-token",
        port=port,
        python=executable,
        env=SILENCE | {"PYTHONPATH": ""},
    ):
        yield api
