"""A head that scores every span and type, and so finds nested entities. See `maskmill.tagging.span_decoding`.

Shapes: B sentences, T words, C types, W words in the longest span, D `QUERY_SIZE`.
"""

import numpy as np
from keras import ops

from maskmill.annotations.renaming import Renaming
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.span_decoding import PLACES, PRIOR_LOGIT, QUERY_SIZE, ROTARY_SPEEDS, SCORES_PER_TYPE
from trainer.models.weights import Tensors
from trainer.ner.data.supervision import Supervision
from trainer.ner.model.heads.base import Head
from trainer.types import Batch, Tensor

_LOG_ZERO = -1e4


def _rotate(values: Tensor) -> Tensor:
    """Rotates each pair of neighbouring values of (B, T, C, D) by an angle that grows with the position."""
    angles = np.arange(values.shape[1])[:, None, None] * ROTARY_SPEEDS  # (T, 1, D / 2)
    cos = np.cos(angles).astype(np.float32)
    sin = np.sin(angles).astype(np.float32)
    real, imaginary = ops.unstack(ops.reshape(values, (*values.shape[:-1], -1, 2)), axis=-1)
    return ops.concatenate([real * cos - imaginary * sin, imaginary * cos + real * sin], -1)


def _last_words(values: Tensor, longest_span: int) -> list[Tensor]:
    """For each length of span, returns the values (B, T, ...) of the word where each span ends, or zeros."""
    length = values.shape[1]
    padded = ops.pad(values, [[0, 0], [0, longest_span]] + [[0, 0]] * (len(values.shape) - 2))
    return [padded[:, distance : distance + length] for distance in range(longest_span)]


class SpanHead(Head):
    description = "the span head"
    finds_nested = True

    @staticmethod
    def output_names(settings: TaggerSettings) -> list[str]:
        vectors = [f"{role} {index}" for role in ("query", "key") for index in range(QUERY_SIZE)]
        return [f"{type} {name}" for type in settings.types for name in (*vectors, *PLACES)]

    def targets(self, supervision: Supervision) -> dict[str, np.ndarray]:
        word_count, type_count = supervision.miss_rates.shape
        longest_span = self.settings.longest_span
        spans = supervision.spans
        spans = spans[(spans.lengths <= longest_span) & (spans.type < type_count)]
        is_entity = np.zeros((word_count, longest_span, type_count), bool)
        is_entity[spans.start, spans.lengths - 1, spans.type] = True
        return {"is_entity": is_entity, "miss_rates": supervision.miss_rates}

    def logits(self, scores: Tensor) -> Tensor:
        """Returns (B, T, W, C), as `span_logits` does for each sentence. Padding's scores must be 0."""
        longest_span = self.settings.longest_span
        by_type = ops.reshape(scores, (*scores.shape[:2], -1, SCORES_PER_TYPE))
        queries, keys, by_place = ops.split(by_type, [QUERY_SIZE, 2 * QUERY_SIZE], -1)
        queries = _rotate(queries) * QUERY_SIZE**-0.5
        products = [ops.sum(queries * last, -1) for last in _last_words(_rotate(keys), longest_span)]

        before, inside, after = ops.unstack(by_place, axis=-1)  # (B, T, C)
        from_previous_word = ops.pad(before[:, :-1], [[0, 0], [1, 0], [0, 0]])[:, :, None]
        from_own_words = ops.cumsum(ops.stack(_last_words(inside, longest_span), 2), 2)
        from_next_word = ops.stack(_last_words(after, longest_span + 1)[1:], 2)
        return ops.stack(products, 2) + from_previous_word + from_own_words + from_next_word + PRIOR_LOGIT

    def losses(self, scores: Tensor, targets: Batch, is_word: Tensor) -> Tensor:
        """The binary cross-entropy of every span. An unmarked one is no entity, or was missed."""
        longest_span = self.settings.longest_span
        logits = self.logits(ops.where(is_word[..., None], scores, 0.0))
        at_last_word = ops.stack(_last_words(targets["miss_rates"], longest_span), 2)
        miss_rates = ops.maximum(targets["miss_rates"][:, :, None], at_last_word)  # (B, T, W, C)
        log_miss_rates = ops.where(miss_rates > 0, ops.log(ops.maximum(miss_rates, 1e-30)), _LOG_ZERO)

        # With the probability p = sigmoid(logit), these are -log(p) and -log(1 - p + p * miss rate).
        if_marked = ops.softplus(logits) - logits
        if_unmarked = ops.softplus(logits) - ops.softplus(logits + log_miss_rates)
        losses = ops.where(targets["is_entity"] > 0, if_marked, if_unmarked)
        is_in_sentence = ops.stack(_last_words(is_word, longest_span), 2)  # (B, T, W)
        return ops.sum(ops.where(is_in_sentence[..., None], losses, 0.0), (1, 2, 3))

    def inherit(self, tensors: Tensors, old: TaggerSettings, renaming: Renaming) -> None:
        types = self.settings.types
        for name in ("weight", "bias"):
            variable = getattr(self.classifier, name)
            by_type = np.split(np.array(variable.numpy()), len(types))
            old_by_type = np.split(tensors[f"classifier.{name}"], len(old.types))
            for old_type, values in zip(old.types, old_by_type, strict=True):
                if type := renaming(old_type):
                    by_type[types.index(type)] = values
            variable.assign(np.concatenate(by_type))
