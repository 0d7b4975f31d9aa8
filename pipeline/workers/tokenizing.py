"""From documents to token ids, and dropping the documents whose ids show them to be stubs or junk."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from maskmill.corpus.document import Document, in_batches
from maskmill.dataset.manifest import TOKENIZER
from maskmill.outputs.folder import OutputFolder
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.curation.filters import failures
from pipeline.curation.options import CurationOptions
from pipeline.curation.tokenized import TokenizedBatch
from pipeline.workers.dropping import DroppedList
from pipeline.workers.parcels import Parcel
from pipeline.workers.progress import meter

_CHARACTERS_AT_ONCE = 1 << 19


@lru_cache(maxsize=1)
def staged_tokenizer(output: OutputFolder) -> Tokenizer:
    """Workers get it from the staging folder, so they need no hub and the job's graph stays small."""
    return Tokenizer(output.read_worker_file(TOKENIZER), output.staging)


def warm_up(output: OutputFolder) -> None:
    staged_tokenizer(output).encode([""])


def tokenize(output: OutputFolder, documents: list[Document]) -> Iterator[TokenizedBatch]:
    encode = staged_tokenizer(output).encode
    with meter.working_on(documents):
        parts = [encode([d.text for d in part]) for part in in_batches(documents, _CHARACTERS_AT_ONCE)]
    yield TokenizedBatch(documents, *map(np.concatenate, zip(*parts, strict=True)))


def drop_unfit(
    options: CurationOptions, dropped: DroppedList, batch: TokenizedBatch
) -> Iterator[TokenizedBatch | Parcel]:
    fit = np.ones(len(batch.documents), bool)
    for reason, failed in failures(batch, options).items():
        yield from dropped.add(batch.where(failed).documents, reason)
        fit &= ~failed
    if fit.any():
        yield batch.where(fit)
