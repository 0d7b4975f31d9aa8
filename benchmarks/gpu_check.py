"""Checks a GPU set-up in about ten minutes: its arithmetic against the CPU's, each command, and its speed.

python -m benchmarks.gpu_check [--backend jax] [--transformers PYTHON] [--small]

It needs no download, and only the `cuda` or `jax-cuda` extra. The exit status is 1 if a check fails, if no
GPU is used, or if JAX doesn't use cuDNN's attention in 16 bits. `--small` tries the script without a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import trainer
from benchmarks.race import ROOT
from maskmill.dataset.example import ExampleEncoder
from maskmill.dataset.manifest import MANIFEST, TOKENIZER, Manifest, shard_name
from maskmill.dataset.settings import Settings
from maskmill.dataset.tfrecord import write_shard
from maskmill.sampling.masking import mask
from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.rows import Rows, frame_singles
from maskmill.tokenizer.definitions import BERT_SPECIAL_TOKENS, bert_definition
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.backends import exact_arithmetic, find_devices, load_keras
from trainer.backends.options import HardwareOptions

TOLERANCES = {"float32": 1e-4, "bfloat16": 5e-2, "float16": 1e-2}  # In relative norm.
LENGTH = 128
SAMPLE = ROOT / "examples/sample"


def hidden_states(backend: str | None, precision: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the output of random encoders, on padded and on packed rows, with the kernel that is chosen."""
    devices = find_devices(HardwareOptions(backend, "single", precision=precision))
    from keras import ops

    from trainer.models.encoder import BareEncoder
    from trainer.models.families import parse_config
    from trainer.models.sizes import SIZES
    from trainer.models.weights import fresh_matrices, named_weights

    ids = np.random.default_rng(0).integers(1, 1000, (4, LENGTH)) * (
        np.arange(LENGTH) < [[128], [90], [40], [7]]
    )
    packed = (1 + np.arange(LENGTH) // 50) * (ids > 0)
    for size in ("tiny", "modern-tiny"):
        config = parse_config(SIZES[size] | {"vocab_size": 1000, "initializer_range": 0.1}, size)
        model = BareEncoder(config, 0, devices.execution(config))
        weights = named_weights(model)
        for name, values in fresh_matrices(model, list(weights), 0).items():
            weights[name].assign(values)
        for layout, sequence_ids in (("padded", None), ("packed", ops.convert_to_tensor(packed, "int32"))):
            with exact_arithmetic():
                states = ops.cast(
                    model.encoder(ops.convert_to_tensor(ids, "int32"), None, sequence_ids), "float32"
                )
            yield f"{size}, {layout}, attention {devices.attention}", ops.convert_to_numpy(states)[ids > 0]


def verdict(passes: bool, what: str) -> bool:
    """Print the outcome of a check, and return it."""
    print(f"{'ok' if passes else 'FAILED':<7}{what}", flush=True)
    return passes


def check_arithmetic(backend: str | None, folder: Path, needs_cudnn: bool) -> bool:
    """Return whether each precision agrees with the CPU, and with `needs_cudnn`, 16 bits use that kernel."""
    command = [sys.executable, *sys.orig_argv[1:], "--reference", str(folder / "cpu.npy")]
    subprocess.run(command, check=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"})
    is_sound = True
    for precision, tolerance in TOLERANCES.items():
        for (name, found), expected in zip(
            hidden_states(backend, precision), np.load(folder / "cpu.npy"), strict=True
        ):
            error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
            lacks_cudnn = needs_cudnn and precision != "float32" and "attention plain" in name
            is_sound &= verdict(
                bool(error < tolerance) and not lacks_cudnn, f"{precision}, {name}: off by {error:.1e}"
            )
    return is_sound


def steady_rate(run: Path, unit: str) -> float:
    entries = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    rates = [entry[f"{unit}_per_second"] for entry in entries if entry["split"] == "train"]
    return median(rates[len(rates) // 2 :])


def write_dataset(folder: Path) -> None:
    """Write rows of random words from the sample, as `build` would. A GPU host needn't have Beam."""
    words = sorted(set((SAMPLE / "train.conll").read_text().lower().split()))
    tokenizer = Tokenizer(bert_definition([*BERT_SPECIAL_TOKENS, *words], lowercase=True), "the sample")
    vocabulary = tokenizer.vocabulary
    settings = Settings(sequence_length=LENGTH, no_next_sentence=True)
    rng = np.random.default_rng(0)
    folder.mkdir()
    splits = {}
    for split, count in {"train": 2400, "validation": 64}.items():
        tokens = rng.integers(
            len(BERT_SPECIAL_TOKENS), vocabulary.size, (count, settings.chunk_length), np.uint16
        )
        framed = frame_singles(tokens, np.full(count, settings.chunk_length), tokenizer.special)
        masks = mask(framed[0], vocabulary, settings.mask_rate, False, RandomStream(count))
        examples = ExampleEncoder(LENGTH, vocabulary.size).encode(Rows(*masks, *framed))
        splits[split] = [write_shard(str(folder), shard_name(split, 0, 1), [examples], settings.compression)]
    (folder / TOKENIZER).write_bytes(tokenizer.definition)
    stats = dict.fromkeys(("documents", "tokens", "tokens_dropped", "unknown_tokens", "skipped"), 0)
    manifest = Manifest(settings, {}, vocabulary.size, tokenizer.special, stats, splits)
    (folder / MANIFEST).write_bytes(manifest.to_json())


def run_commands(folder: Path, size: str, steps: int, batch_size: int, backend: str | None) -> None:
    write_dataset(folder / "data")
    common: dict[str, Any] = {"backend": backend, "strategy": "single"}
    trainer.pretrain(
        folder / "data",
        size,
        folder / "encoder",
        steps=steps,
        batch_size=batch_size,
        validate_every=steps,
        **common,
    )
    print(f"pretrain, {size}: {steady_rate(folder / 'encoder', 'tokens'):,.0f} tokens/s", flush=True)
    epochs = max(1, steps // 10)
    trainer.train_tagger(
        SAMPLE / "train.conll",
        folder / "encoder",
        folder / "tagger",
        dev=SAMPLE / "dev.conll",
        epochs=epochs,
        **common,
    )
    print(f"ner-train: {steady_rate(folder / 'tagger', 'words'):,.0f} words/s", flush=True)
    error = trainer.export(folder / "tagger", folder / "export", backend=backend)["relative_error"]
    print(f"export: off by {error:.1e}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["tensorflow", "jax"])
    parser.add_argument("--transformers", help="a Python that has it, to compare the speed of pre-training")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--reference", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.reference:
        np.save(args.reference, [states for _, states in hidden_states(args.backend, "float32")])
        return
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # transformers needs memory too.
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    devices = find_devices(HardwareOptions(args.backend, "single"))
    has_gpu = devices.kind != "CPU"
    if not (has_gpu or args.small):
        sys.exit(f"FAILED no GPU is in use, only {devices.describe()}. See docs/accelerators.md.")
    print(f"Checking {devices.describe()}." + ("" if has_gpu else " This says nothing of a GPU."), flush=True)
    size, steps, batch_size = ("tiny", 4, 4) if args.small else ("base", 100, 64)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        is_sound = check_arithmetic(args.backend, folder, needs_cudnn=has_gpu and load_keras() == "jax")
        run_commands(folder, size, steps, batch_size, args.backend)
        if args.transformers:
            script = ROOT / "benchmarks/contenders/mlm_transformers.py"
            subprocess.run(
                [args.transformers, script, folder / "encoder/model", str(batch_size), str(steps)], check=True
            )
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
