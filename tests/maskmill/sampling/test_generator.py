"""`BatchGeneratorForBERT`."""

import numpy as np
import pytest

from pipeline import BatchGeneratorForBERT, InputError
from tests import toy
from tests.toy import CLS, MASK, SEP


def generator(batch_size=8, seed=0, **changes):
    rng = np.random.default_rng(0)
    arguments = {"sequence_length": 23, "batch_size": batch_size, "seed": seed} | changes
    return BatchGeneratorForBERT(
        lambda k: rng.integers(5, 90_000) + np.arange(k), 1000, SEP, CLS, MASK, 5, 99_999, **arguments
    )


@pytest.mark.parametrize("batch_size", [1, 7, 100])
def test_generator_rows(batch_size):
    samples = [
        sample for sample, _ in zip(generator(batch_size).generate_samples(), range(2000), strict=False)
    ]
    for has_next, selected, sequence, segment, masked in samples:
        a, b = toy.parts(sequence)
        assert has_next == (b[0] == a[-1] + 1) and 5 <= len(a) <= 15 and len(a) + len(b) == 20
        assert segment.sum() == len(b) + 1 and selected.any() and (masked == sequence)[selected == 0].all()
    assert np.mean([sample[0] for sample in samples]) == pytest.approx(0.5, abs=0.03)


def test_generator_batches():
    (masked, segments), (label, has_next) = next(generator().generate_batches())
    assert (masked.shape, segments.shape, label.shape, has_next.shape) == (
        (8, 23),
        (8, 23),
        (8, 23, 2),
        (8, 1),
    )
    assert has_next.dtype == np.float32
    assert (next(generator().generate_batches())[0][0] == masked).all()
    assert (next(generator(seed=1).generate_batches())[0][0] != masked).any()
    assert (generator().steps_per_epoch, generator(500).steps_per_epoch) == (5, 1)
    for bad in ({"sequence_length": 4}, {"sentence_min_span": 0.6}, {"batch_size": 0}):
        with pytest.raises(InputError, match=next(iter(bad))):
            generator(**bad)
