"""The trainer as a library."""

import json
import math
import signal
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

import trainer
from pipeline import BatchGeneratorForBERT, InputError
from tests import toy
from tests.trainer import small_models


@pytest.mark.slow
@pytest.mark.usefixtures("no_autotuning")
def test_a_run_in_a_thread_leaves_the_process_as_it_was(dataset, vocab, tmp_path, capfd, caplog):
    """The model has no next-sentence head and no segments, and the dataset has both."""
    model = small_models.write(tmp_path / "model", "modernbert", vocab)
    caplog.set_level("INFO", "maskmill")
    handler, flags = signal.getsignal(signal.SIGINT), {"steps": 30, "batch_size": 8, "precision": "bfloat16"}
    capfd.readouterr()
    with ThreadPoolExecutor(1) as thread:
        scores = thread.submit(trainer.pretrain, dataset, model, tmp_path / "run", **flags).result()
    assert trainer.pretrain(dataset, model, tmp_path / "run", **flags) == json.loads(json.dumps(scores))
    assert "Resuming" in caplog.text and not capfd.readouterr().out
    assert keras.config.dtype_policy().name == "float32" and signal.getsignal(signal.SIGINT) is handler
    assert scores["next_sentence_accuracy"] is None
    again = trainer.evaluate(dataset, tmp_path / "run")["pooled_perplexity"]
    assert again == pytest.approx(scores["datasets"][str(dataset)]["pooled_perplexity"], rel=0.02)


@pytest.mark.parametrize(
    ("flags", "message"),
    [({"step": 3}, "Did you mean steps"), ({"steps": "3"}, "--steps must be of type int")],
)
def test_a_wrong_keyword_is_refused(dataset, micro, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        trainer.pretrain(dataset, micro, tmp_path, **flags)


def test_a_stored_model_trains_in_plain_keras_and_saves(micro, tmp_path):
    ids = np.arange(5000) % 9 + 5
    starts = np.random.default_rng(0)

    def sampler(count):
        return ids[starts.integers(1000) :][:count]

    generator = BatchGeneratorForBERT(sampler, len(ids), toy.SEP, toy.CLS, toy.MASK, 5, 13, 16, 8, seed=0)
    model, losses = (
        trainer.load_pretraining_model(micro),
        [trainer.MaskedPenalizedSparseCategoricalCrossentropy(0.1)],
    )
    metrics = [trainer.masked_perplexity], ["accuracy"]
    model.compile(
        keras.optimizers.Adam(0.02), (*losses, "binary_crossentropy"), metrics=metrics, jit_compile=False
    )
    history = model.fit(generator.generate_batches(), epochs=3, steps_per_epoch=20, verbose=0).history
    (perplexities,) = [values for name, values in history.items() if "masked_perplexity" in name]
    assert perplexities[-1] < 15 < perplexities[0] and math.isfinite(history["loss"][-1])

    inputs, _ = next(generator.generate_batches())
    tokens, has_next = model(inputs)
    assert (tokens.shape, has_next.shape) == ((8, 16, len(toy.PIECES)), (8, 1))
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(
        keras.models.load_model(tmp_path / "model.keras")(inputs)[0], tokens, atol=1e-6
    )


@pytest.mark.parametrize("family", small_models.DISTINCT)
def test_an_encoder_serves_under_a_head_of_ones_own(vocab, tmp_path, family):
    encoder, ids = trainer.load_encoder(small_models.write(tmp_path, family, vocab)), np.array([[2, 9, 3, 0]])
    inputs = keras.Input((None,), dtype="int32")
    model = keras.Model(inputs, keras.layers.Dense(2)(encoder(inputs)))
    assert model(ids).shape == (1, 4, 2) and len(model.trainable_weights) > 10
    np.testing.assert_allclose(encoder((ids, 0 * ids)), encoder.predict(ids, verbose=0), atol=1e-5)


@pytest.mark.slow
def test_the_public_objects_are_registered_however_keras_is_reached():
    program = "import trainer, importlib.util; importlib.util.find_spec('keras'); import keras; "
    program += "print(keras.saving.get_registered_object('maskmill>CRF').__name__)"
    assert toy.run("-c", program).out == "CRF\n"
