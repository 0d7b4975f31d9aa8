"""Tag text with an exported model, and read datasets. Never imports Beam, TensorFlow, Keras or JAX."""

from typing import TYPE_CHECKING

from maskmill.base.cores import limit_threads_to_quota
from maskmill.base.errors import InputError
from maskmill.base.imports import lazy_names
from maskmill.base.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    from maskmill.dataset.reader import read_batches
    from maskmill.recipe.making import make
    from maskmill.redaction.redactor import Redactor
    from maskmill.tagger import Tagger
    from maskmill.tagging.entity import Entity

__version__ = "1.3.0"
__all__ = ["Entity", "InputError", "Redactor", "Tagger", "make", "read_batches"]

switch_off_telemetry()
limit_threads_to_quota()  # BLAS reads its limit when NumPy loads.

__getattr__ = lazy_names(
    __name__,
    {
        "Entity": "maskmill.tagging.entity",
        "Redactor": "maskmill.redaction.redactor",
        "Tagger": "maskmill.tagger",
        "make": "maskmill.recipe.making",
        "read_batches": "maskmill.dataset.reader",
    },
)
