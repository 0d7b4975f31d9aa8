"""The order of training batches, from one dataset or several."""

import gc
from collections import Counter

import numpy as np
import pytest

import trainer
from pipeline import InputError
from tests import toy
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.shard_reader import ShardReader


def mixture(*folders, weights=()):
    return Mixture([ShardReader(str(folder)) for folder in folders], weights)


@pytest.fixture
def other(build):
    return build(toy.documents(30, seed=1, lengths=(2, 35)), sequence_length=16, mask_rate=0.5)


def taken(dataset, steps, name="masked"):
    return np.concatenate([batch[name] for batch in dataset.take(steps)])


def test_every_epoch_has_every_record_once_in_a_new_order(dataset):
    stored = toy.rows(dataset).masked.astype(np.int32)
    epochs = taken(mixture(dataset).batches(3, 0, None, 0, 0, 3), len(stored)).reshape(3, *stored.shape)
    assert all(Counter(map(bytes, epoch)) == Counter(map(bytes, stored)) for epoch in epochs)
    assert (epochs[0] != epochs[1]).any(1).mean() > 0.9


@pytest.mark.parametrize("mixed", [False, True])
def test_batches_are_the_same_from_any_start_and_for_any_share(dataset, other, mixed):
    data = mixture(dataset, other, weights=(2, 3)) if mixed else mixture(dataset)
    rates = [0.15, 0.3][: len(data.readers)]
    whole = taken(data.batches(8, 5, rates, 0, 0, 8), 40).reshape(40, 8, -1)
    for start, first, count in [(1, 0, 8), (11, 4, 4), (13, 2, 2), (33, 0, 4)]:
        part = taken(data.batches(8, 5, rates, start, first, count), 7).reshape(7, count, -1)
        assert (part == whole[start : start + 7, first : first + count]).all()
    assert taken(data.batches(8, 5, rates, 10**8, 0, 8), 1).shape == (
        8,
        16,
    )  # Nothing is replayed.


def test_remask_draws_afresh_by_the_datasets_rule(build, corpus):
    folder = build(corpus, masking="word", mask_rate=0.3, sequence_length=64)
    count = toy.manifest(folder)["splits"]["train"]["records"]
    batches = mixture(folder).batches(count, 0, [0.3], 0, 0, count)
    masked, original, selected = (taken(batches, 2, name) for name in ("masked", "original", "selected"))
    assert len(set(map(bytes, masked)) | set(map(bytes, toy.rows(folder).masked.astype("i")))) > 2.9 * count
    assert selected.sum() / (original > toy.MASK).sum() == pytest.approx(0.3, abs=0.01)
    inside = (original[:, 1:] >= toy.ID["##a"]) & (original[:, :-1] > toy.MASK)
    assert (selected[:, 1:] == selected[:, :-1])[inside].all() and (masked == original)[selected == 0].all()


def test_a_mixture_outlives_a_garbage_collection(dataset, other):
    batches = mixture(dataset, other).batches(8, 0, None, 0, 0, 8)
    gc.collect()
    assert len(taken(batches, 3)) == 24


def test_a_dataset_with_a_tiny_weight_gives_its_share_and_no_more(dataset, other):
    batches = mixture(dataset, other, weights=(100_000, 1)).batches(100, 0, None, 450, 0, 100)
    of_other = set(map(bytes, toy.rows(other).masked.astype(np.int32)))
    positions = [45_000 + n for n, row in enumerate(taken(batches, 100)) if bytes(row) in of_other]
    assert positions == [50_000]


def test_a_mixture_takes_three_rows_of_one_to_one_of_the_other_each_masked_by_its_own_rule(dataset, other):
    batches = mixture(dataset, other, weights=(3, 1)).batches(8, 0, (0.15, 0.5), 0, 0, 8)
    original, selected = taken(batches, 100, "original"), taken(batches, 100, "selected")
    of_other = set(map(bytes, toy.rows(other).original.astype(np.int32)))
    is_other = np.array([bytes(row) in of_other for row in original])
    assert (is_other.reshape(100, 8).sum(1) == 2).all()
    rates = [selected[rows].sum() / (original[rows] > toy.MASK).sum() for rows in (~is_other, is_other)]
    assert rates == pytest.approx([0.17, 0.5], abs=0.03)  # A short row gets one mask at least.


def test_datasets_that_do_not_mix_are_refused(dataset, other, build, corpus):
    with pytest.raises(InputError, match="--weights has 1 numbers"):
        mixture(dataset, other, weights=(3,))
    with pytest.raises(InputError, match="one --sequence-length"):
        mixture(dataset, build(corpus))


def test_isolated_documents_are_numbered_from_their_cls(build):
    folder = build(toy.documents(40, lengths=(2, 9)), pack=True, no_next_sentence=True, isolate=True)
    batch = next(mixture(folder).batches(4, 0, None, 0, 0, 4).as_numpy_iterator())
    for ids, documents in zip(batch["original"], batch["sequence_ids"], strict=True):
        assert documents.max() > 1 and ((documents == 0) == (ids == toy.PAD)).all()
        for number in range(1, documents.max() + 1):
            first, *text, last = ids[documents == number]
            assert (first, last) == (toy.CLS, toy.SEP) and min(text) > toy.MASK


def test_an_appended_dataset_is_mixed_evenly_and_a_run_keeps_to_its_first_rows(vocab, tmp_path):
    def append(seed, documents):
        toy.write_jsonl(tmp_path / f"{seed}.jsonl", toy.documents(documents, seed, (20, 60)))
        toy.build_directly(f"{tmp_path}/*.jsonl", tmp_path / "data", vocab, append=True)
        return ShardReader(str(tmp_path / "data"))

    first = append(0, 40)
    old_order = list(first.endless(0, 7).take(200).as_numpy_iterator())
    old_rows = set(first.once("train").as_numpy_iterator())
    grown = append(1, 9)
    rows = grown.manifest.records("train")
    endless = grown.endless(0, 0)
    gc.collect()
    epochs = list(endless.take(2 * rows).as_numpy_iterator())
    for epoch in (list(grown.once("train").as_numpy_iterator()), epochs[:rows], epochs[rows:]):
        assert len(set(epoch)) == rows
        is_old = np.array([row in old_rows for row in epoch])
        assert np.abs(is_old.cumsum() - len(old_rows) / rows * np.arange(1, rows + 1)).max() < 1
    assert list(grown.endless(0, 31).take(50).as_numpy_iterator()) == epochs[31:81]

    resumed = ShardReader(grown.folder, begun_with=f"another dataset; {first.fingerprint()}")
    assert resumed.fingerprint() == first.fingerprint()
    assert list(resumed.endless(0, 7).take(200).as_numpy_iterator()) == old_order


@pytest.mark.slow
def test_a_run_from_before_an_append_is_resumed_and_a_new_one_takes_all(vocab, micro, caplog, tmp_path):
    def append(seed):
        toy.write_jsonl(tmp_path / f"{seed}.jsonl", toy.documents(20, seed, (20, 60)))
        flags = {"sequence_length": 16, "validation_fraction": 0.2, "append": True}
        toy.build_directly(f"{tmp_path}/*.jsonl", tmp_path / "data", vocab, **flags)

    def epochs(run):
        return trainer.pretrain(tmp_path / "data", micro, tmp_path / run, steps=2, batch_size=4)["epochs"]

    caplog.set_level("INFO", "maskmill")
    append(0)
    first = epochs("run")
    append(1)
    assert epochs("run") == first
    assert "keeps to the rows that it began with" in caplog.text
    assert epochs("new") != first
