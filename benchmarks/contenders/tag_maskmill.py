"""`Tagger` on lines of text."""

import sys
import time
from pathlib import Path

from benchmarks.race import report
from trainer import Tagger

tagger = Tagger(sys.argv[1])
texts = Path(sys.argv[2]).read_text().splitlines()
while True:
    started = time.perf_counter()
    entities = sum(map(len, tagger.tag_all(texts)))
    report(seconds=time.perf_counter() - started, entities=entities)
