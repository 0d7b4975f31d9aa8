"""Holding out a dev set from a training file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.terminal import log
from trainer.ner.data.dev_text import SentenceIndex, Sentences, document_hash, sentences_of

_DEV_SHARE = 0.1  # Of the entities.
_RUNS = 50  # A file that marks no documents is cut into this many runs of sentences.


def hold_out(
    data: AnnotatedFile, index: SentenceIndex, learnt: Sentences = frozenset()
) -> tuple[AnnotatedFile, AnnotatedFile] | None:
    """Returns train and dev, which gets whole documents with a tenth of the entities, or None if none can go.

    The split is by a hash of the text, so it is repeatable and copies of a document stay together.
    Train keeps every type, and at least half of the entities. It also keeps a document that is only a part of
    one in another file of the `index`, or that an old tagger has `learnt` most of.
    """
    documents = data.documents
    noun = "documents"
    if len(documents) == 1:
        size = ceil_div(len(data.passages), _RUNS)
        documents = [data.passages[start : start + size] for start in range(0, len(data.passages), size)]
        noun = "runs of sentences"
    hashes = [document_hash(document) for document in documents]
    types_by_hash: dict[int, Counter[str]] = {key: Counter() for key in sorted(hashes)}
    must_stay = set()
    for key, document in zip(hashes, documents, strict=True):
        types_by_hash[key].update(span.type for passage in document for span in passage.spans)
        sentences = sentences_of(document)
        if index.has_more_of(document, outside=data) or 2 * len(sentences & learnt) > len(sentences):
            must_stay.add(key)

    in_train = Counter(data.types)
    total = in_train.total()
    held_out = set()
    for key, types in types_by_hash.items():
        dev_needs_more = in_train.total() > (1 - _DEV_SHARE) * total
        keeps_half = 2 * (in_train - types).total() >= total
        keeps_every_type = all(in_train[type] > count for type, count in types.items())
        if dev_needs_more and keeps_half and keeps_every_type and key not in must_stay:
            held_out.add(key)
            in_train -= types
    if in_train.total() == total:
        return None

    train: list[Sequence[Passage]] = []
    dev: list[Sequence[Passage]] = []
    for key, document in zip(hashes, documents, strict=True):
        (dev if key in held_out else train).append(document)
    log.info(f"With no --dev, {len(dev):,} of the {len(documents):,} {noun} are held out from {data.path}.")
    return replace(data, documents=train), replace(data, documents=dev)
