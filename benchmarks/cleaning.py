"""What cleaning adds to a build, beside datatrove's MinHash: python -m benchmarks.cleaning CORPUS..."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.corpus import read_texts
from benchmarks.measure import measure, median
from benchmarks.race import contender
from maskmill.tokenizer.files import load_tokenizer


def write_distinct(texts: list[str], megabytes: float, folder: Path, seed: int) -> None:
    """Write two files that repeat the texts, with the words shuffled so that none is a duplicate."""
    folder.mkdir()
    rng = np.random.default_rng(seed)
    sources = cycle(np.array(text.split(" "), object) for text in texts)
    for number in range(2):
        with open(folder / f"{number}.jsonl", "wb") as file:
            while file.tell() < megabytes * 1e6 / 2:
                words = next(sources)
                rng.shuffle(words)
                file.write(
                    json.dumps({"text": " ".join(words.tolist())}, ensure_ascii=False).encode() + b"\n"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    parser.add_argument("--megabytes", type=float, default=250)
    parser.add_argument("--repeats", type=int, default=3, help="medians are shown")
    parser.add_argument("--datatrove", help="a Python with datatrove[processing], spacy and orjson")
    parser.add_argument("--datatrove-megabytes", type=float, default=15)
    parser.add_argument("--texts", type=Path, help="a folder to keep the made-up text in, for the next run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size = args.megabytes
        sample = args.datatrove_megabytes
        (folder / "tokenizer.json").write_bytes(load_tokenizer(args.tokenizer).definition)
        texts = {
            megabytes: (args.texts or folder) / f"{megabytes:g}" for megabytes in (size, 3 * size, sample)
        }
        for seed, (megabytes, path) in enumerate(texts.items()):
            if not path.exists():
                write_distinct(read_texts(args.corpus), megabytes, path, seed)

        def build(megabytes: float, *flags: object) -> list[str]:
            files = (
                "--input",
                texts[megabytes],
                "--output",
                folder / "out",
                "--tokenizer",
                folder / "tokenizer.json",
            )
            return contender(sys.executable, "build_maskmill", "build", *files, *flags)

        runs = [
            ("plain", size, build(size)),
            ("--dedup near", size, build(size, "--dedup", "near")),
        ] * args.repeats
        runs += [
            ("--dedup near", 3 * size, build(3 * size, "--dedup", "near")),
            ("--dedup exact", size, build(size, "--dedup", "exact")),
            ("--drop-repeated-lines 10", size, build(size, "--drop-repeated-lines", 10)),
        ]
        if args.datatrove:
            runs.append(
                (
                    "datatrove's MinHash",
                    sample,
                    contender(args.datatrove, "dedup_datatrove", texts[sample], folder / "out"),
                )
            )
        timings: dict[tuple[str, float], list] = {}
        for title, megabytes, command in runs:
            timings.setdefault((title, megabytes), []).append(measure(command))
            shutil.rmtree(folder / "out")

    results = {key: median(measures) for key, measures in timings.items()}
    print(f"{'':<26}{'MB':>6}{'whole, s':>10}{'work, s':>9}{'CPU, s':>8}{'MB/s':>8}{'peak MB':>9}")
    for (title, megabytes), (wall, cpu, peak, working) in results.items():
        seconds = f"{wall:10.1f}{working:9.1f}{cpu:8.1f}"
        print(f"{title:<26}{megabytes:6.0f}{seconds}{megabytes / wall:8.2f}{peak / 1e6:9.0f}")
    near = results["--dedup near", size]
    larger = results["--dedup near", 3 * size]
    print(f"--dedup near takes {near.whole / results['plain', size].whole:.2f} times a plain build's time,")
    print(f"and {larger.peak / near.peak:.2f} times its memory at three times the size.")
    if args.datatrove:
        ratio = size / near.whole / (sample / results["datatrove's MinHash", sample].working)
        print(f"Its whole process is {ratio:.0f} times as fast as datatrove's stages, their start-up aside.")


if __name__ == "__main__":
    main()
