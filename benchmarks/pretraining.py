"""Pre-training speed beside transformers and keras-hub: python -m benchmarks.pretraining DATASET"""

import argparse
import sys
import tempfile
from itertools import islice

import numpy as np

from benchmarks.race import contender, race
from maskmill.dataset.manifest import read_manifest
from pipeline import read_batches
from trainer.models.sizes import SIZES

BATCH = 32


def _layers_and_width(size: str) -> tuple[int, int]:
    return SIZES[size]["num_hidden_layers"], SIZES[size]["hidden_size"]


def operations_per_token(size: str, length: int, vocabulary: int, selected: float) -> float:
    """Return the FLOPs of the matrix products that maskmill computes for a token, forward and backward.

    After the last block's attention it computes only the selected positions.
    """
    layers, width = _layers_and_width(size)
    everywhere = layers * (3 * width**2 + 2 * length * width) + (layers - 1) * 9 * width**2
    return 6 * (everywhere + selected * (10 * width**2 + vocabulary * width))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument(
        "--models", nargs="+", default=["tiny", "mini"], choices=[s for s in SIZES if "-" not in s]
    )
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has it")
    parser.add_argument("--keras-hub", default=".venv-keras-hub/bin/python", help="a Python that has it")
    parser.add_argument("--compile", action="store_true", help="run transformers under torch.compile")
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--steps", type=int, default=5, help="in each turn")
    args = parser.parse_args()

    manifest = read_manifest(args.dataset)
    batches = [(*x, *y) for x, y in islice(read_batches(args.dataset, "train", BATCH), args.steps)]
    ids, segments, labels, has_next = map(np.stack, zip(*batches, strict=True))
    for size in args.models:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/batches.npz", ids=ids, segments=segments, labels=labels, has_next=has_next)
            peer = f"{folder}/batches.npz", *_layers_and_width(size), manifest.vocab_size
            commands = {
                "maskmill": contender(
                    sys.executable, "pretrain_maskmill", args.dataset, size, args.steps, folder, "tensorflow"
                ),
                "keras-hub, XLA": contender(args.keras_hub, "pretrain_keras_hub", *peer),
                "transformers": contender(
                    args.transformers, "pretrain_transformers", *peer, int(args.compile)
                ),
                "matmul": contender(sys.executable, "matmul"),
            }
            _, rates = race(commands, args.turns)
        peak = rates.pop("matmul")["operations"]
        ours = rates["maskmill"]["tokens"]
        print(f"{size}, batch {BATCH} x {ids.shape[-1]}, float32")
        for name, rate in rates.items():
            print(f"  {name:<24}{rate['tokens']:8,.0f} tokens/s   maskmill is {ours / rate['tokens']:.2f}x")
        work = operations_per_token(size, ids.shape[-1], manifest.vocab_size, labels[..., 1].mean())
        print(
            f"  maskmill reaches {ours * work / peak:.0%} of the {peak / 1e9:.0f} GFLOP/s of a large matmul"
        )


if __name__ == "__main__":
    main()
