"""An OpenAI-compatible server on loopback that finds some names, or answers as a test tells it to."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

NAMES = {"Ada Lovelace": "PER", "Ada": "PER", "Babbage": "PER", "London": "LOC", "北京": "LOC", "李明": "PER"}
TYPES_FILE = 'guidelines = "Leave out titles."\n[types]\nPER = "A person"\nLOC = "A place"\n'


def quotes_in(text):
    return [(name, NAMES[name]) for name in re.findall("|".join(NAMES), text)]


def completion(content, finish_reason="stop", refusal=None):
    """Returns the status, body and headers of a chat completion."""
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}, {}


def answer(quotes):
    return completion(json.dumps({"entities": [{"text": text, "type": type} for text, type in quotes]}))


def error(status, message="", code=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return status, {"error": {"message": message, "code": code}}, headers


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, content, headers = self.server.respond(self.path, self.headers, body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class MockLLM(ThreadingHTTPServer):
    """`behave(call)` returns a response, or None for the right answer. `calls` has every request."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.behave = lambda call: None
        self.calls = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()

    @property
    def texts(self):
        return [call.text for call in self.calls]

    def respond(self, path, headers, body):
        if path != "/v1/chat/completions":
            return error(404, "File Not Found")
        text = body["messages"][-1]["content"]
        with self._lock:
            attempt = self.texts.count(text) + 1
            call = SimpleNamespace(
                text=text, body=body, headers=headers, attempt=attempt, time=time.monotonic()
            )
            self.calls.append(call)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return self.behave(call) or answer(quotes_in(text))
        finally:
            with self._lock:
                self._at_once -= 1


@contextmanager
def serving():
    with MockLLM() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
