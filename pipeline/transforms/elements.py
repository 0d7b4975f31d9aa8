"""From the elements of a user's collection to batches of documents."""

import hashlib
from typing import Any

import apache_beam as beam

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document, cost, id_hash
from maskmill.corpus.tally import Tally
from maskmill.outputs.folder import OutputFolder
from pipeline.transforms.primitives import Step, with_window_name
from pipeline.workers.batches import BATCH_CHARACTERS
from pipeline.workers.parcels import report
from pipeline.workers.stream_windows import new_documents


def as_document(element: Any) -> Document:
    try:
        match element:
            case str(text):
                return Document(hashlib.blake2b(text.encode(), digest_size=16).hexdigest(), text)
            case (str(id) | int(id), str(text)):
                text.encode()
                return Document(str(id), text)
    except UnicodeEncodeError as error:
        raise InputError(
            f"MakeRecords got a string that is not valid text ({error}). Fix it first."
        ) from None
    raise InputError(
        f"MakeRecords takes strings or (id, text) pairs, but got {type(element).__name__}. Map to one first."
    )


@beam.ptransform_fn
def BatchDocuments(elements: beam.PCollection) -> beam.PCollection:
    size = BATCH_CHARACTERS
    batches = (
        elements
        | beam.Map(as_document).with_output_types(Any)
        | beam.BatchElements(size, size, element_size_fn=cost, record_metrics=False)
    )
    # With no documents at all, the last stage still has to run and say so.
    nothing = elements.pipeline | beam.Create([report("tally", Tally())]).with_output_types(Any)
    return (batches, nothing) | beam.Flatten().with_output_types(Any)


def _keyed(element: Any, parts: int) -> tuple[int, tuple[str, str] | None]:
    try:
        id, text, *_ = as_document(element)
    except InputError:  # A stream would retry it for ever.
        beam.metrics.Metrics.counter("maskmill", "bad_elements").inc()
        return 0, None
    return id_hash(id) % parts, (id, text)


@beam.ptransform_fn
def BatchEachWindow(elements: beam.PCollection, parts: int, output: OutputFolder) -> beam.PCollection:
    """The shuffle waits for the window's end, so an element is either late for every stage or for none."""
    return (
        elements
        | beam.Map(_keyed, parts).with_output_types(tuple[int, Any])
        | beam.GroupByKey()
        | beam.Map(with_window_name).with_output_types(Any)
        | Step("Batch new documents", new_documents, output)
    )
