"""The convolutional tagger: a training batch, Keras and the export, beside a plain statement of it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import onnx
import pytest

import maskmill
import trainer
from maskmill.annotations.passage import Passage
from maskmill.tagging.export import Export
from maskmill.tagging.features import encoder_inputs, word_features
from maskmill.tagging.settings import Convolutions, TaggerSettings
from tests import toy
from tests.trainer import small_models

TEXTS = [*toy.documents(30, lengths=(1, 70)), "", "雪 w1 é 👩‍👩‍👧", "W1. W2" + "ab" * 20 + ". W3 w4."]
SETTINGS = TaggerSettings(
    ["O", "B-X", "I-X"],
    max_length=24,
    units="words",
    architecture="cnn",
    convolutions=Convolutions(width=12, dilations=(1, 3, 2)),
    head="crf",
    features=("case_ids", "shape_ids", "gap_ids"),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, vocab):
    """A CNN with random weights, as `model`, and its export."""
    from trainer.models.weights import snapshot
    from trainer.ner.model.cnn import CnnTagger

    folder = tmp_path_factory.mktemp("cnn")
    start = small_models.stored("bert", vocab)
    model = CnnTagger(start.config, start.tokenizer, SETTINGS)
    model.start_from(start, 0)
    random = np.random.default_rng(0)
    tensors = snapshot(model.weights())
    noisy = {name: each + random.normal(0, 0.2, each.shape).astype("f4") for name, each in tensors.items()}
    model.save(str(folder / "model"), noisy, SETTINGS)
    assert trainer.export(folder / "model", folder / "export")["agreement"] == 1
    return folder


@pytest.fixture(scope="module")
def model(folder):
    from trainer.models.folder import read_model
    from trainer.ner.model.architectures import load_tagger

    return load_tagger(read_model(str(folder / "model")))


@pytest.fixture(scope="module")
def text(model):
    return model.predictor().tokenize([[Passage(each)] for each in TEXTS])


@pytest.fixture(scope="module")
def expected(model, text):
    """The scores of the text's words, computed one sentence and one word at a time."""
    weights = {name: np.array(each.numpy(), float) for name, each in model.weights().items()}
    features = word_features(text, SETTINGS, None)

    def linear(name, values):
        return weights[f"{name}.weight"] @ values + weights[f"{name}.bias"]

    def norm(name, values):
        return (values - values.mean()) / values.std() * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def embed(word):
        tokens = text.token_ids[text.first_token[word] : text.first_token[word + 1]]
        sampled = tokens[np.rint(np.linspace(0, len(tokens) - 1, 8)).astype(int)]
        rows = weights["bert.embeddings.word_embeddings.weight"][sampled]
        pooled = norm("cnn.pooling.norm", np.concatenate([rows[0], rows.mean(0), rows[-1]]))
        of_features = sum(weights[f"features.{name}.weight"][ids[word]] for name, ids in features.items())
        return norm("cnn.norm", linear("cnn.pooling.linear", pooled) + of_features)

    def convolve(hidden, word, name, dilation):
        seen = [hidden.get(word + step, np.zeros(12)) for step in (-dilation, 0, dilation)]
        return norm(f"{name}.norm", hidden[word] + linear(f"{name}.linear", np.concatenate(seen)).clip(0))

    scores = []
    for start, end in pairwise(text.sentence_bounds):
        hidden = {word: embed(word) for word in range(start, end)}
        for number, dilation in enumerate(SETTINGS.convolutions.dilations):
            name = f"cnn.convolutions.{number}"
            hidden = {word: convolve(hidden, word, name, dilation) for word in hidden}
        scores += [linear("classifier", state) for state in hidden.values()]
    return np.array(scores)


