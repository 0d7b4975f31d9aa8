"""Hugging Face datasets on all cores. It only tokenizes and cuts: no pairs, masks or shuffle.

It takes the fastest call of whichever version of tokenizers it finds, which is the one that maskmill takes.
"""

import os
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from datasets import Dataset

from maskmill.tokenizer.encoding import Backend, use_threads

ROW_LENGTH = 125
folder = sys.argv[1]


@cache
def tokenizer() -> Backend:
    use_threads(1)
    return Backend(Path(folder, "tokenizer.json").read_text(encoding="utf-8"))


def tokenize_and_cut(batch: dict[str, list[str]]) -> dict[str, list[np.ndarray]]:
    ids, _ = tokenizer().encode(batch["text"])
    return {"input_ids": np.split(ids.astype(np.int32), range(ROW_LENGTH, len(ids), ROW_LENGTH))}


if __name__ == "__main__":
    started = time.perf_counter()
    text = Dataset.from_json(f"{folder}/copies/*.jsonl", cache_dir=f"{folder}/output")
    text.map(tokenize_and_cut, batched=True, batch_size=100, num_proc=os.cpu_count(), remove_columns="text")
    print(time.perf_counter() - started)
