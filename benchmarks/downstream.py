"""Scores encoders by what they are for: the F1 of taggers that are fine-tuned from them.

python -m benchmarks.downstream DATA MODEL... [--split test] [--only TASK...]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

import trainer
from benchmarks.bc5cdr import Bc5cdr, write_conll
from trainer.process import keep_freed_memory

TASKS = ["tenth", "bc5cdr", "ncbi-disease"]


def f1(data: Path, model: str, task: str, split: str, seed: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = data / "ner" / ("bc5cdr" if task == "tenth" else task)
        train = folder / "train.tsv"
        dev = folder / "devel.tsv"
        if folder.name == "bc5cdr":
            bc5cdr = Bc5cdr(data)
            dev = write_conll(Path(scratch, "dev"), bc5cdr.small_dev)
            train = write_conll(Path(scratch, "tenth"), bc5cdr.tenth) if task == "tenth" else train
        trainer.train_tagger(train, model, Path(scratch, "run"), dev=dev, seed=seed)
        return trainer.evaluate_tagger(folder / f"{split}.tsv", Path(scratch, "run"))["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--split", default="devel", choices=["devel", "test"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=TASKS, choices=TASKS)
    args = parser.parse_args()
    keep_freed_memory()
    for model in args.models:
        for task in args.only:
            scores = [f1(args.data, model, task, args.split, seed) for seed in range(args.seeds)]
            print(f"{model}, {task}: {mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})", flush=True)


if __name__ == "__main__":
    main()
