"""Writing each document of a stream once, even if an earlier job has published part of its time window.

A window's manifest has a hash of each document that it was given.
"""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from maskmill.base.terminal import log
from maskmill.corpus.document import Document, in_batches
from maskmill.corpus.tally import Tally
from maskmill.outputs.folder import OutputFolder
from pipeline.workers.batches import BATCH_CHARACTERS
from pipeline.workers.parcels import Parcel, report
from pipeline.workers.window_folders import earlier_outputs

_HASH_BYTES = 8
HASHES = "document hashes"  # The topic of the reports.


def _hash(document: Document) -> bytes:
    return blake2b(
        f"{document.id}\0{document.text}".encode(errors="replace"), digest_size=_HASH_BYTES
    ).digest()


def stored_hashes(reports: Iterable[list[bytes]]) -> str:
    """Returns the hashes that a window's parts reported, as its manifest stores them."""
    return base64.b64encode(b"".join(sorted({each for hashes in reports for each in hashes}))).decode()


def _published_hashes(output: OutputFolder, window: str) -> set[bytes] | None:
    """Returns None if the window is from a release that stored none."""
    hashes: set[bytes] = set()
    for manifest in earlier_outputs(output, window):
        if manifest.document_hashes is None:
            return None
        joined = base64.b64decode(manifest.document_hashes)
        hashes.update(joined[start : start + _HASH_BYTES] for start in range(0, len(joined), _HASH_BYTES))
    return hashes


def new_documents(
    output: OutputFolder, grouped: tuple[int, Iterable[tuple[str, str] | None], str]
) -> Iterator[list[Document] | Parcel]:
    """Yields batches of the documents that no earlier job has published. None stands for a bad element."""
    _, pairs, window = grouped
    published = _published_hashes(output, window)
    if published is None:
        log.warning(f"The window {window} was written by an earlier release, and stays as it is.")
        return
    documents = (Document(*pair) for pair in pairs if pair)
    for batch in in_batches((each for each in documents if _hash(each) not in published), BATCH_CHARACTERS):
        yield report(HASHES, list(map(_hash, batch)))
        yield batch
    if skipped := sum(pair is None for pair in pairs):
        yield report("tally", Tally(Counter(skipped=skipped)))
