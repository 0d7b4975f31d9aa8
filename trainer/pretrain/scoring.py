"""Perplexity and accuracy of a model on a split."""

import math
from collections import Counter
from functools import partial
from typing import Any

import tensorflow as tf

from pipeline.base.terminal import progress_bar
from trainer.pretrain.model import PretrainingModel
from trainer.pretrain.objective import row_means
from trainer.pretrain.records import Features, Records
from trainer.pretrain.token_loss import chunk_size, score_tokens
from trainer.training.hardware import Hardware
from trainer.training.step import compiled
from trainer.training.task import Scores, Sums


class Scorer:
    """`batch_size` rows are scored at a time, over all devices."""

    def __init__(
        self, model: PretrainingModel, records: Records, hardware: Hardware, batch_size: int
    ) -> None:
        self._model, self._records, self._hardware, self._batch_size = model, records, hardware, batch_size
        sums = compiled(self._sums)

        @tf.function(autograph=False)
        def score_next(iterator: Any) -> Sums:
            return hardware.run(lambda batch: hardware.add_up(sums(batch))[0], next(iterator))

        self._score_next = score_next

    def _sums(self, batch: Features) -> Sums:
        model, weight = self._model, batch["weight"]
        selected = batch["selected"] * weight[:, None]
        state = model.encode(batch["masked"], batch["segments"])
        chunk = chunk_size(state.shape[0], self._records.settings.mask_rate)
        scores, _ = score_tokens(model, state, batch["original"], selected, chunk)
        follows = tf.argmax(model.next_sentence_logits(state, selected.shape[1]), -1) == 0
        values = {
            "rows": weight,
            "row_perplexity": weight * tf.exp(row_means(scores.cross_entropy, selected)),
            "selected": selected,
            "cross_entropy": scores.cross_entropy,
            "correct": scores.correct,
            "pairs_correct": weight * tf.cast(follows == (batch["has_next"] == 1), tf.float32),
        }
        return {name: tf.reduce_sum(value) for name, value in values.items()}

    def score(self, split: str, limit: float = math.inf) -> Scores:
        """Every record once, or the first `limit`."""
        count, size = int(min(limit, self._records.manifest.records(split))), self._batch_size
        batches = iter(
            self._hardware.distribute(partial(self._records.scoring_batches, split, count, size), size)
        )
        total = Counter[str]()
        hidden = not self._hardware.is_chief
        for _ in progress_bar(
            iterable=range(0, count, size), desc=split, leave=False, delay=10, disable=hidden
        ):
            total.update({name: float(value) for name, value in self._score_next(batches).items()})
        selected, has_pairs = max(1, total["selected"]), not self._records.settings.no_next_sentence
        return {
            "masked_perplexity": total["row_perplexity"] / total["rows"],
            "pooled_perplexity": math.exp(min(total["cross_entropy"] / selected, 700)),
            "masked_accuracy": total["correct"] / selected,
            "next_sentence_accuracy": total["pairs_correct"] / total["rows"] if has_pairs else None,
            "records": round(total["rows"]),
        }
