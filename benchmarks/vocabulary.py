"""A vocabulary beside tokenizers 0.23's WordPieceTrainer: python -m benchmarks.vocabulary CORPUS..."""

import argparse
import os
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
    parser.add_argument("--size", type=int, default=16000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--transformers", default=".venv-peer/bin/python", help="a Python with tokenizers 0.23"
    )
    args = parser.parse_args()

    documents = read_texts(args.corpus)
    held_out = documents[::10]
    del documents[::10]
    with tempfile.TemporaryDirectory() as name:
        text = Path(name, "text")
        ours = Path(name, "ours")
        theirs = Path(name, "theirs.json")
        write_copies(documents, 1, text)
        flags = "vocab", "--input", text, "--size", args.size, "--output", ours, "--overwrite"
        commands = {
            ours: contender(sys.executable, "build_maskmill", *flags),
            theirs: contender(args.transformers, "vocab_tokenizers", text / "0.jsonl", args.size, theirs),
        }
        rounds = [[measure(command).whole for command in commands.values()] for _ in range(args.repeats)]
        seconds = [statistics.median(times) for times in zip(*rounds, strict=True)]
        tokens = [len(load_tokenizer(str(path)).encode(held_out)[0]) for path in commands]
    print(f"{'':<22}{'maskmill':>10}{'tokenizers':>12}{'ratio':>8}")
    print(f"{'whole process, s':<22}{seconds[0]:10.1f}{seconds[1]:12.1f}{seconds[0] / seconds[1]:8.2f}")
    print(f"{'held-out tokens':<22}{tokens[0]:10,}{tokens[1]:12,}{tokens[0] / tokens[1]:8.3f}")


if __name__ == "__main__":
    main()
