"""The dev set: checked against the training file, or held out from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from trainer.ner.digest import text_hash

_SHARE = 0.1
_RUNS = 50  # A file that marks no documents is cut into this many runs of sentences.


def check_labels(train: AnnotatedFile, dev: AnnotatedFile) -> None:
    for data in (train, dev):
        if not data.types:
            raise InputError(f"{data.path} has no entities. Check it with `maskmill-train ner-check`.")
    for kind in dev.types:
        if kind not in train.types:
            raise InputError(
                f"{dev.path}, {dev.first_uses[kind]} is of a type that {train.path} lacks. Mend it, or add "
                "examples of it to the training file."
            )


def hold_out(data: AnnotatedFile) -> tuple[AnnotatedFile, AnnotatedFile]:
    """Train and dev, which gets whole documents with a tenth of the entities.

    The choice follows from the text alone, and copies of a document stay together. Train keeps every type,
    and at least half of the entities.
    """
    check_labels(data, data)
    documents, noun = data.documents, "documents"
    if len(documents) == 1:
        size, noun = ceil_div(len(data.passages), _RUNS), "runs of sentences"
        documents = [data.passages[at : at + size] for at in range(0, len(data.passages), size)]
    keys = [text_hash("".join(passage.text for passage in document)) for document in documents]
    types: dict[str, Counter[str]] = {key: Counter() for key in sorted(keys)}
    for key, document in zip(keys, documents, strict=True):
        types[key].update(span.type for passage in document for span in passage.spans)

    left, held, total = Counter(data.types), set(), sum(data.types.values())
    for key, own in types.items():
        spares_train = 2 * (left - own).total() >= total and all(left[kind] > own[kind] for kind in own)
        if left.total() > (1 - _SHARE) * total and spares_train:
            held.add(key)
            left -= own
    if left == Counter(data.types):
        raise InputError(
            f"{data.path} is too small to hold out a dev set from. Give --dev, or add documents."
        )

    sides: tuple[list[Sequence[Passage]], ...] = [], []
    for key, document in zip(keys, documents, strict=True):
        sides[key in held].append(document)
    log.info(f"With no --dev, {len(sides[1]):,} of the {len(documents):,} {noun} are held out.")
    return replace(data, documents=sides[0]), replace(data, documents=sides[1])
