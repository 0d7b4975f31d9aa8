"""Run beside transformers, and so with tokenizers 0.23: for each source, its ids and maskmill's."""

import json
import sys
from pathlib import Path

import tokenizers
from transformers import AutoTokenizer

from maskmill.tokenizer.files import load_tokenizer

assert tokenizers.__version__.startswith("0.")
job = Path(sys.argv[1])
sources, texts = json.loads(job.read_text())
results = {}
for source in sources:
    theirs = AutoTokenizer.from_pretrained(source, split_special_tokens=True)
    ids = theirs(texts, add_special_tokens=False, verbose=False)["input_ids"]
    ours = [each.tolist() for each in load_tokenizer(source).encode_each(texts)]
    differing = [text for text, a, b in zip(texts, ids, ours, strict=True) if a != b]
    results[source] = {
        "ids": ids,
        "differing": differing,
        "inputs": dict(theirs("a")),
        "pad": theirs.pad_token_id,
    }
job.write_text(json.dumps(results))
