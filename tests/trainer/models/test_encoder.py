"""What the encoder promises, in every family."""

import numpy as np
import pytest

from tests.trainer import small_models
from trainer.models import attention
from trainer.pretraining.model import PretrainingModel

IDS = np.random.default_rng(0).integers(5, 200, (2, 20), np.int32)


@pytest.fixture(scope="module", params=small_models.DISTINCT)
def encoder(request, vocab):
    return PretrainingModel.load(small_models.stored(request.param, vocab)).encoder


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_chosen_positions_are_those_of_the_whole(encoder):
    assert_close(
        encoder(IDS, token_positions=np.array([3, 39, 3])), np.reshape(encoder(IDS), (40, -1))[[3, 39, 3]]
    )


def test_padding_changes_nothing(encoder):
    assert_close(encoder(np.pad(IDS, [(0, 0), (0, 9)]))[:, :20], encoder(IDS))


def test_a_packed_document_has_the_states_that_it_has_alone(encoder):
    documents = np.array([[1] * 7 + [2] * 13, [1] * 3 + [2] * 9 + [3] * 4 + [0] * 4], np.int32)
    packed = np.asarray(encoder(IDS * (documents > 0), sequence_ids=documents))
    for row, number in ((0, 1), (0, 2), (1, 2), (1, 3)):
        own = documents[row] == number
        assert_close(packed[row, own], encoder(IDS[row, own][None])[0])


def test_segments_count_only_where_the_model_has_two(encoder):
    differs = np.abs(encoder(IDS, np.ones_like(IDS)) - encoder(IDS)).max() > 1e-3
    assert differs == (encoder.config.model_type in ("bert", "electra"))


def test_roberta_has_two_positions_fewer_than_its_table(vocab):
    assert (
        small_models.stored("roberta", vocab, pad_token_id=1, max_position_embeddings=514).config.max_length
        == 512
    )


def test_long_rows_in_bands_give_what_one_band_does(vocab, monkeypatch):
    stored = small_models.stored("modernbert", vocab, max_position_embeddings=8192)
    encoder, ids = PretrainingModel.load(stored).encoder, np.random.default_rng(0).integers(5, 200, (1, 1300))
    banded = encoder(ids)
    monkeypatch.setattr(attention, "_QUERIES_AT_ONCE", 1300)
    assert_close(banded, encoder(ids))
