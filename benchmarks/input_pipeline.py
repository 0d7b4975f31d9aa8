"""The trainer's input pipeline alone, with --remask: python -m benchmarks.input_pipeline DATASET"""

import argparse
import time

from trainer.pretraining.mixture import Mixture
from trainer.pretraining.shard_reader import ShardReader

BATCH = 32
STEPS = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    data = Mixture([ShardReader(parser.parse_args().dataset)])
    batches = iter(data.batches(BATCH, 0, [0.15], 0, 0, BATCH).prefetch(2))
    next(batches)
    started = time.perf_counter()
    cpu_started = time.process_time()
    for _ in range(STEPS):
        next(batches)
    millions = STEPS * BATCH * data.length / 1e6
    print(f"{millions / (time.perf_counter() - started):.1f} million tokens a second")
    print(
        f"{millions / (time.process_time() - cpu_started):.1f} million tokens a second for each core in use"
    )


if __name__ == "__main__":
    main()
