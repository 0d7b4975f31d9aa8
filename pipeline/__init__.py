"""Raw text to sharded TFRecords, and to entities. Never imports TensorFlow."""

from typing import TYPE_CHECKING

from maskmill.base.errors import InputError
from maskmill.base.imports import lazy_names

if TYPE_CHECKING:
    from maskmill.dataset.reader import read_batches
    from maskmill.sampling.generator import BatchGeneratorForBERT
    from pipeline.api import build, learn_vocabulary, tag_corpus
    from pipeline.transforms.make_records import MakeRecords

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
        "BatchGeneratorForBERT": "maskmill.sampling.generator",
        "MakeRecords": "pipeline.transforms.make_records",
        "build": "pipeline.api",
        "learn_vocabulary": "pipeline.api",
        "read_batches": "maskmill.dataset.reader",
        "tag_corpus": "pipeline.api",
    },
)
