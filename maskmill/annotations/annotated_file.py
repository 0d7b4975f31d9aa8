"""A file of annotations once it is read, whatever its format."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from maskmill.annotations.passage import Documents, Passage, find_conflicts
from maskmill.annotations.renaming import Renaming
from maskmill.base.terminal import log
from maskmill.text.released_sentences import SENTENCE_END
from maskmill.text.splitting import WORD

_FEW_NESTED = 0.02


@dataclass(frozen=True)
class AnnotatedFile:
    path: str
    form: str
    documents: Documents  # A file of sentences that marks no documents is one.
    first_uses: dict[str, str]  # For each type, where it first stands and how it is written there.
    scheme: str | None = None  # Offsets have none.
    span_report: dict[str, Any] = field(default_factory=dict)  # For offsets: what became of the spans.
    dropped: dict[str, int] = field(default_factory=dict)  # How many spans are not in `documents`, by reason.
    unused_texts: Sequence[str] = ()  # Those that nobody labelled, or that were rejected.
    covers: frozenset[str] | None = None  # The types that the file itself says it labels completely.

    @cached_property
    def passages(self) -> list[Passage]:
        return list(chain.from_iterable(self.documents))

    @cached_property
    def types(self) -> dict[str, int]:
        return dict(sorted(Counter(span.type for p in self.passages for span in p.spans).items()))

    @cached_property
    def model_labelled(self) -> list[Passage]:
        """The passages whose spans a model wrote, and no person has accepted."""
        return [passage for passage in self.passages if passage.labelled_by]

    def with_passages(self, edit: Callable[[Passage], Iterable[Passage]]) -> "AnnotatedFile":
        """Returns the file with what `edit` yields in each passage's place, and with no empty document."""
        documents = [list(chain.from_iterable(map(edit, document))) for document in self.documents]
        return replace(self, documents=[document for document in documents if document])

    def renamed(self, renaming: Renaming) -> "AnnotatedFile":
        """Returns the file with its types renamed. The text of a dropped type's span is no entity."""
        if not renaming:
            return self
        documents = [[_renamed(passage, renaming) for passage in document] for document in self.documents]
        first_uses = {new: use for old, use in reversed(self.first_uses.items()) if (new := renaming(old))}
        covers = None if self.covers is None else frozenset(renaming.types(self.covers))
        if covers is None and self.types and not renaming.types(self.types):
            covers = frozenset()  # Losing all its spans doesn't make it a file of negative examples.
        return replace(self, documents=documents, first_uses=first_uses, covers=covers)

    def flat(self) -> "AnnotatedFile":
        """Returns the file as a flat tagger uses it, with nested and overlapping spans dropped."""
        reasons = Counter(reason for passage in self.passages for _, reason in find_conflicts(passage.spans))
        if not reasons:
            return self
        documents = [[passage.flat() for passage in document] for document in self.documents]
        return replace(self, documents=documents, dropped=self.dropped | reasons)

    def _sentence_lengths(self) -> list[int]:
        if any(passage.words for passage in self.passages):
            return [len(passage.words) for passage in self.passages]
        sentences = (sentence for passage in self.passages for sentence in SENTENCE_END.split(passage.text))
        return [length for sentence in sentences if (length := len(WORD.findall(sentence)))]

    def counts(self) -> dict[str, Any]:
        """Returns what `ner-check` prints."""
        lengths = self._sentence_lengths()
        flat = self.flat()
        dropped = {"dropped": flat.dropped} if self.span_report else {}
        provenance = {
            "model_labelled": len(self.model_labelled),
            "corrections": sum(passage.is_correction for passage in self.passages),
            "covers": sorted(self.covers or ()),
        }
        return (
            {
                "form": self.form,
                "documents": len(self.documents),
                "sentences": len(lengths),
                "words": sum(lengths),
                "longest_sentence": max(lengths, default=0),
                "entities": sum(flat.types.values()),
                "scheme": self.scheme,
                "types": flat.types,
            }
            | self.span_report
            | dropped
            | {name: value for name, value in provenance.items() if value}
        )

    def fingerprint(self) -> str:
        """Tells whether a resumed run was given the same examples. Stored runs hold it."""
        if self.scheme:
            noun = "sentences"
            content = ascii([(list(p.words), p.in_words(p.spans)) for p in self.passages])
        else:
            noun = "documents"
            content = ascii([(p.text, list(p.spans)) for p in self.passages])
        return f"{len(self.passages)} {noun} with checksum {zlib.crc32(content.encode()):08x}"


def _renamed(passage: Passage, renaming: Renaming) -> Passage:
    concepts = {new: id for span, id in passage.concepts.items() for new in renaming.spans([span])}
    return passage._replace(spans=renaming.spans(passage.spans), concepts=concepts)


def nesting_advice(data: AnnotatedFile) -> str | None:
    """Returns a sentence that names --nested, if over 2% of a flattened file's spans were dropped for it."""
    count = data.dropped.get("nested", 0) + data.dropped.get("overlapping", 0)
    share = count / max(1, sum(data.types.values()) + sum(data.dropped.values()))
    if share <= _FEW_NESTED:
        return None
    return f"{share:.0%} of the spans are nested or overlap. To learn them too, use ner-train --nested."


def warn_of_dropped(data: AnnotatedFile) -> None:
    if left_out := data.span_report.get("dropped_documents"):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        log.info(f"Some documents of {data.path} are left out: {counts}.")
    if data.dropped:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in data.dropped.items())
        advice = nesting_advice(data) or "`maskmill-train ner-check` shows examples."
        log.warning(
            f"Some spans of {data.path} are dropped, and neither learnt nor scored: {counts}. {advice}"
        )
