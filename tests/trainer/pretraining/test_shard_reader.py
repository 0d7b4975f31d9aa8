"""The input pipeline."""

import shutil
from collections import Counter

import pytest

from pipeline import InputError
from tests import toy
from trainer import load_dataset


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_load_dataset_gives_each_record_once(build, corpus, compression):
    folder = build(corpus, compression=compression, shards=5)
    batches, rows = list(load_dataset(folder, "train", 50)), toy.rows(folder)
    (masked, segments), (label, has_next) = batches[0]
    assert [t.shape for t in (masked, segments, label, has_next)] == [
        (50, 32),
        (50, 32),
        (50, 32, 2),
        (50, 1),
    ]
    assert has_next.dtype == "float32"
    assert Counter(bytes(row) for (masked, _), _ in batches for row in masked.numpy()) == Counter(
        map(bytes, rows.masked)
    )


def test_a_missing_or_truncated_shard_is_named(dataset, tmp_path):
    shard = next(shutil.copytree(dataset, tmp_path / "data").glob("train-00002*"))
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{shard.name}.*bytes where"):
        load_dataset(shard.parent)
    shard.unlink()
    with pytest.raises(InputError, match=f"{shard.name}: missing"):
        load_dataset(shard.parent)
