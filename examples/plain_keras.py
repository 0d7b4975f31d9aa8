"""A stored model, the loss, the metrics and the CRF in plain Keras `fit`: plain_keras.py DATASET MODEL"""

import sys

import keras
import numpy as np

import trainer

dataset, source = sys.argv[1:]

model = trainer.load_pretraining_model(source)
losses = trainer.MaskedPenalizedSparseCategoricalCrossentropy(penalty_weight=0.1), "binary_crossentropy"
metrics = [trainer.masked_perplexity, trainer.PooledPerplexity()], ["accuracy"]
model.compile(keras.optimizers.AdamW(1e-4), losses, metrics=metrics)
model.fit(trainer.load_dataset(dataset, "train", 8).take(20), shuffle=False, verbose=2)

# A tagger for runs of the word 2, with the tags O, B and I. Word 0 is padding.
sentences = np.array([[1, 2, 2, 1], [2, 1, 2, 0], [2, 2, 2, 0]])
gold = np.array([[0, 1, 2, 0], [1, 0, 1, 0], [1, 2, 2, 0]])
words = keras.Input((None,), dtype="int32")
tags = keras.Input((None,), dtype="int32")
emissions = keras.layers.Embedding(3, 3, mask_zero=True)(words)
crf = trainer.CRF(3, allowed_transitions=[[1, 1, 0], [1, 1, 1], [1, 1, 1]], allowed_start=[1, 1, 0])
training_model = keras.Model([words, tags], crf(emissions, tags))  # Given tags, the layer adds its own loss.
training_model.compile(keras.optimizers.Adam(0.2))
training_model.fit([sentences, gold], epochs=20, verbose=0)
print(keras.Model(words, crf(emissions)).predict(np.array([[1, 2, 2, 2]]), verbose=0))
