"""What --concurrency gains `annotate`: python -m benchmarks.annotating

A mock answers each request in a second. Each figure is for the whole command, start-up included.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import measure
from tests import mock_llm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=256)
    parser.add_argument("--concurrency", type=int, nargs="+", default=[1, 16])
    args = parser.parse_args()

    seconds = []
    with tempfile.TemporaryDirectory() as folder, mock_llm.serving() as llm:
        llm.behave = lambda call: time.sleep(1)
        Path(folder, "types.toml").write_text(mock_llm.TYPES_FILE)
        notes = (f"Note {number}: Ada met Babbage in London.\n" for number in range(args.documents))
        Path(folder, "notes.txt").write_text("".join(notes))
        for concurrency in args.concurrency:
            llm.calls.clear()
            llm.most_at_once = 0
            command = [sys.executable, "-m", "pipeline", "annotate", "--endpoint", llm.url, "--llm", "mock"]
            command += ["--types", f"{folder}/types.toml", "--input", f"{folder}/notes.txt"]
            command += ["--output", f"{folder}/{concurrency}", "--concurrency", str(concurrency)]
            whole = measure(command).whole
            asking = llm.calls[-1].time + 1 - llm.calls[0].time
            seconds.append(whole)
            print(
                f"--concurrency {concurrency:<4}{whole:7.1f} s{seconds[0] / whole:6.1f}x   "
                f"asking {asking:.1f} s   "
                f"{len(llm.calls)} requests, at most {llm.most_at_once} at once",
                flush=True,
            )


if __name__ == "__main__":
    main()
