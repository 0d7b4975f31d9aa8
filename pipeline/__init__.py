"""Raw text to sharded TFRecords, and to entities. Never imports TensorFlow."""

from typing import TYPE_CHECKING

from maskmill.base.errors import InputError
from maskmill.base.imports import lazy_names

if TYPE_CHECKING:
    from maskmill.dataset.reader import read_batches
    from maskmill.sampling.generator import BatchGeneratorForBERT
    from pipeline.jobs.annotate import annotate_corpus
    from pipeline.jobs.build import build
    from pipeline.jobs.label import label_corpus
    from pipeline.jobs.redact import redact_corpus
    from pipeline.jobs.tag import tag_corpus
    from pipeline.jobs.vocab import learn_vocabulary
    from pipeline.transforms.make_records import MakeRecords

__all__ = [
    "BatchGeneratorForBERT",
    "InputError",
    "MakeRecords",
    "annotate_corpus",
    "build",
    "label_corpus",
    "learn_vocabulary",
    "read_batches",
    "redact_corpus",
    "tag_corpus",
]

__getattr__ = lazy_names(
    __name__,
    {
        "BatchGeneratorForBERT": "maskmill.sampling.generator",
        "MakeRecords": "pipeline.transforms.make_records",
        "annotate_corpus": "pipeline.jobs.annotate",
        "build": "pipeline.jobs.build",
        "label_corpus": "pipeline.jobs.label",
        "learn_vocabulary": "pipeline.jobs.vocab",
        "read_batches": "maskmill.dataset.reader",
        "redact_corpus": "pipeline.jobs.redact",
        "tag_corpus": "pipeline.jobs.tag",
    },
)
