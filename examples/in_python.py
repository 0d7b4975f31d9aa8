"""From text to a tagged corpus, in Python alone: python in_python.py TEXT MODEL OUTPUT_FOLDER [STEPS]"""

import logging
import sys
from pathlib import Path

import maskmill
import pipeline
import trainer

logging.basicConfig(format="%(message)s")
logging.getLogger("maskmill").setLevel(logging.INFO)
text = sys.argv[1]
model = sys.argv[2]
out = Path(sys.argv[3])
steps = int(sys.argv[4]) if len(sys.argv) > 4 else 300
train, dev = (Path(__file__).parent / "sample" / name for name in ("train.conll", "dev.conll"))

manifest = pipeline.build(text, out / "data", model, sequence_length=32, validation_fraction=0.05)
print(f"Built from {manifest['stats']['documents']:,} documents")

scores = trainer.pretrain(out / "data", model, out / "encoder", steps=steps)
print(f"Perplexity: {scores['start']['pooled_perplexity']:.1f}, then {scores['pooled_perplexity']:.1f}")

scores = trainer.train_tagger(train, out / "encoder", out / "tagger", dev=dev)
print(f"F1: {scores['f1']:.2f}")

trainer.export(out / "tagger", out / "export", int8=True)
tagger = maskmill.Tagger(out / "export")
print(tagger.tag("The json module raises ValueError when the string is empty."))

summary = pipeline.tag_corpus(text, out / "entities", out / "export")
print(f"Found {summary['entities']:,} entities in {summary['documents']:,} documents")
