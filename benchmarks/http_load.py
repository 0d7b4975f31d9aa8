"""`maskmill serve` under many clients, beside `tag_all`: python -m benchmarks.http_load EXPORT ANNOTATED_FILE

A document is ten sentences of the file, and a request has one. The clients share the server's cores.
"""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import psutil

from maskmill import Tagger
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations

_SENTENCES_IN_DOCUMENT = 10


class Exchange(NamedTuple):
    status: int
    body: bytes
    seconds: float


def send(port: int, bodies: list[bytes]) -> list[Exchange]:
    """Posts each body in turn, on one connection."""
    exchanges = []
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for body in bodies:
        started = time.perf_counter()
        connection.request("POST", "/tag", body)
        response = connection.getresponse()
        exchanges.append(Exchange(response.status, response.read(), time.perf_counter() - started))
    connection.close()
    return exchanges


def send_at_once(port: int, texts: list[str], clients: int) -> list[Exchange]:
    bodies = [json.dumps({"text": text}).encode() for text in texts]
    with ThreadPoolExecutor(clients) as pool:
        by_client = list(pool.map(partial(send, port), [bodies[first::clients] for first in range(clients)]))
    return [by_client[number % clients][number // clients] for number in range(len(texts))]


def run_round(tagger: Tagger, port: int, texts: list[str], clients: int) -> dict[str, Any]:
    started = time.perf_counter()
    expected = list(tagger.tag_all(texts))
    middle = time.perf_counter()
    exchanges = send_at_once(port, texts, clients)
    ended = time.perf_counter()
    answers = [json.loads(exchange.body).get("entities") for exchange in exchanges]
    words = sum(len(text.split()) for text in texts)
    return {
        "tag_all words/s": round(words / (middle - started)),
        "server words/s": round(words / (ended - middle)),
        "ratio": round((middle - started) / (ended - middle), 2),
        "median ms": round(1000 * statistics.median(exchange.seconds for exchange in exchanges)),
        "lost": sum(exchange.status != 200 for exchange in exchanges),
        "different": sum(
            answer != [entity.to_dict() for entity in entities]
            for answer, entities in zip(answers, expected, strict=True)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("file")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()

    sentences = [passage.text for passage in read_annotations(args.file, AnnotationOptions()).passages]
    starts = range(0, len(sentences), _SENTENCES_IN_DOCUMENT)
    texts = [" ".join(sentences[start : start + _SENTENCES_IN_DOCUMENT]) for start in starts]
    tagger = Tagger(args.export)
    command = [sys.executable, "-m", "maskmill", "serve", "--model", args.export, "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().rpartition(":")[2])
            print(f"Listening after {time.perf_counter() - started:.1f} s. {len(texts):,} requests a round.")
            for _ in range(args.rounds):
                figures = run_round(tagger, port, texts, args.clients)
                print(figures | {"server MB": psutil.Process(server.pid).memory_info().rss // 10**6})
            bad = {"not JSON": b"{", "50 MB": b" " * 50_000_000}
            for name, exchange in zip(bad, send(port, list(bad.values())), strict=True):
                print(f"{name}: status {exchange.status} in {1000 * exchange.seconds:.0f} ms")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
