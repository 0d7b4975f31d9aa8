"""The chunked loss against the plain, public one."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests import toy
from trainer import MaskedPenalizedSparseCategoricalCrossentropy as Loss
from trainer.models.dropout import as_seed
from trainer.models.folder import read_model
from trainer.models.weights import named_weights
from trainer.pretraining import label_slots
from trainer.pretraining.masked_lm import MaskedLmLoss
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.shard_reader import ShardReader


@pytest.fixture(scope="module")
def model(micro):
    return PretrainingModel.load(read_model(str(micro)), dropout=0.0)


@pytest.fixture
def batch(dataset):
    return next(iter(Mixture([ShardReader(str(dataset))]).batches(8, 0, None, 0, 0, 8)))


def chunked(model, batch):
    loss = MaskedLmLoss(model, 0.15, 0.3, has_pairs=True)
    turns = [loss(batch, as_seed(0), tf.constant(turn)) for turn in range(max(1, loss.turns(batch)))]
    return sum(sums["loss"] for sums in turns) / sum(sums["rows"] for sums in turns)


@pytest.mark.parametrize("usual_chunk", [1024, 8])
@pytest.mark.parametrize("chosen", ["stored", "everything", "nothing"])
def test_the_chunked_loss_is_the_plain_one_and_drops_no_label(model, batch, monkeypatch, chosen, usual_chunk):
    monkeypatch.setattr(label_slots, "_USUAL_CHUNK_SIZE", usual_chunk)
    if chosen != "stored":
        batch["selected"] = tf.cast((batch["original"] > toy.MASK) & (chosen == "everything"), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        hidden = model.encoder(batch["masked"], batch["segments"])
        label = tf.stack([batch["original"], tf.cast(batch["selected"], tf.int32)], -1)
        expected = Loss(0.3, from_logits=True)(label, model.token_logits(hidden))
        follows = tf.nn.softmax(model.next_sentence_logits(hidden[:, 0]))[:, 0]
        expected += keras.losses.binary_crossentropy(batch["has_next"], follows)
        found = chunked(model, batch)
    assert float(found) == pytest.approx(float(expected), rel=1e-5)
    weights = [weight.value for weight in named_weights(model).values()]
    for ours, plain in zip(tape.gradient(found, weights), tape.gradient(expected, weights), strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, (ours, plain)), atol=1e-5, equal_nan=False)


def test_more_padding_gives_the_same_loss(model, batch):
    padded = {
        name: tf.pad(rows, [[0, 0], [0, 9]]) if rows.ndim == 2 else rows for name, rows in batch.items()
    }
    assert float(chunked(model, padded)) == pytest.approx(float(chunked(model, batch)), rel=1e-5)
