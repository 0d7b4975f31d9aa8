"""transformers' pipeline on lines of text, in batches sorted by their number of tokens."""

import sys
import time
from pathlib import Path

from transformers import pipeline

from benchmarks.race import report

tagger = pipeline(
    "token-classification", sys.argv[1], aggregation_strategy="first", batch_size=int(sys.argv[3])
)
texts = sorted(
    Path(sys.argv[2]).read_text().splitlines(), key=lambda text: len(tagger.tokenizer.tokenize(text))
)
while True:
    started = time.perf_counter()
    entities = sum(map(len, tagger(texts)))
    report(seconds=time.perf_counter() - started, entities=entities)
