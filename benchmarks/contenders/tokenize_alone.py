"""The limit: `tokenizers` on text that is already in memory, with its results thrown away."""

import argparse
import time

import tokenizers

from benchmarks.corpus import read_texts
from maskmill.corpus.document import Document, in_batches

parser = argparse.ArgumentParser()
parser.add_argument("definition")
parser.add_argument("corpus", nargs="+")
parser.add_argument("--threads", type=int, help="default: one for each core")
args = parser.parse_args()

if args.threads:
    tokenizers.set_max_threads(args.threads)
tokenizer = tokenizers.Tokenizer.from_file(args.definition).compile()
documents = (Document("", text) for text in read_texts(args.corpus))
batches = [[document.text for document in batch] for batch in in_batches(documents, 16 << 20)]
started = time.perf_counter()
for batch in batches:
    tokenizer.encode_batch(batch, add_special_tokens=False, padding=None, truncation=None)
print(time.perf_counter() - started)
