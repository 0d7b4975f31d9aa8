"""Tag text with an exported model, and read datasets. Never imports Beam, TensorFlow, Keras or JAX."""

from typing import TYPE_CHECKING

from maskmill.base.errors import InputError
from maskmill.base.imports import lazy_names

if TYPE_CHECKING:
    from maskmill.dataset.reader import read_batches
    from maskmill.ner.entity import Entity
    from maskmill.ner.tagger import Tagger

__version__ = "1.2.0"
__all__ = ["Entity", "InputError", "Tagger", "read_batches"]

__getattr__ = lazy_names(
    __name__,
    {
        "Entity": "maskmill.ner.entity",
        "Tagger": "maskmill.ner.tagger",
        "read_batches": "maskmill.dataset.reader",
    },
)
