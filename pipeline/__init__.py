"""Raw text to sharded TFRecords, and to entities. Never imports TensorFlow."""

from typing import TYPE_CHECKING

from pipeline.base.errors import InputError
from pipeline.base.imports import lazy_names

if TYPE_CHECKING:
    from pipeline.api import build, learn_vocabulary, tag_corpus
    from pipeline.dataset.reader import read_batches
    from pipeline.sampling.generator import BatchGeneratorForBERT
    from pipeline.stages.make_records import MakeRecords

__all__ = [
    "BatchGeneratorForBERT",
    "InputError",
    "MakeRecords",
    "build",
    "learn_vocabulary",
    "read_batches",
    "tag_corpus",
]

__getattr__ = lazy_names(
    __name__,
    {
        "BatchGeneratorForBERT": "sampling.generator",
        "MakeRecords": "stages.make_records",
        "build": "api",
        "learn_vocabulary": "api",
        "read_batches": "dataset.reader",
        "tag_corpus": "api",
    },
)
