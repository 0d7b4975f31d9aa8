"""Tag text with an exported model, and read datasets. Never imports Beam, TensorFlow, Keras or JAX."""

from typing import TYPE_CHECKING

from maskmill.base.errors import InputError
from maskmill.base.imports import lazy_names

if TYPE_CHECKING:
    from maskmill.dataset.reader import read_batches
    from maskmill.tagger import Tagger
    from maskmill.tagging.entity import Entity

__version__ = "1.3.0"
__all__ = ["Entity", "InputError", "Tagger", "read_batches"]

__getattr__ = lazy_names(
    __name__,
    {
        "Entity": "maskmill.tagging.entity",
        "Tagger": "maskmill.tagger",
        "read_batches": "maskmill.dataset.reader",
    },
)
