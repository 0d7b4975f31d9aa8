"""`maskmill.Tagger` of any source tree, on one thread, starting each turn with an empty cache."""

import json
import os
import sys
import zlib
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.race import report

tree, export, texts_file = sys.argv[1:]
sys.path.insert(0, tree)
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # An older tree doesn't do this itself.
from benchmarks.graph_clock import time_with_graph  # noqa: E402
from maskmill import Tagger  # noqa: E402

texts = json.loads(Path(texts_file).read_text())


def measure(tag: Any) -> tuple[Any, float, float]:
    """Returns what `tag` makes with a new tagger, its CPU seconds, and those outside the graph."""
    with patch.object(sys.modules[Tagger.__module__], "usable_cores", lambda: 1):
        tagger = Tagger(export)
    tagger.tag("Load what is loaded once.")
    found, seconds, graph_seconds = time_with_graph(lambda: tag(tagger))
    return found, seconds, seconds - graph_seconds


while True:
    found, seconds, in_python = measure(lambda tagger: list(tagger.tag_all(texts["documents"])))
    _, latency, latency_in_python = measure(lambda tagger: list(map(tagger.tag, texts["sentences"])))
    spans = [[tuple(entity.span) for entity in entities] for entities in found]
    report(
        seconds=seconds,
        in_python=in_python,
        latency=latency,
        latency_in_python=latency_in_python,
        entities=sum(map(len, spans)),
        checksum=zlib.crc32(ascii(spans).encode()),
    )
