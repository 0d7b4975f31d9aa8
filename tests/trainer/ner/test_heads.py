"""Each head's loss and its gradients, against the enumeration of every tag sequence or span."""

import itertools
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from maskmill.annotations.tags import iob2_labels, spans_of
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.span_decoding import (
    PRIOR_LOGIT,
    QUERY_SIZE,
    ROTARY_SPEEDS,
    SCORES_PER_TYPE,
    SpanDecoder,
)
from maskmill.tagging.viterbi import allowed_transitions
from maskmill.words.spans import SpanArray
from tests import toy
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.supervision import Supervision
from trainer.ner.model.heads import HEADS

TYPES = ["A", "B"]
LABELS = iob2_labels(TYPES)
WORDS = 4


def supervision(spans, miss_rates, teacher=None):
    text = SimpleNamespace(word_count=WORDS, sentence_bounds=np.array([0, WORDS]))
    in_words = SpanArray.from_rows((type, start, end) for start, end, type in spans)
    return Supervision(text, in_words, np.tile(np.float32(miss_rates), (WORDS, 1)), teacher)


def loss_and_gradients(head, known, arrays):
    """`arrays` are one sentence's scores and then the CRF's weights. The sentence is padded."""
    padding = [(0, 2), (0, 0), (0, 0)]
    targets = {
        name: np.pad(np.float32(rows), padding[: rows.ndim])[None]
        for name, rows in head.targets(known).items()
    }
    weights = head.crf.weights if len(arrays) > 1 else []

    def loss(values):
        scores = keras.ops.pad(values[0], padding[:2], constant_values=3.0)[None]
        with keras.StatelessScope(list(zip(weights, values[1:], strict=True))):
            return head.losses(scores, targets, keras.ops.arange(WORDS + 2)[None] < WORDS)[0]

    values = [keras.ops.convert_to_tensor(array, "float32") for array in arrays]
    if keras.backend.backend() == "jax":
        import jax

        return jax.value_and_grad(loss)(values)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(values)
        value = loss(values)
    return value, tape.gradient(value, values)


def assert_matches(head, known, arrays, expected_loss):
    """Gradients are compared with central differences of the brute-force loss, in random directions."""
    loss, gradients = loss_and_gradients(head, known, arrays)
    assert float(loss) == pytest.approx(expected_loss(arrays), rel=1e-4, abs=1e-4)
    for direction in (
        [np.random.default_rng(seed).normal(size=a.shape) for a in arrays] for seed in range(3)
    ):
        above, below = (
            [a + step * d for a, d in zip(arrays, direction, strict=True)] for step in (1e-5, -1e-5)
        )
        slope = sum((np.asarray(g) * d).sum() for g, d in zip(gradients, direction, strict=True))
        assert slope == pytest.approx(
            (expected_loss(above) - expected_loss(below)) / 2e-5, rel=1e-3, abs=1e-3
        )


PATHS = np.array(list(itertools.product(range(len(LABELS)), repeat=WORDS)))


def path_probabilities(arrays):
    emissions, *crf = arrays
    scores = emissions[np.arange(WORDS), PATHS].sum(1)
    if crf:
        transitions, start, end = crf
        may_follow, may_start = allowed_transitions(LABELS)
        scores = (
            scores + start[PATHS[:, 0]] + transitions[PATHS[:, :-1], PATHS[:, 1:]].sum(1) + end[PATHS[:, -1]]
        )
        scores[~(may_start[PATHS[:, 0]] & may_follow[PATHS[:, :-1], PATHS[:, 1:]].all(1))] = -np.inf
    return np.exp(scores) / np.exp(scores).sum()


def random_head(kind, seed):
    rng = np.random.default_rng(seed)
    shapes = [(WORDS, 5), (5, 5), (5,), (5,)] if kind == "crf" else [(WORDS, 5)]
    return HEADS[kind](TaggerSettings(LABELS, 16, head=kind), 4), [rng.normal(size=shape) for shape in shapes]


KNOWN = [
    ([(1, 3, 0)], [0, 0]),
    ([(0, 1, 0)], [0, 1]),
    ([(2, 4, 1)], [0.5, 0.5]),
    ([], [1, 0.5]),
    ([(1, 2, 2)], [0.5, 0.5]),
]


@pytest.mark.parametrize(("spans", "miss_rates"), KNOWN)
def test_the_crf_loss_is_the_marginal_likelihood_of_the_given_spans(spans, miss_rates):
    def likelihood_of_labels(path):
        """All given spans must be entities, and every other entity must have been missed."""
        entities = {
            (start, end): TYPES.index(type) for type, start, end in spans_of([LABELS[tag] for tag in path])
        }
        found = [entities.pop((start, end), None) for start, end, _ in spans]
        is_consistent = all(
            each is not None and given in (each, 2) for each, (*_, given) in zip(found, spans, strict=True)
        )
        return is_consistent * np.prod([miss_rates[index] for index in entities.values()])

    likelihoods = np.array(list(map(likelihood_of_labels, PATHS)))
    head, arrays = random_head("crf", 0)
    assert_matches(
        head, supervision(spans, miss_rates), arrays, lambda a: -np.log(path_probabilities(a) @ likelihoods)
    )


@pytest.mark.parametrize(("spans", "miss_rates"), KNOWN)
def test_the_softmax_loss_is_the_marginal_likelihood_of_the_allowed_tags(spans, miss_rates):
    head, arrays = random_head("softmax", 1)
    known = supervision(spans, miss_rates)
    (weights,) = head.targets(known).values()
    likelihoods = weights[np.arange(WORDS), PATHS].prod(1)
    assert_matches(head, known, arrays, lambda a: -np.log(path_probabilities(a) @ likelihoods))


