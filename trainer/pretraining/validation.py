"""Scoring a model on the validation split of each dataset in --data and --validate-on."""

import math
from collections.abc import Sequence

from maskmill.base.terminal import log
from trainer.backends.contract import Devices
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.types import Scores

_INTERIM_RECORDS = 5000  # Validations before the last one stop here, however large the split is.
_TOLERATED_RATIO = 1.005  # A smaller rise in perplexity is not worth a warning.


class Validation:
    """The scorers of a run, one for each dataset that has validation rows."""

    def __init__(
        self, model: PretrainingModel, readers: Sequence[ShardReader], devices: Devices, batch_size: int
    ) -> None:
        self._first_dataset = readers[0].folder
        self._scorers = {
            reader.folder: Scorer(model, reader, "validation", devices, batch_size)
            for reader in readers
            if reader.manifest.records("validation")
        }

    def scores(self, is_last: bool) -> Scores:
        """Return the first dataset's scores, and under `datasets` those of each dataset by its path."""
        if not self._scorers:
            return {}
        limit = math.inf if is_last else _INTERIM_RECORDS
        by_dataset = {path: scorer.score(limit) for path, scorer in self._scorers.items()}
        return by_dataset.get(self._first_dataset, {}) | {"datasets": by_dataset}

    def warn_if_worse(
        self, start: Scores, end: Scores, trained_on: Sequence[str], learning_rate: float
    ) -> None:
        """Warn of each dataset whose perplexity is higher at the end of the run than at its start."""
        for path, before in start.get("datasets", {}).items():
            if path not in end["datasets"] or path not in self._scorers:
                continue  # The run was resumed with this dataset moved, or left out.
            after = end["datasets"][path]
            if after["records"] != before["records"]:
                after = self._scorers[path].score(before["records"])
            perplexity_before = before["pooled_perplexity"]
            perplexity_after = after["pooled_perplexity"]
            if perplexity_after > _TOLERATED_RATIO * perplexity_before:
                log.warning(
                    f"The model ended worse than it began on {path}: its pooled perplexity went from "
                    f"{perplexity_before:,.1f} to {perplexity_after:,.1f}. If that matters, start again with "
                    f"a --learning-rate below {learning_rate:g}, or {_advice(path, trained_on)}."
                )


def _advice(path: str, trained_on: Sequence[str]) -> str:
    """Return what to change in the training data so that a dataset's perplexity doesn't rise."""
    if path not in trained_on:
        return "mix it into --data"
    if len(trained_on) == 1:
        return "add --remask or more text"
    return "give it more of --weights"
