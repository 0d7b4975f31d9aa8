"""The targets of the heads that give each word one IOB2 tag. Each is (words, labels)."""

import numpy as np

from maskmill.labelling.teacher_alignment import open_entities_with_begin
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import BEGIN, INSIDE, tag_count
from trainer.ner.data.supervision import Supervision

# Where a term matches and the teacher sees no entity, this much of the teacher's O goes to the term's type.
_TRUST_IN_TERMS = 0.8


def _without_overlaps(spans: SpanArray) -> SpanArray:
    """A word that two spans share, as when an entity ends inside it, goes to the first."""
    kept = []
    first_free_word = 0
    for type_index, start, end in spans.rows():
        if end > first_free_word:
            kept.append((type_index, max(start, first_free_word), end))
            first_free_word = end
    return SpanArray.from_rows(kept)


def _span_tags(supervision: Supervision) -> np.ndarray:
    """Returns 1 for the tags that the spans allow their words, and 0 everywhere else."""
    word_count, type_count = supervision.miss_rates.shape
    spans = _without_overlaps(supervision.spans)
    words = spans.words()
    # A span that is longer than an example begins again in the next one.
    begins = np.isin(words, spans.start) | np.isin(words, supervision.text.sentence_bounds)
    word_types = np.repeat(spans.type, spans.lengths)[:, None]
    has_type = (word_types == np.arange(type_count)) | (word_types == type_count)

    tags = np.zeros((word_count, tag_count(type_count)), np.float32)
    tags[words, BEGIN] = has_type & begins[:, None]
    tags[words, INSIDE] = has_type & ~begins[:, None]
    return tags


def _blend(teacher: np.ndarray, span_tags: np.ndarray, sentence_bounds: np.ndarray) -> np.ndarray:
    """Returns the teacher's probabilities, in which most of a span's O has moved to the span's tags."""
    tag_counts = span_tags.sum(1, keepdims=True)
    moved = _TRUST_IN_TERMS * teacher[:, :1] * (tag_counts > 0)
    blended = teacher + moved * span_tags / np.maximum(tag_counts, 1)
    blended[:, :1] -= moved
    return open_entities_with_begin(blended, sentence_bounds)


def tag_targets(supervision: Supervision, is_chain: bool = True) -> dict[str, np.ndarray]:
    """Returns `tag_probabilities` if every word's tag is known or has a teacher, and else `tag_weights`.

    A tag's weight is how likely the given labels are if that tag is the true one. So it is 0 or 1 in a
    span, and elsewhere it is 1 for O and the miss rate for the start of an entity. In a CRF's chain an
    entity can't go on without a start, so it pays only there. A softmax pays at every word.
    """
    tags = _span_tags(supervision)
    if supervision.teacher is not None:
        return {"tag_probabilities": _blend(supervision.teacher, tags, supervision.text.sentence_bounds)}
    is_outside = ~tags.any(1)
    tags[is_outside, 0] = 1
    if not supervision.miss_rates.any():
        return {"tag_probabilities": tags}

    tags[is_outside, BEGIN] = supervision.miss_rates[is_outside]
    may_continue = is_outside & np.roll(is_outside, 1)  # A known span ends where it is marked to.
    miss_rates = supervision.miss_rates[may_continue]
    tags[may_continue, INSIDE] = miss_rates > 0 if is_chain else miss_rates
    return {"tag_weights": tags}
