"""Hugging Face datasets on all cores. It only tokenizes and cuts: no pairs, masks or shuffle."""

import os
import sys
import time
from itertools import chain

from datasets import Dataset
from tokenizers import Tokenizer

ROW_LENGTH = 125
folder = sys.argv[1]
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")


def tokenize_and_cut(batch: dict[str, list[str]]) -> dict[str, list[list[int]]]:
    encodings = tokenizer.encode_batch_fast(batch["text"], add_special_tokens=False)
    ids = list(chain.from_iterable(encoding.ids for encoding in encodings))
    return {"input_ids": [ids[start : start + ROW_LENGTH] for start in range(0, len(ids), ROW_LENGTH)]}


if __name__ == "__main__":
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    started = time.perf_counter()
    text = Dataset.from_json(f"{folder}/copies/*.jsonl", cache_dir=f"{folder}/output")
    text.map(tokenize_and_cut, batched=True, batch_size=100, num_proc=os.cpu_count(), remove_columns="text")
    print(time.perf_counter() - started)
