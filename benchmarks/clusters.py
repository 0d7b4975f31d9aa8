"""`--dedup near` on nothing but copies of one document: python -m benchmarks.clusters"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.race import contender

_TEXT = (
    "We are sorry, but the page that you asked for could not be found on this server. It may have been moved "
    "or deleted, or its address may be misspelt. Please go back to the front page and search from there. Ref."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    parser.add_argument("--copies", type=int, nargs="+", default=[250_000, 1_000_000])
    args = parser.parse_args()

    print(f"{'':<8}{'copies':>11}{'kept':>6}{'CPU, s':>9}{'peak MB':>9}")
    for title, step in (("equal", 0), ("similar", 1)):
        for copies in args.copies:
            with tempfile.TemporaryDirectory() as name:
                text = Path(name, "text")
                out = Path(name, "out")
                with open(text, "w") as file:
                    file.writelines(f"{_TEXT} {number * step}\n" for number in range(copies))
                flags = "build", "--input", text, "--output", out, "--tokenizer", args.tokenizer
                cleaning = "--dedup", "near", "--validation-fraction", 0
                taken = measure(contender(sys.executable, "build_maskmill", *flags, *cleaning))
                kept = json.loads((out / "manifest.json").read_text())["stats"]["documents"]
            print(f"{title:<8}{copies:11,}{kept:6,}{taken.cpu:9.1f}{taken.peak / 1e6:9.0f}", flush=True)


if __name__ == "__main__":
    main()
