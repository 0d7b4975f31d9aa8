"""`maskmill-data tag` with one worker and with two: python -m benchmarks.tag_workers EXPORT CORPUS..."""

import argparse
import os
import sys
import tempfile

from benchmarks.measure import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=os.path.abspath)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    args = parser.parse_args()
    seconds = []
    for workers in ("1", "2"):
        with tempfile.TemporaryDirectory() as folder:
            flags = "--model", args.export, "--output", folder, "--workers", workers, "--input", *args.corpus
            taken = measure([sys.executable, "-m", "pipeline", "tag", *flags])
        print(f"--workers {workers}: {taken.whole:.1f} s, {taken.cpu:.1f} CPU s, {taken.peak / 1e6:.0f} MB")
        seconds.append(taken.whole)
    print(f"Two are {seconds[0] / seconds[1]:.2f} times as fast, start-up included.")


if __name__ == "__main__":
    main()
