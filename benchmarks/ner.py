"""The whole `ner-train` command beside transformers with pytorch-crf: python -m benchmarks.ner TRAIN DEV

Each is timed from the start of its process to its end. Both score the dev file after every epoch, and save
the best model.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.race import ALLOCATOR, ROOT, contender
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import tags_of


def _words_and_tags(path: str) -> list[list[object]]:
    passages = read_annotations(path, AnnotationOptions()).passages
    return [[p.words for p in passages], [tags_of(p.in_words(p.spans), len(p.words)) for p in passages]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=os.path.abspath)
    parser.add_argument("dev", type=os.path.abspath)
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has it")
    parser.add_argument("--epochs", default="10")
    parser.add_argument("--output", type=os.path.abspath, help="a new folder in which to keep maskmill's run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        parsed = Path(folder, "sentences.json")
        parsed.write_text(json.dumps([_words_and_tags(args.train), _words_and_tags(args.dev)]))
        flags = ["--model", args.model, "--train", args.train, "--dev", args.dev, "--epochs", args.epochs]
        flags += ["--output", args.output or f"{folder}/run", "--json"]
        commands = {
            "maskmill": [sys.executable, "-m", "trainer", "ner-train", *flags],
            "transformers": contender(args.transformers, "ner_transformers", args.model, parsed, args.epochs),
        }
        environment = ALLOCATOR | os.environ
        seconds = {}
        for name, command in commands.items():
            started = time.perf_counter()
            done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
            seconds[name] = time.perf_counter() - started
            if done.returncode:
                raise SystemExit(f"{name} failed:\n{done.stderr}")
            print(
                f"{name:<14}{seconds[name]:7.1f} s   dev F1 {json.loads(done.stdout)['f1']:.3f}", flush=True
            )
    print(f"maskmill is {seconds['transformers'] / seconds['maskmill']:.2f} times as fast")


if __name__ == "__main__":
    main()
