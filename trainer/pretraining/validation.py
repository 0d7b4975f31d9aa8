"""Scoring a model on the held-out rows of every dataset that a run watches."""

import math
from collections.abc import Sequence

from maskmill.base.terminal import log
from trainer.backends.contract import Devices
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.types import Scores

_INTERIM_RECORDS = 5000  # Validations before the last one stop here, however large the split is.
_NOISE = 1.005  # A smaller rise in perplexity is not worth a warning.


class Validation:
    def __init__(
        self, model: PretrainingModel, readers: Sequence[ShardReader], devices: Devices, batch_size: int
    ) -> None:
        self._first = readers[0].folder
        self._scorers = {
            reader.folder: Scorer(model, reader, "validation", devices, batch_size)
            for reader in readers
            if reader.manifest.records("validation")
        }

    def scores(self, is_last: bool) -> Scores:
        """Those of the first dataset, and those of each under `datasets`."""
        limit = math.inf if is_last else _INTERIM_RECORDS
        found = {path: scorer.score(limit) for path, scorer in self._scorers.items()}
        return found and found.get(self._first, {}) | {"datasets": found}

    def warn_of_harm(self, start: Scores, end: Scores, trained_on: Sequence[str], rate: float) -> None:
        for path, before in start.get("datasets", {}).items():
            if path not in end["datasets"].keys() & self._scorers:  # It has moved, or is no longer watched.
                continue
            after = end["datasets"][path]
            if after["records"] != before["records"]:
                after = self._scorers[path].score(before["records"])
            was, now = before["pooled_perplexity"], after["pooled_perplexity"]
            if now > _NOISE * was:
                mix = "mix it into --data" if path not in trained_on else "give it more of --weights"
                cure = "add --remask or more text" if trained_on == [path] else mix
                log.warning(
                    f"The model ended worse than it began on {path}: its pooled perplexity went from "
                    f"{was:,.1f} to {now:,.1f}. If that matters, start again with a --learning-rate below "
                    f"{rate:g}, or {cure}."
                )
