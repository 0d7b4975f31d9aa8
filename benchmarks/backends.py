"""JAX beside TensorFlow, in the real `pretrain` command: python -m benchmarks.backends DATASET"""

import argparse
import os
import sys
import tempfile

from benchmarks.race import contender, race
from trainer.models.sizes import SIZES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=os.path.abspath)
    parser.add_argument("--models", nargs="+", default=["tiny", "mini"], choices=SIZES)
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--steps", type=int, default=3, help="in each turn")
    args = parser.parse_args()

    for size in args.models:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = folder  # So the first run on JAX finds nothing compiled.
            commands = {
                name: contender(
                    sys.executable,
                    "pretrain_maskmill",
                    args.dataset,
                    size,
                    args.steps,
                    f"{folder}/{name}",
                    name.split()[0],
                )
                for name in ("tensorflow", "jax", "jax again")
            }
            first, rates = race(commands, args.turns)
        print(size)
        for name, rate in rates.items():
            ratio = rate["tokens"] / rates["tensorflow"]["tokens"]
            wait = first[name]["first_step"]
            print(f"  {name:<12}{rate['tokens']:8,.0f} tokens/s ({ratio:.2f}x), first step in {wait:.1f} s")


if __name__ == "__main__":
    main()
