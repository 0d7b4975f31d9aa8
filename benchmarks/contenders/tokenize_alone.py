"""The limit: `tokenizers` on all cores, on text that is already in memory, with its results thrown away."""

import sys
import time

from tokenizers import Tokenizer

from benchmarks.corpus import read_texts
from pipeline.corpus.document import Document, in_batches

tokenizer = Tokenizer.from_file(sys.argv[1]).compile()
documents = (Document("", text) for text in read_texts(sys.argv[2:]))
batches = [[document.text for document in batch] for batch in in_batches(documents, 16 << 20)]
started = time.perf_counter()
for batch in batches:
    tokenizer.encode_batch(batch, add_special_tokens=False, padding=None, truncation=None)
print(time.perf_counter() - started)
