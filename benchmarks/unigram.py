"""The pooled perplexity of guessing by token frequency alone: python -m benchmarks.unigram DATASET"""

import argparse

import numpy as np

from maskmill.dataset.manifest import read_manifest
from pipeline import read_batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    folder = parser.parse_args().dataset
    manifest = read_manifest(folder)
    counts = np.ones(manifest.vocab_size)
    for _, (label, _) in read_batches(folder, "train", 4096):
        counts += np.bincount(label[..., 0].ravel(), minlength=len(counts))
    counts[list(vars(manifest.special_tokens).values())] = 1
    targets = [label[label[..., 1] == 1, 0] for _, (label, _) in read_batches(folder, "validation", 4096)]
    print(f"{np.exp(-np.log(counts / counts.sum())[np.concatenate(targets)].mean()):,.1f}")


if __name__ == "__main__":
    main()