def test_keras_and_the_export_score_each_sentence_as_if_it_were_alone(folder, model, text, expected):
    assert np.diff(text.first_token).max() > 8
    for predictor in (model.predictor(), Export.load(str(folder / "export"), 1).predictor()):
        np.testing.assert_allclose(predictor.word_scores(text), expected, atol=1e-3)
    for name in ("words.onnx", "model.onnx"):
        onnx.checker.check_model(folder / "export" / name, full_check=True)


def test_a_packed_training_batch_is_scored_alike(model, text, expected):
    from keras import ops

    from maskmill.tagging.windows import locate_words, make_windows, write_windows
    from maskmill.words.arrays import concat_ranges

    # The sentences lie backwards in the batch, with padding between them and after their words.
    windows = make_windows(text, 1000, context=0)
    offsets = np.cumsum(windows.lengths[::-1] + 1)[::-1] - windows.lengths - 1
    inputs = encoder_inputs(text, word_features(text, SETTINGS, None))
    batch = {name: np.zeros(sum(windows.lengths + 1), np.int32) for name in [*inputs, "sequence_ids"]}
    write_windows(batch, inputs, windows, offsets, model.tokenizer.special)
    numbers = np.repeat(np.arange(len(offsets)) + 1, windows.lengths)
    batch["sequence_ids"][concat_ranges(offsets, windows.lengths)] = numbers
    positions = np.pad(locate_words(text.first_token, windows, offsets, "first").token_positions, (0, 5))

    tensors = {name: ops.convert_to_tensor(values[None]) for name, values in batch.items()}
    scores = model.token_scores(tensors, ops.cast(positions, "int32"), None, tensors["sequence_ids"])
    np.testing.assert_allclose(np.array(scores)[:-5], expected, atol=1e-3)


@pytest.mark.parametrize("int8", [False, True])
def test_no_digit_depends_on_the_cache_the_batch_or_the_threads(folder, tmp_path, text, expected, int8):
    trainer.export(folder / "model", tmp_path / "out", int8=int8)
    predictor = Export.load(str(tmp_path / "out"), 2).predictor()
    together = predictor.word_scores(text)
    assert np.linalg.norm(together - expected) < 0.03 * np.linalg.norm(expected)

    for words_at_once in (1, 7, 100):
        predictor.scorer.word_vectors._capacity = 5
        in_pieces = replace(predictor, scorer=replace(predictor.scorer, words_at_once=words_at_once))
        assert np.array_equal(in_pieces.word_scores(text), together)
    alone = [predictor.tokenize([[Passage(each)]]) for each in TEXTS if each]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(np.concatenate(list(threads.map(predictor.word_scores, alone))), together)


def test_the_export_finds_the_models_entities(folder):
    found, wanted = (
        [vars(entity) for entities in tagger.tag_all(TEXTS) for entity in entities]
        for tagger in (maskmill.Tagger(folder / "export"), trainer.Tagger(folder / "model"))
    )
    assert len(found) > 20
    assert found == [pytest.approx(entity, abs=1e-3) for entity in wanted]


@pytest.mark.parametrize("flag", [["--context", 1], ["--pooling", "mean"], ["--no-crf"]])
def test_what_it_cannot_do_is_refused_before_training(train_command, flags, tmp_path, flag):
    refusal = train_command(*flags, "--output", tmp_path, "--architecture", "cnn", *flag, status=2).err
    assert f"A CNN can't take {flag[0]}" in refusal
    assert not (tmp_path / "checkpoints").exists()


def test_it_is_refused_where_a_transformer_is_needed(train_command, flags, folder, dataset, tmp_path):
    given = "--model", folder / "model"
    for command in [
        ("ner-train", *flags[3:], *given, "--output", tmp_path, "--architecture", "transformer"),
        ("pretrain", *given, "--data", dataset, "--output", tmp_path, "--steps", 1),
    ]:
        assert "is a cnn tagger, and has no transformer" in train_command(*command, status=2).err
    assert (
        "transformer, cnn" in train_command(*flags, "--output", tmp_path, "--architecture", "x", status=2).err
    )
