"""Building speed and memory beside the peers: python -m benchmarks.build CORPUS... --copies 10"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import tokenizers

from benchmarks.corpus import read_texts
from benchmarks.measure import Measure, measure, median
from benchmarks.race import contender
from maskmill.tokenizer.files import load_tokenizer

_NEW = ", tokenizers 1.0"
_OLD = ", tokenizers 0.23"  # What transformers needs, and so what the peers' environment has.
_OURS = f"maskmill{_NEW}"
_ALONE = "tokenizing alone"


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


def with_our_tokenizers(command: list[str], folder: Path) -> list[str]:
    """Return a command of another environment that imports this one's version of tokenizers."""
    overlay = folder / "overlay"
    overlay.mkdir()
    (overlay / "tokenizers").symlink_to(Path(tokenizers.__file__).parent)
    return ["env", f"PYTHONPATH={overlay}", *command]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    parser.add_argument("--copies", type=int, help="use this many distinct copies, as JSON Lines")
    parser.add_argument(
        "--repeats", type=int, default=3, help="of all but Google's script; medians are shown"
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has datasets")
    parser.add_argument("--google", help="a Python with bert-tensorflow, such as .venv-keras-hub/bin/python")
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
            (_OURS, size, contender(sys.executable, "build_maskmill", *build)),
            (_ALONE, size, contender(sys.executable, "tokenize_alone", definition, *inputs)),
        ]
        if not args.no_peers:
            datasets = contender(args.transformers, "build_datasets", folder)
            runs += [
                (f"datasets{_NEW}", size, with_our_tokenizers(datasets, folder)),
                (f"maskmill{_OLD}", size, contender(args.transformers, "build_maskmill", *build)),
                (f"datasets{_OLD}", size, datasets),
            ]
        runs *= args.repeats
        if args.google:
            (folder / "vocab.txt").write_text("\n".join(tokenizer.pieces), encoding="utf-8")
            sample = write_sentences(documents, args.google_megabytes, folder / "sentences.txt")
            runs.append(
                (f"Google's script, {sample:.0f} MB", sample, contender(args.google, "build_google", folder))
            )
        timings: dict[tuple[str, float], list[Measure]] = {}
        for title, megabytes, command in runs:
            timings.setdefault((title, megabytes), []).append(measure(command))
            shutil.rmtree(output, ignore_errors=True)

    results = {key: median(measures) for key, measures in timings.items()}
    print(f"{size:,.0f} MB of text. The ratios are to maskmill with the same version of tokenizers.")
    print(
        f"{'':<30}{'whole, s':>9}{'MB/s':>8}{'ratio':>8}{'work, s':>9}{'MB/s':>8}{'ratio':>8}{'peak MB':>9}"
    )
    for (title, megabytes), theirs in results.items():
        ours = results[f"maskmill{_OLD}" if title.endswith(_OLD) else _OURS, size]
        columns = [
            f"{seconds:9.1f}{megabytes / seconds:8.2f}{size / our_seconds / (megabytes / seconds):8.2f}"
            for seconds, our_seconds in ((theirs.whole, ours.whole), (theirs.working, ours.working))
        ]
        print(f"{title:<30}{''.join(columns)}{theirs.peak / 1e6:9,.0f}")
    slowdown = results[_OURS, size].working / results[_ALONE, size].working
    print(f"Start-up aside, maskmill takes {slowdown:.2f} times as long as tokenizing alone.")


if __name__ == "__main__":
    main()
