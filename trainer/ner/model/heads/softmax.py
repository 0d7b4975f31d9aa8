"""A head that tags each word by a softmax, as transformers' token classifiers do.

Shapes: B sentences, T words, K labels.
"""

import numpy as np
from keras import ops

from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import split_tag
from maskmill.tagging.settings import TaggerSettings
from trainer.models.weights import Tensors
from trainer.ner.data.supervision import Supervision
from trainer.ner.model.heads.base import Head
from trainer.ner.model.heads.tag_targets import tag_targets
from trainer.types import Batch, Tensor

_NEW_LABEL_BIAS = -5.0  # A new label starts as a far less likely copy of O.
_LOG_ZERO = -1e4


class SoftmaxHead(Head):
    description = "the softmax"
    runs_in_transformers = True

    @staticmethod
    def output_names(settings: TaggerSettings) -> list[str]:
        return settings.labels

    def targets(self, supervision: Supervision) -> dict[str, np.ndarray]:
        return tag_targets(supervision, is_chain=False)

    def log_partition(self, emissions: Tensor, is_word: Tensor) -> Tensor:
        """Returns (B,): the log of the summed exponentials of all tag sequences' scores."""
        return ops.sum(ops.where(is_word, ops.logsumexp(emissions, -1), 0.0), 1)

    def expected_score(self, emissions: Tensor, probabilities: Tensor, is_word: Tensor) -> Tensor:
        """Returns (B,): the mean score of tag sequences with marginals (B, T, K), 0 on padding."""
        return ops.sum(emissions * probabilities, (1, 2))

    def losses(self, scores: Tensor, targets: Batch, is_word: Tensor) -> Tensor:
        """Cross-entropy for `tag_probabilities`, and minus the marginal log-likelihood for `tag_weights`."""
        if "tag_weights" in targets:
            weights = targets["tag_weights"]
            has_weights = is_word & (ops.max(weights, -1) > 0)
            weighted = scores + ops.where(weights > 0, ops.log(ops.maximum(weights, 1e-30)), _LOG_ZERO)
            # One call for both sums, because a CRF's time depends on the sentences' length, not their number.
            both = self.log_partition(
                ops.concatenate([scores, weighted]), ops.concatenate([is_word, has_weights])
            )
            of_all_paths, of_allowed_paths = ops.split(both, 2)
            losses = of_all_paths - of_allowed_paths
        else:
            losses = self.log_partition(scores, is_word)
        if "tag_probabilities" in targets:
            losses -= self.expected_score(scores, targets["tag_probabilities"], is_word)
        return losses

    def old_rows(self, old: TaggerSettings, renaming: Renaming) -> list[int]:
        """Returns the index of each label among the old labels, or that of O if it is new."""
        row_of = {"O": old.labels.index("O")}
        for row, label in enumerate(old.labels):
            prefix, type = split_tag(label)
            row_of.setdefault(f"{prefix}-{renaming(type)}", row)
        return [row_of.get(label, row_of["O"]) for label in self.settings.labels]

    def inherit(self, tensors: Tensors, old: TaggerSettings, renaming: Renaming) -> None:
        rows = self.old_rows(old, renaming)
        is_new = np.equal(rows, old.labels.index("O")) & np.not_equal(self.settings.labels, "O")
        assert self.classifier.bias is not None
        self.classifier.weight.assign(tensors["classifier.weight"][rows])
        self.classifier.bias.assign(tensors["classifier.bias"][rows] + _NEW_LABEL_BIAS * is_new)
