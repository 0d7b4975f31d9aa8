import json
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from maskmill import Redactor, Tagger
from maskmill.cli import main
from maskmill.redaction.options import RedactOptions
from maskmill.serving import guard
from maskmill.serving.server import load_service
from tests import toy

EXPORT = toy.ROOT / "tests/export_1/float32"
TEXT = json.loads((toy.ROOT / "tests/format_2/expected.json").read_text())["text"]


def test_answers_are_those_of_tagger_and_redactor(served):
    client = served(service=load_service(str(EXPORT), 0, RedactOptions()))
    texts = [TEXT, "", f"😀\r\n{TEXT} Write to ada@example.org."]
    tagged = [{"entities": [each.to_dict() for each in found]} for found in Tagger(EXPORT).tag_all(texts)]
    redacted = [{"text": text} for text in Redactor(EXPORT).redact_all(texts)]
    assert tagged[0]["entities"]
    for route, expected in {"/tag": tagged, "/redact": redacted}.items():
        assert client.post(route, json={"texts": texts}).json() == {"documents": expected}
        assert [client.post(route, json={"text": text}).json() for text in texts] == expected
        assert client.post(route, json={"texts": []}).json() == {"documents": []}


def test_types_are_renamed():
    (entity, *_) = Tagger(EXPORT).tag(TEXT)
    service = load_service(str(EXPORT), 0, RedactOptions(rename=[f"{entity.type}=NEW"]))
    assert "NEW" in service.types
    assert service.tag_all([TEXT])[0][0].type == "NEW"


def test_the_api_is_described(served):
    client = served()
    assert client.get("/health").json()["status"] == "UP"
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/", "/health", "/tag", "/redact", "/setup", "/predict"}
    assert "Error" in str(paths["/tag"]["post"]["responses"])


def test_bad_requests_get_an_error_without_their_text(served, capfd):
    client = served()
    bodies = [b"", b"secret", b'{"text": "secret', b'["secret"]', b"{}", b'{"text": 7}', b'{"text": null}']
    bodies += [b'{"texts": "secret"}', b'{"texts": ["secret", 1]}', b'{"text": "secret", "texts": []}']
    bodies += [b'{"text": "secret \xff"}', b"[" * 100_000, json.dumps({"texts": [""] * 10_001})]
    responses = [client.post("/tag", content=body) for body in bodies]
    responses += [client.get("/tag?text=secret"), client.get("/secret"), client.post("/predict", json={})]
    for response in responses:
        assert 400 <= response.status_code < 500
        assert list(response.json()) == ["error"]
        assert "secret" not in response.text
    assert "secret" not in str(capfd.readouterr())


def test_a_body_is_json_whatever_its_header_says(served):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = served().post("/redact", content='\ufeff{"text": "ada \\ud83d"}', headers=headers)
    assert response.json() == {"text": "ADA \ud83d"}


def test_an_oversized_request_is_refused_however_it_comes(served):
    client = served(max_request_mb=0.01)
    body = json.dumps({"text": "Ada " * 2_000_000}).encode()
    assert client.post("/tag", content=iter([body[:5000], body[5000:]])).status_code == 413
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:  # This client sends all before it reads.
        opener.open(f"{client.base_url}/tag", body)
    assert "--max-request-mb" in json.load(refusal.value)["error"]
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(b"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert served(max_request_mb=9).post("/redact", content=body).status_code == 200


def test_only_its_own_hosts_and_origins_are_answered(served):
    client = served(allow_host=["NER.example.org", "https://app.example.org:8443"])
    port = client.base_url.port
    statuses = {
        ("Host", f"localhost:{port}"): 200,
        ("Host", f"[::1]:{port}"): 200,
        ("Host", "ner.example.org"): 200,
        ("Host", "other.example.org"): 403,
        ("Host", "localhost.example.org"): 403,
        ("Host", "["): 403,
        ("Origin", f"http://127.0.0.1:{port}"): 200,
        ("Origin", f"http://localhost:{port}"): 200,
        ("Origin", "https://app.example.org:8443"): 200,
        ("Origin", "http://localhost:3"): 403,
        ("Origin", f"http://other.example.org:{port}"): 403,
        ("Origin", "null"): 403,
    }
    for header, status in statuses.items():
        assert client.post("/tag", json={"text": "Ada"}, headers=[header]).status_code == status, header
        assert client.get("/", headers=[header]).status_code == status, header


def test_waiting_requests_are_batched_and_a_full_queue_says_so(served, monkeypatch):
    monkeypatch.setattr(guard, "MOST_REQUESTS", 8)
    may_run = threading.Event()
    batches = []

    def tag_all(texts):
        batches.append(texts)
        may_run.wait(60)
        return [[] for _ in texts]

    def post(text):
        response = client.post("/tag", json={"text": text})
        if response.status_code == 503:  # The other eight are in.
            may_run.set()
        return response

    client = served(tag_all)
    with ThreadPoolExecutor(9) as pool:
        responses = list(pool.map(post, "abcdefghi"))
    assert sorted(response.status_code for response in responses) == [200] * 8 + [503]
    assert len(batches) <= 3
    assert post("again").status_code == 200


def test_a_failure_reaches_one_request_and_logs_no_text(served, caplog):
    def tag_all(texts):
        time.sleep(0.05)
        if "private" in texts:
            raise ValueError(texts)
        return [[] for _ in texts]

    client = served(tag_all)
    texts = ["a", "b", "c", "d", "private", "e"]
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda text: client.post("/tag", json={"text": text}), texts))
    assert [response.status_code for response in responses] == [200, 200, 200, 200, 500, 200]
    assert list(responses[4].json()) == ["error"]
    client.get("/health")
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text


def test_mistakes_in_the_flags_are_named(capfd, tmp_path):
    command = toy.in_process(main, capfd)
    assert "not an export" in command("serve", "--model", tmp_path, status=2).err
    assert "one host name" in command("serve", "--model", EXPORT, "--allow-host", "a,b", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in command("serve", "--model", EXPORT, "--port", taken.getsockname()[1], status=2).err


@pytest.mark.slow
def test_sigterm_lets_a_request_finish():
    server = toy.start("-m", "maskmill", "serve", "--model", EXPORT, "--port", 0)
    try:
        address, _, port = server.stdout.readline().split()[-1].rpartition(":")
        assert address == "http://127.0.0.1"
        body = json.dumps({"text": TEXT}).encode()
        head = f"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\nExpect: 100-continue"
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            server.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            connection.sendall(body)
            answer = connection.makefile("rb").read()
        assert json.loads(answer.partition(b"\r\n\r\n")[2])["entities"]
        assert toy.finish(server).err == ""
    finally:
        server.kill()