def test_with_partial_labels_a_softmax_pays_for_every_word_that_it_tags():
    head, _ = random_head("softmax", 0)
    weights = head.targets(supervision([], [0.5, 0.5]))["tag_weights"]
    assert (weights == [1, 0.5, 0.5, 0.5, 0.5]).all()


@pytest.mark.parametrize(("head", "expected"), [("span", [[0, 3, 0], [2, 3, 1]]), ("crf", [[0, 3, 0]])])
def test_an_old_taggers_span_inside_a_new_one_is_kept_if_the_head_can_learn_it(head, expected):
    predictor = SimpleNamespace(
        settings=SimpleNamespace(types=["B"], finds_nested=head == "span"),
        decode=lambda text: SimpleNamespace(spans=SpanArray.from_rows([(0, 2, 3)])),
    )
    old = OldTagger("old", SimpleNamespace(settings=predictor.settings, predictor=lambda: predictor))
    spans = old.fill_in(supervision([(0, 3, 0)], [0, 1]), TYPES).spans
    assert [[start, end, type] for type, start, end in spans.rows()] == expected


def test_with_full_labels_the_loss_is_the_plain_likelihood():
    head, arrays = random_head("crf", 2)
    loss, _ = loss_and_gradients(head, supervision([(1, 3, 0)], [0, 0]), arrays)
    head.crf.set_weights(arrays[1:])
    assert float(loss) == pytest.approx(
        -float(head.crf.log_likelihood(arrays[0][None], [[0, 1, 2, 0]])[0]), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["crf", "softmax"])
def test_a_teachers_probabilities_give_the_cross_entropy(kind):
    shares = {(0, 1, 2, 0): 0.6, (0, 3, 4, 0): 0.3, (0, 1, 0, 0): 0.1}
    teacher = sum(share * np.eye(5)[list(path)] for path, share in shares.items())
    numbers = np.ravel_multi_index(np.transpose(list(shares)), [5] * WORDS)
    head, arrays = random_head(kind, 3)
    known = supervision([], [0, 0], teacher)
    assert_matches(
        head, known, arrays, lambda a: -np.log(path_probabilities(a)[numbers]) @ list(shares.values())
    )


SPAN_SETTINGS = TaggerSettings(LABELS, 16, head="span", longest_span=3)


def span_probabilities(scores):
    """Rotates only the key, by the span's length, with an explicit matrix for each pair of values."""
    by_type = scores.reshape(len(scores), len(TYPES), SCORES_PER_TYPE)
    queries, keys = np.moveaxis(by_type[..., :-3].reshape(len(scores), len(TYPES), 2, -1, 2), 2, 0)
    before, inside, after = np.moveaxis(by_type[..., -3:], 2, 0)
    probabilities = {}
    for start, end in itertools.combinations(range(len(scores) + 1), 2):
        angles = (end - 1 - start) * ROTARY_SPEEDS
        rotations = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
        logits = np.einsum("cpi,ijp,cpj->c", queries[start], rotations, keys[end - 1]) / QUERY_SIZE**0.5
        logits += before[:start][-1:].sum(0) + inside[start:end].sum(0) + after[end:][:1].sum(0)
        if end - start <= SPAN_SETTINGS.longest_span:
            probabilities |= {
                (start, end, c): 1 / (1 + np.exp(-logit - PRIOR_LOGIT)) for c, logit in enumerate(logits)
            }
    return probabilities


@pytest.mark.parametrize("miss_rates", [[0, 0], [0.5, 1]])
def test_the_span_loss_with_nested_crossing_and_twice_typed_spans(miss_rates):
    spans = [(0, 3, 0), (0, 3, 1), (1, 2, 0), (2, 4, 1)]

    def expected(arrays):
        probabilities = span_probabilities(arrays[0]).items()
        return -sum(
            np.log(p if span in spans else 1 - p + p * miss_rates[span[2]]) for span, p in probabilities
        )

    scores = 2 * np.random.default_rng(0).normal(size=(WORDS, 2 * SCORES_PER_TYPE))
    assert_matches(HEADS["span"](SPAN_SETTINGS, 4), supervision(spans, miss_rates), [scores], expected)


def test_span_decoding_keeps_every_likely_span_of_each_sentence_in_order():
    scores = 3 * np.random.default_rng(1).normal(size=(12, 2 * SCORES_PER_TYPE)).astype(np.float32)
    expected = {
        (TYPES[index], offset + start, offset + end): probability
        for offset, size in ((0, 5), (5, 7))
        for (start, end, index), probability in span_probabilities(scores[offset : offset + size]).items()
        if probability > SPAN_SETTINGS.span_threshold
    }
    decoded = SpanDecoder(SPAN_SETTINGS).decode(scores, np.array([0, 5, 12]))
    spans = decoded.spans.to_spans(TYPES)
    assert len(expected) > 8
    assert spans == sorted(expected, key=lambda span: (span[1], -span[2], span[0]))
    assert decoded.scores == pytest.approx([expected[span] for span in spans], abs=1e-4)
    assert decoded.marginals.sum(1) == pytest.approx(1)


@pytest.mark.slow
def test_all_of_that_on_jax():
    program = f"import keras, pytest, sys; sys.exit(pytest.main(['-q', '-m', 'not slow', {__file__!r}]))"
    assert " passed" in toy.run("-c", program, env={"KERAS_BACKEND": "jax"}).out
