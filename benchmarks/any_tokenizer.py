"""A build's CPU time beside tokenizing's: python -m benchmarks.any_tokenizer CORPUS... --tokenizers ..."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.build import write_copies
from benchmarks.corpus import read_texts
from benchmarks.measure import measure
from benchmarks.race import contender
from maskmill.tokenizer.files import load_tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    parser.add_argument("--tokenizers", nargs="+", required=True)
    parser.add_argument(
        "--megabytes", type=float, default=100, help="copies of the corpus make up about this"
    )
    parser.add_argument("--repeats", type=int, default=3, help="medians are shown")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()

    texts = read_texts(args.corpus)
    size = sum(len(text.encode()) for text in texts) / 1e6
    copies = max(1, round(args.megabytes / size))
    print(f"{copies * size:.0f} MB. CPU seconds; start-up is a build of a few lines.")
    print(f"{'':<44}{'build':>8}{'start-up':>10}{'alone':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as name:
        text = Path(name, "text")
        lines = Path(name, "lines")
        definition = Path(name, "tokenizer.json")
        out = Path(name, "out")
        write_copies(texts, copies, text)
        write_copies([document[:200] for document in texts[:20]], 1, lines)

        def build(source: Path) -> float:
            shutil.rmtree(out, ignore_errors=True)
            flags = "build", "--input", source, "--output", out, "--tokenizer", definition
            return measure(contender(sys.executable, "build_maskmill", *flags, "--workers", args.workers)).cpu

        for tokenizer in args.tokenizers:
            definition.write_bytes(load_tokenizer(tokenizer).definition)
            one_thread = contender(sys.executable, "tokenize_alone", "--threads", 1, definition, text)
            rounds = [(build(text), build(lines), measure(one_thread).working) for _ in range(args.repeats)]
            total, start_up, alone = map(statistics.median, zip(*rounds, strict=True))
            print(f"{tokenizer:<44}{total:8.1f}{start_up:10.1f}{alone:8.1f}{(total - start_up) / alone:8.2f}")


if __name__ == "__main__":
    main()
