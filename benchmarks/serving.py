"""Exports beside transformers' pipeline, on all cores: python -m benchmarks.serving ANNOTATED_FILE"""

import argparse
import sys
import tempfile
from pathlib import Path

import trainer
from benchmarks.race import contender, race
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default="dslim/bert-base-NER")
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has it")
    parser.add_argument("--sentences", type=int, default=128)
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()

    texts = [
        passage.text
        for passage in read_annotations(args.file, AnnotationOptions()).passages[: args.sentences]
    ]
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "lines")
        commands = {}
        lines.write_text("\n".join(texts))
        for size in (8, 16):
            commands[f"transformers, batch of {size}"] = contender(
                args.transformers, "tag_transformers", args.model, lines, size
            )
        for precision in ("float32", "int8"):
            trainer.export(args.model, f"{folder}/{precision}", int8=precision == "int8")
            commands[f"export, {precision}"] = contender(
                sys.executable, "tag_maskmill", f"{folder}/{precision}", lines
            )
        _, results = race(commands, args.turns)
    words = sum(len(text.split()) for text in texts)
    peer = min(result["seconds"] for name, result in results.items() if "transformers" in name)
    for name, result in results.items():
        rate = words / result["seconds"]
        ratio = peer / result["seconds"]
        print(f"{name:<26}{rate:7,.0f} words/s{ratio:6.2f}x{result['entities']:6,.0f} entities")


if __name__ == "__main__":
    main()
