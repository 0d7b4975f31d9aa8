"""The default head: a linear-chain CRF over IOB2 tags.

Shapes: B sentences, T words, K labels.
"""

import numpy as np
from keras import ops

from maskmill.annotations.renaming import Renaming
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores, allowed_transitions
from trainer.models.weights import Tensors
from trainer.ner.data.supervision import Supervision
from trainer.ner.model.crf import CRF
from trainer.ner.model.heads.softmax import SoftmaxHead
from trainer.ner.model.heads.tag_targets import tag_targets
from trainer.types import Tensor

_TINY = 1e-9


class CrfHead(SoftmaxHead):
    """A softmax over whole tag sequences, which also scores each pair of neighbouring tags."""

    description = "the CRF"
    runs_in_transformers = False
    most_types = 200  # The cost of training is quadratic in their number.

    def __init__(self, settings: TaggerSettings, hidden_size: int) -> None:
        super().__init__(settings, hidden_size)
        may_follow, may_start = allowed_transitions(settings.labels)
        self.crf = CRF(len(settings.labels), may_follow, may_start)
        self._is_inside = (~may_start).astype(np.float32)  # (K,)
        self._continues = may_follow * self._is_inside  # (K, K): from a type's two tags to its I- tag

    def targets(self, supervision: Supervision) -> dict[str, np.ndarray]:
        return tag_targets(supervision, is_chain=True)

    def log_partition(self, emissions: Tensor, is_word: Tensor) -> Tensor:
        return self.crf.training_log_partition(emissions, is_word)

    def expected_score(self, emissions: Tensor, probabilities: Tensor, is_word: Tensor) -> Tensor:
        is_last = is_word & ~ops.pad(is_word[:, 1:], [[0, 0], [0, 1]])
        last_word = ops.sum(ops.where(is_last[..., None], probabilities, 0.0), 1)  # (B, K)
        at_edges = ops.multiply(probabilities[:, 0], self.crf.start) + ops.multiply(last_word, self.crf.end)
        return (
            super().expected_score(emissions, probabilities, is_word)
            + ops.sum(at_edges, -1)
            + self._expected_transitions(probabilities[:, :-1], probabilities[:, 1:])
        )

    def _expected_transitions(self, previous: Tensor, current: Tensor) -> Tensor:
        """Returns (B,): the summed transition scores, given neighbours' marginals (B, T - 1, K).

        Marginals don't say how often each pair of tags occurs. So neighbours are taken to be independent,
        except that an I- tag always continues its own type. That is exact for gold tags.
        """
        transitions = ops.convert_to_tensor(self.crf.transitions)
        continues = self._continues

        # An I- tag draws on the previous word's B- and I- of its type, in proportion.
        continuing_share = current * self._is_inside / ops.maximum(ops.matmul(previous, continues), _TINY)
        of_continuing = ops.matmul(previous, transitions * continues) * continuing_share

        # What is left of the previous word's probability is shared among O and the B- tags.
        ending = previous * (1 - ops.matmul(continuing_share, continues.T))
        starting = current * (1 - self._is_inside)
        starting_share = starting / ops.maximum(ops.sum(starting, -1, keepdims=True), _TINY)
        of_starting = ops.matmul(ending, transitions) * starting_share
        return ops.sum(of_continuing + of_starting, (1, 2))

    def inherit(self, tensors: Tensors, old: TaggerSettings, renaming: Renaming) -> None:
        super().inherit(tensors, old, renaming)
        rows = self.old_rows(old, renaming)
        self.crf.transitions.assign(tensors["crf.transitions"][np.ix_(rows, rows)])
        self.crf.start.assign(tensors["crf.start"][rows])
        self.crf.end.assign(tensors["crf.end"][rows])

    def crf_scores(self) -> CrfScores:
        return CrfScores(self.crf.transitions.numpy(), self.crf.start.numpy(), self.crf.end.numpy())
