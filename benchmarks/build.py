"""Building speed and memory beside the peers: python -m benchmarks.build CORPUS... --copies 10"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus import read_texts
from benchmarks.measure import Measure, measure, median
from benchmarks.race import contender
from maskmill.tokenizer.files import load_tokenizer


def write_copies(documents: list[str], copies: int, folder: Path) -> None:
    """Write a JSON Lines file for each copy. Its documents begin with its number, to make them distinct."""
    folder.mkdir()
    for copy in range(copies):
        lines = (json.dumps({"text": f"{copy} {text}"}, ensure_ascii=False) + "\n" for text in documents)
        with open(folder / f"{copy}.jsonl", "w", encoding="utf-8") as file:
            file.writelines(lines)


def write_sentences(documents: list[str], megabytes: float, path: Path) -> float:
    """Write a sample with a sentence a line, for Google's slow script. Returns its size in megabytes."""
    with open(path, "w", encoding="utf-8") as file:
        for text in documents:
            if file.tell() < megabytes * 1e6:
                file.write(re.sub(r"(?<=[.!?]) +|\s*\n\s*", "\n", text) + "\n\n")
    return path.stat().st_size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    parser.add_argument("--copies", type=int, help="use this many distinct copies, as JSON Lines")
    parser.add_argument("--repeats", type=int, default=3, help="of the fast contenders; medians are shown")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has datasets")
    parser.add_argument(
        "--google", default=".venv-keras-hub/bin/python", help="a Python with bert-tensorflow"
    )
    parser.add_argument("--google-megabytes", type=float, default=8)
    args = parser.parse_args()

    documents = read_texts(args.corpus)
    tokenizer = load_tokenizer(args.tokenizer)
    size = (args.copies or 1) * sum(len(text.encode()) for text in documents) / 1e6
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_copies(documents, args.copies or 1, folder / "copies")
        inputs = [folder / "copies"] if args.copies else args.corpus
        definition = folder / "tokenizer.json"
        output = folder / "output"
        definition.write_bytes(tokenizer.definition)
        build = "build", "--tokenizer", definition, "--output", output, "--input", *inputs
        runs = [
            ("maskmill", size, contender(sys.executable, "build_maskmill", *build)),
            ("tokenizing alone", size, contender(sys.executable, "tokenize_alone", definition, *inputs)),
        ] * args.repeats
        if not args.no_peers:
            (folder / "vocab.txt").write_text("\n".join(tokenizer.pieces), encoding="utf-8")
            sample = write_sentences(documents, args.google_megabytes, folder / "sentences.txt")
            runs += [
                ("maskmill, tokenizers 0.23", size, contender(args.transformers, "build_maskmill", *build)),
                ("datasets", size, contender(args.transformers, "build_datasets", folder)),
                (f"Google's script, {sample:.0f} MB", sample, contender(args.google, "build_google", folder)),
            ]
        timings: dict[tuple[str, float], list[Measure]] = {}
        for title, megabytes, command in runs:
            timings.setdefault((title, megabytes), []).append(measure(command))
            shutil.rmtree(output, ignore_errors=True)

    results = {key: median(measures) for key, measures in timings.items()}
    ours = results["maskmill", size]
    print(f"{size:,.0f} MB of text. The ratio is maskmill's whole process against the other's work alone.")
    print(f"{'':<28}{'whole, s':>9}{'MB/s':>8}{'work, s':>9}{'MB/s':>8}{'ratio':>8}{'peak MB':>9}")
    for (title, megabytes), (seconds, _, peak, working) in results.items():
        ratio = size / ours.whole / (megabytes / working)
        speeds = f"{seconds:9.1f}{megabytes / seconds:8.2f}{working:9.2f}{megabytes / working:8.2f}"
        print(f"{title:<28}{speeds}{ratio:8.2f}{peak / 1e6:9,.0f}")
    slowdown = ours.working / results["tokenizing alone", size].working
    print(f"Start-up aside, maskmill takes {slowdown:.2f} times as long as tokenizing alone.")


if __name__ == "__main__":
    main()
