"""What the formats with offsets have in common: every span is kept, adjusted, or dropped for a reason."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.marks import Mark, MarkedText, cuts_a_word, is_misquoted, is_outside
from maskmill.annotations.offset_units import in_code_points
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage, find_conflicts, outside_spans
from maskmill.annotations.spelling import clean_type
from maskmill.annotations.tags import Span
from maskmill.base.errors import InputError
from maskmill.base.terminal import log

_EXAMPLES = 3
_FEWEST_TO_SUSPECT = 5  # Spans inside words, in a document. Fewer may be a labeller's choice.
# Spans that are dropped for these reasons did mark an entity, so their text must not be learnt as O.
_LEAVE_UNKNOWN = ("untyped", "misquoted", "discontinuous", "outside the text", "across sentences")
_CURE = "Export the annotations again, with the very text that was labelled."


def _describe(document: MarkedText, mark: Mark) -> str:
    found = document.text[mark.start : mark.end]
    quote = f" for {mark.quote[:60]!r}" if mark.quote and is_misquoted(document.text, mark) else ""
    return f"{document.place}: {mark.type} at {mark.start}-{mark.end} is {found[:60]!r}{quote}"


class _Misfit(NamedTuple):
    document: MarkedText
    mark: Mark
    trouble: str


def _misfits(document: MarkedText) -> Iterator[_Misfit]:
    text = document.text
    for mark in document.marks:
        if mark.dropped:
            continue
        if is_outside(text, mark):
            yield _Misfit(document, mark, "don't lie within the text")
        elif is_misquoted(text, mark):
            yield _Misfit(document, mark, "miss their quote")
        elif mark.quote is None and cuts_a_word(text, mark):
            yield _Misfit(document, mark, "end inside words")


def _check_fit(path: str, documents: Sequence[MarkedText]) -> None:
    """Refuse a file whose offsets are mostly for another text. Warn of a few odd documents."""
    used = [document for document in documents if not document.dropped]
    by_document = [list(_misfits(document)) for document in used]
    span_count = sum(not mark.dropped for document in used for mark in document.marks)
    misfits = [misfit for own in by_document for misfit in own]
    if 2 * len(misfits) > span_count:
        document, mark, trouble = misfits[0]
        raise InputError(
            f"{path}, {_describe(document, mark)}. "
            f"{len(misfits):,} of {span_count:,} spans {trouble}. {_CURE}"
        )

    odd = [
        own[0]
        for document, own in zip(used, by_document, strict=True)
        if any(is_outside(document.text, misfit.mark) for misfit in own)
        or (len(own) >= _FEWEST_TO_SUSPECT and 2 * len(own) > len(document.marks))
    ]
    if odd:
        listed = "".join(f"\n  {_describe(document, mark)}" for document, mark, _ in odd[:_EXAMPLES])
        log.warning(
            f"The offsets of {len(odd):,} documents of {path} don't seem to fit their text. Check:{listed}"
        )


def _cleaned(text: str, mark: Mark) -> Mark:
    """Returns the mark without whitespace at its edges, and with a clean type."""
    found = text[max(mark.start, 0) : max(mark.end, 0)]
    start = max(mark.start, 0) + len(found) - len(found.lstrip())
    return mark._replace(type=clean_type(mark.type), start=start, end=start + len(found.strip()))


def _settled(document: MarkedText) -> Iterator[tuple[Mark, Mark]]:
    """Yields each mark as it came, and as it is kept or dropped. They are sorted as a passage's spans are."""
    pairs = [(mark, _cleaned(document.text, mark)) for mark in document.marks]
    seen = set()
    for given, mark in sorted(pairs, key=lambda pair: (pair[1].start, -pair[1].end)):
        span = Span(mark.type, mark.start, mark.end)
        troubles = {
            "outside the text": is_outside(document.text, given),
            "misquoted": is_misquoted(document.text, given),
            "untyped": not mark.type,
            "empty": mark.start == mark.end,
            "duplicate": span in seen,
        }
        reason = document.dropped or mark.dropped or next(filter(troubles.get, troubles), None)
        if not reason:
            seen.add(span)
        yield given, mark._replace(dropped=reason)


class _Report:
    """Counts what becomes of the spans, with a few examples of each outcome."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.examples = defaultdict[str, list[str]](list)
        self.first_uses: dict[str, str] = {}

    def _note(self, outcome: str, document: MarkedText, mark: Mark) -> None:
        self.counts[outcome] += 1
        if self.counts[outcome] <= _EXAMPLES:
            self.examples[outcome].append(_describe(document, mark))

    def passage_of(self, document: MarkedText) -> Passage:
        settled = list(_settled(document))
        spans = [Span(mark.type, mark.start, mark.end) for _, mark in settled if not mark.dropped]
        conflicts = dict(find_conflicts(spans))
        for given, mark in settled:
            if reason := mark.dropped or conflicts.get(Span(mark.type, mark.start, mark.end)):
                self._note(reason, document, given)
            elif (given.start, given.end) != (mark.start, mark.end):
                self._note("adjusted", document, given)
            if not mark.dropped:
                self.first_uses.setdefault(mark.type, f"{document.place}: the label {mark.type}")
        unknown = [(mark.start, mark.end) for _, mark in settled if mark.dropped in _LEAVE_UNKNOWN]
        concepts = {
            Span(mark.type, mark.start, mark.end): mark.concept
            for _, mark in settled
            if mark.concept and not mark.dropped
        }
        return Passage(
            document.text,
            spans,
            document.words,
            document.place,
            outside_spans(unknown, spans),
            document.id,
            document.labelled_by,
            document.is_correction,
            concepts,
        )


def from_offsets(
    path: str, form: str, marked: Iterable[MarkedText], options: AnnotationOptions
) -> AnnotatedFile:
    texts = in_code_points(list(marked))
    if options.is_reviewed(path):
        texts = [text._replace(labelled_by=None) for text in texts]
    if options.skip_unlabelled:
        texts = [
            text if text.marks or text.dropped else text._replace(dropped="unlabelled") for text in texts
        ]
    _check_fit(path, texts)

    report = _Report()
    documents: list[list[Passage]] = []
    last_document = None
    for text in texts:
        passage = report.passage_of(text)
        if not text.dropped:
            if text.document is None or text.document != last_document:
                documents.append([])
            documents[-1].append(passage)
            last_document = text.document
    if not documents:
        raise InputError(f"{path} holds no labelled document. Export the annotations again.")

    left_out = [text for text in texts if text.dropped]
    span_report = {
        "documents": len(documents) + len(left_out),
        "dropped_documents": dict(Counter(text.dropped for text in left_out)),
        "spans": sum(len(text.marks) for text in texts),
        "adjusted": report.counts.pop("adjusted", 0),
        "examples": dict(report.examples),
    }
    # Nested and overlapping spans are kept. It is for a flat tagger to drop them.
    dropped = {
        reason: count for reason, count in report.counts.items() if reason not in ("nested", "overlapping")
    }
    unused_texts = [text.text for text in left_out]
    return AnnotatedFile(path, form, documents, report.first_uses, None, span_report, dropped, unused_texts)
