"""The interface of a head."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from maskmill.annotations.renaming import Renaming
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores
from trainer.models.layers import Linear
from trainer.models.weights import Tensors
from trainer.ner.data.supervision import Supervision
from trainer.types import Batch, Tensor


class Head(ABC):
    """A linear layer that scores each token, and the way in which those scores are learnt.

    The layer is all that a head adds to the graph, in Keras and in ONNX. Its scores are pooled by word, and
    then go to `losses` or, when tagging, to the head's `maskmill.tagging.decoding.Decoder`.
    """

    description: ClassVar[str]  # In messages, as in "the CRF".
    finds_nested: ClassVar[bool] = False  # If so, its scores are decoded as spans, and otherwise as tags.
    runs_in_transformers: ClassVar[bool] = False  # If so, the tagger gets nothing that transformers ignores.
    most_types: ClassVar[int | None] = None

    def __init__(self, settings: TaggerSettings, hidden_size: int) -> None:
        self.settings = settings
        width = len(self.output_names(settings))
        glorot_deviation = (2 / (hidden_size + width)) ** 0.5
        self.classifier = Linear(hidden_size, width, glorot_deviation)

    @staticmethod
    @abstractmethod
    def output_names(settings: TaggerSettings) -> list[str]:
        """Returns a name for each of a token's scores, which stays the same when types are added."""

    @abstractmethod
    def targets(self, supervision: Supervision) -> dict[str, np.ndarray]:
        """Returns what `losses` needs, by name. Each array has a row for each word.

        A batch has the names of all its sources, with zeros where a sentence's source lacks one.
        """

    @abstractmethod
    def losses(self, scores: Tensor, targets: Batch, is_word: Tensor) -> Tensor:
        """Returns each sentence's loss (B,), given its words' scores (B, T, width), with the padding last."""

    @abstractmethod
    def inherit(self, tensors: Tensors, old: TaggerSettings, renaming: Renaming) -> None:
        """Take over the weights of a head of the same kind, whose renamed types are among this one's."""

    def crf_scores(self) -> CrfScores | None:
        """Returns the weights that the decoder needs, as they are now."""
        return None
