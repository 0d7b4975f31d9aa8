"""The F1 of each architecture on four tasks, as the mean of several seeds.

python -m benchmarks.architectures DATA WORK_FOLDER [--only TASK...] [--architectures NAME...]
"""

import argparse
from pathlib import Path
from statistics import mean
from typing import Any

import pipeline
import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, read_sentences, write_conll
from benchmarks.few_labels import Experiments
from trainer.process import keep_freed_memory

Task = tuple[dict[str, Any], Path]
"""The arguments of `train_tagger`, and the test file."""

_DOCUMENT_START = "-DOCSTART- O\n"
_WIKIGOLD_SPLITS = {"test": (0, 1), "dev": (2,), "train": range(3, 10)}  # By a document's last digit.
_JAPANESE_PIECES = 6000
_JAPANESE_EPOCHS = 5


def student(data: Path, folder: Path) -> Task:
    arguments = Experiments(data, folder, TINY).student() | {"dev": folder / "dev.tsv"}
    return arguments, data / "ner/bc5cdr/test.tsv"


def all_labels(data: Path, folder: Path) -> Task:
    dev = write_conll(folder / "dev.tsv", Bc5cdr(data).small_dev)
    return {"train": data / "ner/bc5cdr/train.tsv", "dev": dev}, data / "ner/bc5cdr/test.tsv"


def wikigold(data: Path, folder: Path) -> Task:
    text = (data / "ner/wikigold.conll.txt").read_text(encoding="utf-8")
    documents = [each + _DOCUMENT_START for each in text.split(_DOCUMENT_START) if each.strip()]
    paths = {split: folder / f"wikigold-{split}.conll" for split in _WIKIGOLD_SPLITS}
    for split, digits in _WIKIGOLD_SPLITS.items():
        chosen = [each for number, each in enumerate(documents) if number % 10 in digits]
        paths[split].write_text("".join(chosen), encoding="utf-8")
    return {"train": paths["train"], "dev": paths["dev"]}, paths["test"]


def japanese(data: Path, folder: Path) -> Task:
    """From random weights, with a vocabulary of the training text. Training holds out its own dev set."""
    train = data / "ner/ja-gsd/train.bio"
    vocabulary = folder / "japanese-vocabulary"
    if not vocabulary.exists():
        text = folder / "japanese.txt"
        text.write_text("\n\n".join("".join(each.words) for each in read_sentences(train)), encoding="utf-8")
        pipeline.learn_vocabulary(text, vocabulary, size=_JAPANESE_PIECES, cased=True)
    arguments = {"train": train, "model": "tiny", "tokenizer": vocabulary, "epochs": _JAPANESE_EPOCHS}
    return arguments, data / "ner/ja-gsd/dev.bio"


TASKS = {task.__name__: task for task in (student, all_labels, wikigold, japanese)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="whatever is in it is reused")
    parser.add_argument("--only", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--architectures", nargs="+", default=["cnn", "transformer"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    keep_freed_memory()
    args.folder.mkdir(exist_ok=True)
    for name in args.only:
        arguments, test = TASKS[name](args.data, args.folder)
        for architecture in args.architectures:
            scores = []
            for seed in range(args.seeds):
                output = args.folder / f"{name}-{architecture}-{seed}"
                run = {"model": TINY, "output": output, "architecture": architecture, "seed": seed}
                trainer.train_tagger(**run | arguments)
                scores.append(trainer.evaluate_tagger(test, output)["f1"])
            each = ", ".join(f"{score:.3f}" for score in scores)
            print(f"{name:<12}{architecture:<13}F1 {mean(scores):.3f} ({each})", flush=True)


if __name__ == "__main__":
    main()
