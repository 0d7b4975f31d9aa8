"""datatrove's four MinHash stages, with its default settings, in two processes."""

import sys
import time

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import load_word_tokenizer

if __name__ == "__main__":
    text, out = sys.argv[1:]
    signatures, buckets, removed = (f"{out}/{name}" for name in ("signatures", "buckets", "removed"))
    stages = [
        ([JsonlReader(text), minhash.MinhashDedupSignature(signatures)], 2),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, removed)], 1),
        (
            [
                JsonlReader(text),
                minhash.MinhashDedupFilter(removed),
                JsonlWriter(f"{out}/kept", compression=None),
            ],
            2,
        ),
    ]
    load_word_tokenizer("en").word_tokenize("Loaded now, so that the forked workers start at once.")
    started = time.perf_counter()
    for number, (steps, tasks) in enumerate(stages):
        logs = f"{out}/logs/{number}"
        LocalPipelineExecutor(
            steps, tasks, workers=min(2, tasks), logging_dir=logs, start_method="fork"
        ).run()
    print(time.perf_counter() - started)
