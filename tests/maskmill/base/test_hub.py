"""Hugging Face folders, against a mock hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from maskmill.base.errors import InputError, RunError
from maskmill.base.hub import open_folder
from maskmill.tokenizer.files import load_tokenizer
from tests import toy

FIRST, SECOND = "1" * 40, "2" * 40
VOCAB = "\n".join([*toy.PIECES, "Capital"]).encode()


class Hub(BaseHTTPRequestHandler):
    """Like a mirror, it doesn't say why a file is not found."""

    def do_HEAD(self):
        hub = self.server
        revision, name = self.path.partition("/resolve/")[2].split("/", 1)
        commit = hub.refs.get(revision, revision)
        content = hub.commits.get(commit, {}).get(name)
        status, code = hub.faults.get(name) or hub.faults.get("*") or (404 if content is None else 200, None)
        if commit not in hub.commits:
            status, code = 404, "RevisionNotFound"
        if status == "drop":
            return None
        self.send_response(status)
        if code:
            self.send_header("X-Error-Code", code)
        if status == 200:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", str(len(content) if status == 200 else 0))
        self.end_headers()
        return content if status == 200 else None

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    files = {"config.json": b"{}", "vocab.txt": VOCAB, "tokenizer_config.json": b'{"do_lower_case": true}'}
    server.commits = {FIRST: files | {"a": b"old", "b": b"old"}, SECOND: files | {"a": b"new", "b": b"new"}}
    server.refs, server.faults = {"main": FIRST, "v2": SECOND}, {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("time.sleep", lambda _: None)  # Between retries.
    yield server
    server.shutdown()
    server.server_close()


def test_all_files_come_from_one_commit(hub):
    folder = open_folder("org/model")
    assert (folder.read("absent"), folder.read("a"), folder.revision) == (None, b"old", FIRST)
    hub.refs["main"] = SECOND
    assert folder.read("b") == b"old" and open_folder("org/model").read("b") == b"new"


@pytest.mark.parametrize("revision", ["v2", SECOND])
def test_a_revision(hub, revision):
    assert open_folder(f"org/model@{revision}").read("a") == b"new"
    assert load_tokenizer(f"org/model@{revision}").revision == SECOND
    with pytest.raises(InputError, match="has no revision v9"):
        open_folder("org/model@v9").read("a")


def test_a_local_folder_goes_before_the_hub(hub, tmp_path, monkeypatch):
    (tmp_path / "model@v2").mkdir()
    (tmp_path / "model@v2/a").write_text("local")
    monkeypatch.chdir(tmp_path)
    folder = open_folder("model@v2")
    assert (folder.read("a"), folder.read("b"), folder.revision) == (b"local", None, None)


@pytest.mark.parametrize(
    ("name", "fault", "error", "cure"),
    [
        ("tokenizer_config.json", ("drop", None), RunError, "can't be reached.*Try again"),
        ("tokenizer_config.json", (503, None), RunError, "503"),
        ("tokenizer_config.json", (429, None), RunError, "429"),
        ("tokenizer_config.json", (403, None), InputError, "hf auth login"),
        ("*", (403, "GatedRepo"), InputError, "is gated.*hf auth login"),
        ("*", (401, "GatedRepo"), InputError, "is gated.*hf auth login"),
        ("*", (401, "RepoNotFound"), InputError, "no tokenizer at org/model.*Check the name.*private"),
        ("*", (404, None), InputError, "no tokenizer at org/model"),
        ("*", ("drop", None), RunError, "can't be reached"),
    ],
)
def test_a_failure_is_never_taken_for_a_missing_file(hub, name, fault, error, cure):
    hub.faults[name] = fault
    with pytest.raises(error, match=cure):
        load_tokenizer("org/model")


@pytest.mark.parametrize("source", ["org/model", "org/model@v2", f"org/model@{SECOND}"])
@pytest.mark.parametrize("declared", [True, False])
def test_the_cache_serves_without_the_hub(hub, monkeypatch, source, declared):
    online = load_tokenizer(source)
    hub.faults["*"] = "drop", None
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", declared)
    offline = load_tokenizer(source)
    assert (offline.definition, offline.revision) == (online.definition, online.revision)


def test_offline_with_nothing_in_the_cache(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"isn't in the cache.*HF_HUB_OFFLINE"):
        load_tokenizer("org/model")
