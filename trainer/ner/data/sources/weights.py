"""How much of the training examples each source gives, unless `--weights` says."""

from collections.abc import Sequence

from trainer.ner.data.sources.base import Source
from trainer.ner.data.training_data import TrainingInput

# For a file with only some of a smaller file's types. At 1, it makes the tagger neglect the other types.
_FEWER_TYPES_FACTOR = 0.25


def default_weights(inputs: Sequence[TrainingInput], sources: Sequence[Source]) -> list[float]:
    """Returns the square root of each source's size, or less for a large file that lacks some types."""
    pairs = list(zip(inputs, sources, strict=True))
    complete_files = [
        (set(each.types), source.size)
        for each, source in pairs
        if not (each.is_partial or source.is_streamed)
    ]
    weights = []
    for each, source in pairs:
        crowds_out_types = not source.is_streamed and any(
            set(each.types) < types and source.size > size for types, size in complete_files
        )
        weights.append(source.size**0.5 * (_FEWER_TYPES_FACTOR if crowds_out_types else 1))
    return weights
