"""Public encoders beside transformers: python -m benchmarks.real_models TEXT_FILE

Fails unless the hidden states of a padded batch agree to 1e-4, in relative norm.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import trainer
from benchmarks.race import ROOT, contender

MODELS = [
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=lambda path: Path(path).absolute())
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has it")
    args = parser.parse_args()

    errors = []
    with tempfile.TemporaryDirectory() as folder:
        command = contender(args.transformers, "states_transformers", args.text, folder, *args.models)
        subprocess.run(command, check=True, cwd=ROOT)
        for number, model in enumerate(args.models):
            ids, is_token, theirs = np.load(f"{folder}/{number}.npz").values()
            ours = np.asarray(trainer.load_encoder(model)(ids))
            errors.append(np.linalg.norm((ours - theirs)[is_token]) / np.linalg.norm(theirs[is_token]))
            print(f"{model:<40}rows of {is_token.sum(1)} tokens: {errors[-1]:.1e}", flush=True)
    raise SystemExit(int(not np.max(errors) < 1e-4))


if __name__ == "__main__":
    main()
