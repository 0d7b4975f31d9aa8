"""Perplexity and accuracy of a model on a split."""

import math
from collections import Counter
from functools import partial

from keras import ops

from maskmill.base.arithmetic import ceil_div
from maskmill.base.terminal import progress_bar
from trainer.backends.contract import Devices
from trainer.models.weights import named_weights
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.objective import EPSILON
from trainer.pretraining.selection import Room
from trainer.pretraining.shard_reader import ShardReader
from trainer.pretraining.token_loss import token_scores
from trainer.types import Batch, Scores, Sums


class Scorer:
    """At most `batch_size` rows are scored at a time, over all devices."""

    def __init__(
        self, model: PretrainingModel, reader: ShardReader, split: str, devices: Devices, batch_size: int
    ) -> None:
        self._model, self._reader, self._split, self._devices = model, reader, split, devices
        self._records = reader.manifest.records(split)
        self._batch_size = min(batch_size, devices.replicas * ceil_div(self._records, devices.replicas))
        self._has_pairs = model.config.predicts_next_sentence and not reader.settings.no_next_sentence
        sums = devices.compiled(self._sums)
        self._program = devices.program(
            lambda b: devices.add_up(sums(b))[0], named_weights(model), updates=False
        )

    def _sums(self, batch: Batch) -> Sums:
        model, weight = self._model, batch["weight"]
        selected = batch["selected"] * weight[:, None]
        rows, length = selected.shape
        room = Room.usual(rows * length, self._reader.settings.mask_rate).for_all(rows * length)
        at, firsts = room.line_up(selected), ops.arange(rows, dtype="int32") * length
        hidden = model.encoder(
            batch["masked"], batch["segments"], batch.get("documents"), ops.concatenate([at, firsts])
        )
        ids, is_used = ops.take(batch["original"], at), ops.take(selected, at)
        values = model.transform(hidden[: room.size])
        losses, correct = token_scores(values, model.output_weights(), ids, is_used, room)
        row_means = ops.segment_sum(losses, at // length, rows) / (ops.sum(selected, -1) + EPSILON)
        sums = {
            "rows": weight,
            "row_perplexity": weight * ops.exp(row_means),
            "selected": selected,
            "cross_entropy": losses,
            "correct": correct,
        }
        if self._has_pairs:
            follows = ops.equal(ops.argmax(model.next_sentence_logits(hidden[room.size :]), -1), 0)
            sums["pairs_correct"] = weight * ops.cast(ops.equal(follows, batch["has_next"] > 0), "float32")
        return {name: ops.sum(value) for name, value in sums.items()}

    def score(self, limit: float = math.inf) -> Scores:
        """Every record once, or the first `limit`."""
        count, size = int(min(limit, self._records)), self._batch_size
        batches = self._devices.distribute(
            partial(self._reader.scoring_batches, self._split, count, size), size
        )
        hidden, total = not self._devices.is_chief, Counter[str]()
        with self._reader.naming_damage():
            for _ in progress_bar(
                hidden, iterable=range(0, count, size), desc=self._split, leave=False, delay=10
            ):
                total.update({name: float(value) for name, value in self._program(batches).items()})
        self._program.settle()
        selected = max(1, total["selected"])
        return {
            "masked_perplexity": total["row_perplexity"] / total["rows"],
            "pooled_perplexity": math.exp(min(total["cross_entropy"] / selected, 700)),
            "masked_accuracy": total["correct"] / selected,
            "next_sentence_accuracy": total["pairs_correct"] / total["rows"] if self._has_pairs else None,
            "records": round(total["rows"]),
        }
