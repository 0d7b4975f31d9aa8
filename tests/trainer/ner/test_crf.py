"""The CRF against the enumeration of every path."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from maskmill.annotations.tags import iob2_labels, spans_of, tags_of
from maskmill.tagging.viterbi import allowed_transitions
from tests import toy
from trainer import CRF

LABELS = iob2_labels(["LOC", "PER"])


def random_crf(rng, tags, constrained):
    allowed = [rng.random(shape) < (0.7 if constrained else 1) for shape in ((tags, tags), tags, tags)]
    allowed[0][0, 0] = allowed[1][0] = allowed[2][0] = True
    crf = CRF(tags, *allowed)
    crf.set_weights([rng.normal(size=weight.shape) for weight in crf.weights])
    return crf, [
        np.where(mask, weight, -np.inf) for mask, weight in zip(allowed, crf.get_weights(), strict=True)
    ]


def enumerate_paths(emissions, transitions, start, end):
    paths = np.array(list(itertools.product(range(len(start)), repeat=len(emissions))))
    own = emissions[np.arange(len(emissions)), paths].sum(1)
    return paths, own + transitions[paths[:, :-1], paths[:, 1:]].sum(1) + start[paths[:, 0]] + end[
        paths[:, -1]
    ]


@pytest.mark.parametrize("seed", range(20))
def test_against_brute_force_with_any_padding_and_neighbours(seed):
    rng = np.random.default_rng(seed)
    tags, size = rng.integers(1, 5), rng.integers(1, 7)
    crf, weights = random_crf(rng, tags, seed % 2)
    lengths = rng.integers(0, size + 1, 5)
    mask = np.arange(size) < lengths[:, None]
    mask = rng.permuted(mask, axis=1) if seed % 3 == 0 else mask  # Padding on the left and in the middle.
    emissions = np.where(mask[..., None], 3 * rng.normal(size=(5, size, tags)), np.nan).astype("f")
    given = lengths if seed % 3 == 1 else mask
    (best, score), marginals = (
        map(np.asarray, crf.viterbi(emissions, given)),
        np.asarray(crf.marginals(emissions, given)),
    )
    log_z, likelihood = (
        crf.log_partition(emissions, given),
        crf.log_likelihood(emissions, np.where(mask, best, -100), given),
    )
    assert not marginals[~mask].any() and not best[~mask].any()
    for row, real in enumerate(mask):
        if not real.any():
            assert (log_z[row], score[row], likelihood[row]) == (0, 0, 0)
            continue
        paths, scores = enumerate_paths(emissions[row, real].astype(float), *weights)
        total = np.logaddexp.reduce(scores)
        expected = np.einsum("p,ptk->tk", np.exp(scores - total), np.eye(tags)[paths])
        assert best[row, real].tolist() == paths[scores.argmax()].tolist()
        np.testing.assert_allclose(
            [log_z[row], score[row], likelihood[row]], [total, scores.max(), scores.max() - total], atol=1e-4
        )
        np.testing.assert_allclose(marginals[row, real], expected, atol=1e-5)


def test_under_xla_the_gradient_of_the_partition_is_the_marginals():
    rng = np.random.default_rng(0)
    crf, _ = random_crf(rng, 4, True)

    @tf.function(jit_compile=True)
    def everything(emissions, lengths):
        with tf.GradientTape() as tape:
            tape.watch(emissions)
            log_z = crf.log_partition(emissions, lengths)
        return *tape.gradient(log_z, [emissions, crf.transitions]), crf.viterbi(emissions, lengths)[0]

    emissions, lengths = tf.constant(rng.normal(size=(3, 600, 4)), tf.float32), tf.constant([600, 1, 17])
    gradient, of_transitions, best = everything(emissions, lengths)
    marginals = tf.function(crf.marginals)(emissions, lengths)
    np.testing.assert_allclose(gradient, marginals, atol=1e-4)
    np.testing.assert_allclose(np.sum(marginals[0], -1), 1, atol=1e-5)
    assert (best.numpy()[2, :17] == crf.viterbi(emissions[2:, :17])[0].numpy()[0]).all()
    assert not of_transitions.numpy()[~np.array(crf.get_config()["allowed_transitions"])].any()


@pytest.mark.parametrize("scale", [1, 1e4, 1e12])
def test_no_scores_make_an_illegal_sequence(scale):
    rng, crf = np.random.default_rng(0), CRF(5, *allowed_transitions(LABELS))
    crf.set_weights([scale * rng.normal(size=weight.shape) for weight in crf.weights])
    for path in crf.viterbi(scale * (rng.normal(size=(200, 12, 5)) + np.array([0, 0, 2, 0, 2])))[0].numpy():
        tags = [LABELS[tag] for tag in path]
        assert tags_of(spans_of(tags), len(tags)) == tags


@pytest.mark.parametrize(("policy", "xla"), [("float32", True), ("mixed_float16", False)])
@pytest.mark.slow
def test_plain_fit_save_and_reload(tmp_path, policy, xla):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    ids = rng.integers(1, 3, (64, 6)) * (np.arange(6) < rng.integers(1, 7, (64, 1)))
    gold = np.where(
        ids == 2, 1 + (np.pad(ids, [(0, 0), (1, 0)])[:, :-1] == 2), 0
    )  # Only a CRF can tell B from I.
    keras.config.set_dtype_policy(policy)
    try:
        words, tags = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
        emissions, crf = (
            keras.layers.Embedding(3, 3, mask_zero=True)(words),
            CRF(3, *allowed_transitions(LABELS[:3])),
        )
        trainee, tagger = keras.Model([words, tags], crf(emissions, tags)), keras.Model(words, crf(emissions))
    finally:
        keras.config.set_dtype_policy("float32")
    trainee.compile(keras.optimizers.Adam(0.2), jit_compile=xla, auto_scale_loss=False)
    trainee.fit([ids, np.where(ids, gold, 2)], epochs=10, verbose=0)
    assert crf.compute_dtype == "float32"
    for name, model in {"trainee": trainee, "tagger": tagger}.items():
        model.save(tmp_path / f"{name}.keras")
    assert (keras.models.load_model(tmp_path / "tagger.keras").predict(ids, verbose=0) == gold).all()
    assert keras.models.load_model(tmp_path / "trainee.keras").evaluate([ids, gold], verbose=0) < 0.2
    if xla:  # In a new process too, whichever is imported first.
        program = (
            "import trainer, keras, sys; print(keras.models.load_model(sys.argv[1]).layers[-1].num_tags)"
        )
        assert toy.run("-c", program, tmp_path / "tagger.keras").out == "3\n"


@pytest.mark.parametrize(("seed", "size", "scale"), [(0, 1, 1), (1, 9, 1), (2, 40, 5)])
def test_the_training_loss_and_its_gradients_are_those_of_the_likelihood(seed, size, scale):
    rng, crf = np.random.default_rng(seed), CRF(len(LABELS), *allowed_transitions(LABELS))
    crf.set_weights([rng.normal(size=weight.shape) for weight in crf.weights])
    emissions = tf.constant(scale * rng.normal(size=(4, size, len(LABELS))), tf.float32)
    real = tf.constant(np.arange(size) < np.array([[size], [size // 2], [1], [0]]))
    tags = crf.viterbi(rng.normal(size=emissions.shape), real)[0]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(emissions)
        fast, exact = crf.training_losses(emissions, tags, real), -crf.log_likelihood(emissions, tags, real)
    np.testing.assert_allclose(fast, exact, rtol=1e-5, atol=1e-4)
    inputs = [emissions, *(weight.value for weight in crf.weights)]
    for ours, theirs in zip(tape.gradient(fast, inputs), tape.gradient(exact, inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
