"""The real `ner-train` command. A turn is an epoch, and then tagging the training sentences."""

import sys
import time
from typing import Any
from unittest.mock import patch

from benchmarks.race import report
from trainer.ner.conll import read_tagged
from trainer.ner.options import ConllOptions
from trainer.ner.tagging_task import FineTuning
from trainer.task import main

source, path, folder = sys.argv[1:]
sentences = [sentence.words for sentence in read_tagged(path, ConllOptions()).sentences]
words = sum(map(len, sentences))
started = time.perf_counter()


def end_turn(task: FineTuning, _: Any) -> dict[str, float]:
    global started
    trained = time.perf_counter()
    task.predictor.predict(sentences)
    report(training=words / (trained - started), tagging=words / (time.perf_counter() - trained))
    started = time.perf_counter()
    return dict.fromkeys(task.curves, float("nan"))  # Never the best, so no model is saved.


with patch.object(FineTuning, "validate", end_turn):
    main(
        [
            "ner-train",
            "--model",
            source,
            "--train",
            path,
            "--dev",
            path,
            "--output",
            f"{folder}/run",
        ]
    )
