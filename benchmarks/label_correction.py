"""How much of the F1 that wrong labels cost comes back when the suspects of `ner-review` are corrected.

A tenth of the spans of BC5CDR's training file are dropped, retyped or shifted. The suspects get their true
labels, in the form of Label Studio's export, and training takes that file beside the corrupted one.

python -m benchmarks.label_correction DATA [--seeds 3] [--folds N] [--review-epochs N]
"""

import argparse
import json
import random
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, Sentence, write_conll
from benchmarks.label_review import places, with_mistake
from maskmill.annotations.passage import Passage
from trainer.process import keep_freed_memory

CORRUPTED_SHARE = 0.1
SUSPECTS = 1000


def corrupted(sentences: list[Sentence], rng: random.Random) -> list[Sentence]:
    """Returns the sentences with a mistake in a tenth of their spans."""
    spans = [(number, span) for number, sentence in enumerate(sentences) for span in sentence.spans]
    wrong = list(sentences)
    for number, span in rng.sample(spans, round(CORRUPTED_SHARE * len(spans))):
        wrong[number] = with_mistake(wrong[number], span, rng)
    return wrong


def corrected_task(task: dict[str, Any], truth: Sentence) -> dict[str, Any]:
    """Returns the task as Label Studio exports it, once it has been given its true labels."""
    text = task["data"]["text"]
    offset = task["data"]["start"]
    values = [
        {"start": start - offset, "end": end - offset, "labels": [type]}
        for type, start, end in Passage.of_words(truth.words, truth.spans).spans
        if offset <= start and end <= offset + len(text)
    ]
    return {"data": task["data"], "annotations": [{"result": [{"value": value} for value in values]}]}


def correct(truth: list[Sentence], wrong: list[Sentence], folder: Path, **flags: Any) -> float:
    """Reviews `corrupted.conll` into `corrections.json`. Returns the share of the mistakes found."""
    review = folder / "review.json"
    trainer.review_labels(
        write_conll(folder / "corrupted.conll", wrong), TINY, review, count=SUSPECTS, **flags
    )
    number_at = {place: number for number, place in enumerate(places(truth))}
    tasks = [(task, number_at[task["data"]["id"]]) for task in json.loads(review.read_text())]
    corrections = [corrected_task(task, truth[number]) for task, number in tasks]
    (folder / "corrections.json").write_text(json.dumps(corrections))
    mistakes = {
        number for number in range(len(truth)) if set(truth[number].spans) != set(wrong[number].spans)
    }
    return len(mistakes & {number for _, number in tasks}) / len(mistakes)


def measure(data: Bc5cdr, folder: Path, seed: int, review_flags: dict[str, int]) -> dict[str, float]:
    """Returns the share of the mistakes that were found, and the test F1 of each training."""
    wrong = corrupted(data.train, random.Random(seed))
    results = {"found": correct(data.train, wrong, folder, seed=seed, **review_flags)}
    dev = write_conll(folder / "dev.conll", data.small_dev)
    for name, files in {
        "true": [data.path("train")],
        "corrupted": [folder / "corrupted.conll"],
        "corrected": [folder / "corrupted.conll", folder / "corrections.json"],
    }.items():
        trainer.train_tagger(files, TINY, folder / name, dev=dev, seed=seed)
        results[name] = trainer.evaluate_tagger(data.path("test"), folder / name)["f1"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--review-epochs", type=int, dest="epochs")
    args = parser.parse_args()
    review_flags = {name: value for name in ("folds", "epochs") if (value := getattr(args, name))}
    keep_freed_memory()
    data = Bc5cdr(args.data)
    runs = []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(measure(data, Path(folder), seed, review_flags))
        print(
            f"seed {seed}:", ", ".join(f"{name} {value:.3f}" for name, value in runs[-1].items()), flush=True
        )
    true, wrong, corrected = (mean(run[name] for run in runs) for name in ("true", "corrupted", "corrected"))
    print(f"F1 {true:.3f} with the true labels, {wrong:.3f} corrupted, {corrected:.3f} corrected")
    print(f"{(corrected - wrong) / (true - wrong):.0%} of the loss is recovered")


if __name__ == "__main__":
    main()
