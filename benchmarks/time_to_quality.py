"""modern-tiny beside tiny, by the clock: python -m benchmarks.time_to_quality DATASET

Each point is a whole `pretrain` command with no flags but --steps, from the start of its process to its end.
TensorFlow keeps nothing compiled between runs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time


def run(dataset: str, size: str, steps: int) -> tuple[float, float]:
    """Run `pretrain`, and return its seconds and its pooled perplexity."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--data", dataset, "--model", size, "--steps", str(steps), "--output", folder, "--json"
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "trainer", "pretrain", *flags], capture_output=True, check=True
        )
        return time.perf_counter() - started, json.loads(done.stdout)["pooled_perplexity"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument(
        "--steps", type=int, nargs="+", default=[150, 500, 2000], help="of modern-tiny's runs"
    )
    args = parser.parse_args()

    baseline = 0.0
    for size, steps in [("tiny", 1000), *(("modern-tiny", steps) for steps in args.steps)]:
        seconds, perplexity = run(args.dataset, size, steps)
        baseline = baseline or seconds
        share = f"{seconds / baseline:.3f} of tiny's time"
        print(
            f"{size:<12}{steps:6,} steps{seconds:7.1f} s, {share}, perplexity {perplexity:,.0f}", flush=True
        )


if __name__ == "__main__":
    main()
