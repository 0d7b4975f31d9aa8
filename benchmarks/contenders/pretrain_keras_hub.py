"""keras-hub's BertMaskedLM under XLA. It has no next-sentence head, and its cap drops some labels."""

import sys
import time

import keras
import keras_hub
import numpy as np

from benchmarks.race import report

data = dict(np.load(sys.argv[1]))
(layers, width, vocabulary) = map(int, sys.argv[2:])
original = data["labels"][..., 0]
selected = data["labels"][..., 1]
positions = np.argsort(-selected, kind="stable")[..., : int(0.15 * selected.shape[-1]) + 1]
inputs = {"token_ids": data["ids"], "segment_ids": data["segments"], "padding_mask": data["ids"] != 0}
inputs["mask_positions"] = positions
labels, weights = (np.take_along_axis(values, positions, -1) for values in (original, selected.astype("f")))

backbone = keras_hub.models.BertBackbone(vocabulary, layers, width // 64, width, 4 * width)
model = keras_hub.models.BertMaskedLM(backbone, preprocessor=None)
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile(keras.optimizers.AdamW(1e-4), loss, weighted_metrics=None, metrics=None, jit_compile=True)
model.make_train_function()
batches = [
    ({name: values[i] for name, values in inputs.items()}, labels[i], weights[i]) for i in range(len(labels))
]
while True:
    started = time.perf_counter()
    for batch in batches:
        keras.Model.train_on_batch(model, *batch)
    report(tokens=selected.size / (time.perf_counter() - started))
