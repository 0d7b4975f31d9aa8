"""What it costs to leave the embeddings of rare tokens as they were, as the mean dev F1 of several seeds.

python -m benchmarks.rare_tokens DATA WORK_FOLDER
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, write_conll
from trainer.process import keep_freed_memory


def dev_f1(train: Path, dev: Path, run: Path, seed: int, trains_all: bool) -> float:
    from trainer.ner.training import fine_tuning

    plan_training = fine_tuning.plan_training

    def changed_plan(*arguments: Any) -> Any:
        plan, old = plan_training(*arguments)
        return replace(plan, fewest_documents=1) if trains_all else plan, old

    with patch.object(fine_tuning, "plan_training", changed_plan):
        trainer.train_tagger(train, TINY, run, seed=seed)
    return trainer.evaluate_tagger(dev, run)["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    keep_freed_memory()
    args.folder.mkdir(exist_ok=True)

    bc5cdr = Bc5cdr(args.data)
    meddocan = args.data / "privacy/meddocan"
    every_tenth = args.folder / "meddocan.jsonl"
    every_tenth.write_bytes(b"\n".join((meddocan / "train.jsonl").read_bytes().splitlines()[::10]))
    for train, dev in [
        (write_conll(args.folder / "bc5cdr.tsv", bc5cdr.tenth), bc5cdr.path("devel")),
        (every_tenth, meddocan / "dev.jsonl"),
    ]:
        for name, trains_all in (("default", False), ("all_trained", True)):
            runs = [args.folder / f"{train.stem}-{name}-{seed}" for seed in range(args.seeds)]
            scores = [dev_f1(train, dev, run, seed, trains_all) for seed, run in enumerate(runs)]
            print(f"{train.stem}_{name} F1 {mean(scores):.4f}, of", *(f"{x:.4f}" for x in scores), flush=True)


if __name__ == "__main__":
    main()
