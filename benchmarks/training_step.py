"""The training step on JAX beside transformers: python -m benchmarks.training_step [--small]

It makes up its model and its batches, so it needs neither TensorFlow, a dataset nor the network.
"""

import argparse
import json
import os
import sys

from benchmarks.race import contender, race

_SMALL = {"hidden_size": 128, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 256}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", default=["modernbert", "bert"], help="each at its base size")
    parser.add_argument("--lengths", nargs="+", type=int, default=[128, 512])
    parser.add_argument("--tokens", type=int, help="in a step (default: 32,768, or 1,024 with --small)")
    parser.add_argument("--small", action="store_true", help="three narrow layers in float32, for a CPU")
    parser.add_argument("--transformers", default=".venv-peer/bin/python", help="a Python that has it")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--steps", type=int, default=10, help="in each turn")
    args = parser.parse_args()

    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The two take turns on one device.
    for family in args.families:
        for length in args.lengths:
            job = {
                "config": {"model_type": family, **(_SMALL if args.small else {})},
                "shape": [(args.tokens or (1024 if args.small else 32768)) // length, length],
                "precision": "float32" if args.small else "bfloat16",
                "steps": args.steps,
            }
            commands = {
                "maskmill": contender(sys.executable, "step_maskmill", json.dumps(job)),
                "transformers": contender(args.transformers, "step_transformers", json.dumps(job)),
            }
            first, rates = race(commands, args.turns)
            print(f"{family}, batch {job['shape']}, {job['precision']}")
            for name, rate in rates.items():
                ratio = rate["tokens"] / rates["transformers"]["tokens"]
                wait = first[name]["seconds"]
                print(f"  {name:<14}{rate['tokens']:10,.0f} tokens/s ({ratio:.2f}x), first turn {wait:.0f} s")


if __name__ == "__main__":
    main()
