"""From text to a tagged sentence, in Python alone: python in_python.py TEXT MODEL OUTPUT_FOLDER [STEPS]"""

import logging
import sys
from pathlib import Path

import pipeline
import trainer

logging.basicConfig(level=logging.INFO, format="%(message)s")
text, model, out = sys.argv[1], sys.argv[2], Path(sys.argv[3])
steps, sample = int(sys.argv[4]) if len(sys.argv) > 4 else 300, Path(__file__).with_name("sample")

manifest = pipeline.build(
    text, out / "data", model, sequence_length=32, validation_fraction=0.05, overwrite=True
)
print(f"Built from {manifest['stats']['documents']:,} documents")

scores = trainer.pretrain(out / "data", model, out / "encoder", steps=steps)
print(f"Perplexity: {scores['start']['pooled_perplexity']:.1f}, then {scores['pooled_perplexity']:.1f}")

scores = trainer.train_tagger(
    sample / "train.conll", out / "encoder", out / "tagger", dev=sample / "dev.conll"
)
print(f"F1: {scores['f1']:.2f}")

for entity in trainer.Tagger(out / "tagger").tag(
    "The json module raises ValueError when the string is empty."
):
    print(entity)
