"""The input pipeline."""

import shutil
from collections import Counter

import numpy as np
import pytest

from pipeline import InputError
from tests import toy
from trainer import load_dataset
from trainer.pretraining.shard_reader import ShardReader


def taken(dataset, steps, name="masked"):
    return np.concatenate([batch[name] for batch in dataset.take(steps)])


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


def test_every_epoch_has_every_record_once_in_a_new_order(dataset):
    stored = toy.rows(dataset).masked.astype(np.int32)
    epochs = taken(ShardReader(str(dataset)).training_batches(3, 0, False, 0, 0, 3), len(stored)).reshape(
        3, *stored.shape
    )
    assert all(Counter(map(bytes, epoch)) == Counter(map(bytes, stored)) for epoch in epochs)
    assert (epochs[0] != epochs[1]).any(1).mean() > 0.9


def test_batches_are_the_same_from_any_start_and_for_any_share(dataset):
    records = ShardReader(str(dataset))
    whole = taken(records.training_batches(8, 5, True, 0, 0, 8), 40).reshape(40, 8, -1)
    for start, first, count in [(1, 0, 8), (11, 4, 4), (13, 2, 2), (33, 0, 4)]:
        part = taken(records.training_batches(8, 5, True, start, first, count), 7).reshape(7, count, -1)
        assert (part == whole[start : start + 7, first : first + count]).all()
    assert taken(records.training_batches(8, 5, True, 10**8, 0, 8), 1).shape == (
        8,
        16,
    )  # Nothing is replayed.


def test_remask_draws_afresh_by_the_datasets_rule(build, corpus):
    folder = build(corpus, masking="word", mask_rate=0.3, sequence_length=64)
    count = toy.manifest(folder)["splits"]["train"]["records"]
    batches = ShardReader(str(folder)).training_batches(count, 0, True, 0, 0, count)
    masked, original, selected = (taken(batches, 2, name) for name in ("masked", "original", "selected"))
    assert len(set(map(bytes, masked)) | set(map(bytes, toy.rows(folder).masked.astype("i")))) > 2.9 * count
    assert selected.sum() / (original > toy.MASK).sum() == pytest.approx(0.3, abs=0.01)
    inside = (original[:, 1:] >= toy.ID["##a"]) & (original[:, :-1] > toy.MASK)
    assert (selected[:, 1:] == selected[:, :-1])[inside].all() and (masked == original)[selected == 0].all()


def test_a_missing_or_truncated_shard_is_named(dataset, tmp_path):
    shard = next(shutil.copytree(dataset, tmp_path / "data").glob("train-00002*"))
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{shard.name}.*bytes where"):
        load_dataset(shard.parent)
    shard.unlink()
    with pytest.raises(InputError, match=f"{shard.name}: missing"):
        load_dataset(shard.parent)
