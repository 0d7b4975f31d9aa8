"""Scoring a model on the validation split of each dataset in --data and --validate-on."""

import math
from collections.abc import Sequence
from statistics import fmean

from trainer.backends.contract import Devices
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.training.trainable import Curve
from trainer.types import Scores

_INTERIM_RECORDS = 5000  # Validations before the last one stop here, however large the split is.
# The key of the pooled perplexities on those records, which can be compared across a run. They are by each
# dataset's fingerprint, as it may move before a resume.
COMPARABLE = "comparable"


class Validation:
    """The scorers of a run, one for each dataset that has validation rows.

    `shares` are the training shares of the first readers. The others are only scored.
    """

    def __init__(
        self,
        model: PretrainingModel,
        readers: Sequence[ShardReader],
        shares: Sequence[float],
        devices: Devices,
        batch_size: int,
    ) -> None:
        self.readers = readers
        scored = [reader for reader in readers if reader.manifest.records("validation")]
        self._scorers = {
            each.folder: Scorer(model, each, "validation", devices, batch_size) for each in scored
        }
        self._fingerprints = {reader.folder: reader.fingerprint() for reader in scored}
        trained_on = list(zip(readers, shares, strict=False))
        self._shares = {reader.fingerprint(): share for reader, share in trained_on if reader in scored}
        self.covers_training = all(reader in scored for reader, _ in trained_on)

    def scores(self, is_last: bool) -> Scores:
        """Return the first dataset's scores, and under `datasets` those of each dataset by its path."""
        if not self._scorers:
            return {}
        by_dataset = {}
        comparable = {}
        for path, scorer in self._scorers.items():
            scores = by_dataset[path] = scorer.score(math.inf if is_last else _INTERIM_RECORDS)
            if scores["records"] > _INTERIM_RECORDS:
                scores = scorer.score(_INTERIM_RECORDS)
            comparable[self._fingerprints[path]] = scores["pooled_perplexity"]
        return by_dataset.get(self.readers[0].folder, {}) | {"datasets": by_dataset, COMPARABLE: comparable}

    def overall_perplexity(self, scores: Scores) -> float:
        """Return the geometric mean over the training datasets, by their shares, or else over the others."""
        perplexities = scores[COMPARABLE]
        shares = self._shares or dict.fromkeys(perplexities, 1.0)
        return math.exp(fmean([math.log(perplexities[key]) for key in shares], list(shares.values())))

    def perplexities(self, reader: ShardReader, history: Sequence[Scores]) -> Curve:
        """Return a dataset's perplexity at each validation that scored it."""
        key = self._fingerprints.get(reader.folder)
        return [(scores["step"], scores[COMPARABLE][key]) for scores in history if key in scores[COMPARABLE]]
