"""The perplexity and accuracy of a model on one split of a dataset."""

import math
from collections import Counter
from functools import partial

from keras import ops

from maskmill.base.arithmetic import ceil_div
from maskmill.base.terminal import progress_bar
from trainer.backends.contract import Devices
from trainer.models.weights import named_weights
from trainer.pretraining.label_slots import LabelSlots
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.objective import EPSILON
from trainer.pretraining.shard_reader import ShardReader
from trainer.pretraining.token_loss import token_scores
from trainer.types import Batch, Scores, Sums

_MAX_CROSS_ENTROPY = 700  # `math.exp` overflows a little above this.


class Scorer:
    """Scores a split with its stored masks, at most `batch_size` rows at a time over all devices."""

    def __init__(
        self, model: PretrainingModel, reader: ShardReader, split: str, devices: Devices, batch_size: int
    ) -> None:
        self._model = model
        self._reader = reader
        self._split = split
        self._devices = devices
        self._records = reader.manifest.records(split)
        whole_split = devices.replicas * ceil_div(self._records, devices.replicas)
        self._batch_size = min(batch_size, whole_split)
        self._has_pairs = model.config.predicts_next_sentence and not reader.settings.no_next_sentence
        replica_sums = devices.compiled(self._sums)

        def global_sums(batch: Batch) -> Sums:
            sums, _ = devices.add_up(replica_sums(batch))
            return sums

        self._program = devices.program(global_sums, named_weights(model), updates=False)

    def _sums(self, batch: Batch) -> Sums:
        """Return the counts and losses of one replica's rows. Rows that only pad the batch count for 0."""
        model = self._model
        row_weights = batch["weight"]  # (B,)
        selected = batch["selected"] * row_weights[:, None]  # (B, L)
        rows, length = selected.shape
        slots = LabelSlots.for_rate(rows * length, self._reader.settings.mask_rate).covering(rows * length)
        label_positions = slots.token_positions(selected)  # (N,)
        cls_positions = ops.arange(rows, dtype="int32") * length
        positions = ops.concatenate([label_positions, cls_positions])
        hidden = model.encoder(batch["masked"], batch["segments"], batch.get("sequence_ids"), positions)
        features = model.transform(hidden[: slots.size])  # (N, H)
        labels = ops.take(batch["original"], label_positions)
        is_used = ops.take(selected, label_positions)
        losses, is_correct = token_scores(features, model.output_weights(), labels, is_used, slots)
        row_losses = ops.segment_sum(losses, label_positions // length, rows)  # (B,)
        row_means = row_losses / (ops.sum(selected, -1) + EPSILON)
        values = {
            "rows": row_weights,
            "row_perplexity": row_weights * ops.exp(row_means),
            "selected": selected,
            "cross_entropy": losses,
            "correct": is_correct,
        }
        if self._has_pairs:
            predicts_next = ops.equal(ops.argmax(model.next_sentence_logits(hidden[slots.size :]), -1), 0)
            is_pair_correct = ops.equal(predicts_next, batch["has_next"] > 0)
            values["pairs_correct"] = row_weights * ops.cast(is_pair_correct, "float32")
        return {name: ops.sum(value) for name, value in values.items()}

    def score(self, limit: float = math.inf) -> Scores:
        """Return the scores on the first `limit` records, or by default on all of them."""
        records = int(min(limit, self._records))
        batch_size = self._batch_size
        host_batches = partial(self._reader.scoring_batches, self._split, records, batch_size)
        batches = self._devices.distribute(host_batches, batch_size)
        hide_bar = not self._devices.is_chief
        batch_starts = range(0, records, batch_size)
        totals = Counter[str]()
        with self._reader.explain_damage():
            for _ in progress_bar(hide_bar, iterable=batch_starts, desc=self._split, leave=False, delay=10):
                totals.update({name: float(value) for name, value in self._program(batches).items()})
        self._program.settle()
        labels = max(1, totals["selected"])
        return {
            "masked_perplexity": totals["row_perplexity"] / totals["rows"],
            "pooled_perplexity": math.exp(min(totals["cross_entropy"] / labels, _MAX_CROSS_ENTROPY)),
            "masked_accuracy": totals["correct"] / labels,
            "next_sentence_accuracy": totals["pairs_correct"] / totals["rows"] if self._has_pairs else None,
            "records": round(totals["rows"]),
        }
