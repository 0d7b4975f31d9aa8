"""A task that is small enough to test the training loop with: fitting a straight line."""

import keras
import numpy as np
import safetensors.numpy
import tensorflow as tf
from keras import ops

from maskmill.base import storage
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.training.loop import train
from trainer.training.options import TrainingOptions
from trainer.training.run import Run
from trainer.training.run_folders import RunFolders
from trainer.training.trainable import Task

SLOPE = 3.0


class LineFitting(Task):
    """Learns `SLOPE`. Its validation scores are the given `grades`, one after the other."""

    title = "A line"
    curves = ("grade",)

    def __init__(self, steps=4, validate_every=2, grades=(), best_by=None):
        self.steps = steps
        self.validate_every = validate_every
        self.best_by = best_by
        self.weights = {"slope": keras.Variable(np.zeros(1, "float32"))}
        self._grades = iter(grades)

    def batches(self, start, first, count):
        def batch_of(step):
            return {"x": tf.cos(tf.cast(step + first + tf.range(count, dtype=tf.int64), tf.float32))}

        return tf.data.Dataset.counter(start).map(batch_of)

    def loss(self, batch, seed, turn):
        errors = (self.weights["slope"] - SLOPE) * batch["x"]
        rows = ops.sum(ops.ones_like(errors))
        return {"loss": ops.sum(ops.square(errors)), "rows": rows, "units": rows}

    def validate(self, is_last):
        return {"grade": next(self._grades, 0.0)}

    def export(self, folder, tensors, scores):
        storage.write_bytes(storage.join(folder, "model.safetensors"), safetensors.numpy.save(tensors))
        storage.write_bytes(storage.join(folder, "config.json"), b"{}")


def fit(folder, task=None, learning_rate=0.5, **hardware):
    """Train a task, by default a `LineFitting`, and return its scores."""
    devices = find_devices(HardwareOptions(**hardware))
    options = TrainingOptions(batch_size=4, learning_rate=learning_rate)
    run = Run(RunFolders.find(str(folder)), devices, options, sources={})
    return train(task or LineFitting(), run, {"model": "a line"})
