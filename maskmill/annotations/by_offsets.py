"""What the formats with offsets have in common: every span is kept, adjusted, or dropped for a reason."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from shlex import quote

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.fit import EXAMPLES, check_fit, describe
from maskmill.annotations.marks import Mark, MarkedText, is_misquoted, is_outside
from maskmill.annotations.offset_units import in_code_points
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage, find_conflicts, outside_spans
from maskmill.annotations.spelling import clean_type
from maskmill.annotations.tagged_marks import with_tags_joined
from maskmill.annotations.tags import Span
from maskmill.base.errors import InputError
from maskmill.base.terminal import log

# Spans that are dropped for these reasons did mark an entity, so their text must not be learnt as O.
_LEAVE_UNKNOWN = ("untyped", "misquoted", "discontinuous", "outside the text")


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
        if self.counts[outcome] <= EXAMPLES:
            self.examples[outcome].append(describe(document, mark))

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


def _with_reviews_settled(path: str, texts: Sequence[MarkedText]) -> Sequence[MarkedText]:
    """A review's row that nobody has checked corrects nothing, and must not stand beside its original."""
    unchecked = sum(bool(text.is_correction and text.labelled_by and not text.dropped) for text in texts)
    if not unchecked:
        return texts
    log.warning(
        f"{unchecked:,} rows of the review {path} are as the model left them, so they correct nothing. If a "
        f"person has checked every row, add `--reviewed {quote(path)}`."
    )
    has_checked_rows = any(not text.labelled_by and not text.dropped for text in texts)
    reason = "unreviewed" if has_checked_rows else None
    return [
        text._replace(is_correction=False, dropped=text.dropped or reason)
        if text.is_correction and text.labelled_by
        else text
        for text in texts
    ]


def _mention_rows_without_spans(path: str, texts: Sequence[MarkedText]) -> None:
    """doccano exports the rows that nobody has opened too, and nothing tells them from negative examples."""
    without_spans = sum(not (text.marks or text.dropped or text.labelled_by) for text in texts)
    if len(texts) / 2 < without_spans < len(texts):
        log.warning(
            f"{without_spans:,} of the {len(texts):,} rows of {path} have no spans, and count as having no "
            "entities. If nobody has labelled them, add --skip-unlabelled."
        )


def _covered_types(texts: Sequence[MarkedText], types: Iterable[str]) -> frozenset[str] | None:
    """Returns the types that every text says it labels, and those that occur. None if a text doesn't say."""
    declared = [text.covers for text in texts if not text.dropped]
    if None in declared:
        return None
    common = frozenset.intersection(*filter(None, declared))
    return frozenset(map(clean_type, common)).union(types)


def from_offsets(
    path: str, form: str, marked: Iterable[MarkedText], options: AnnotationOptions
) -> AnnotatedFile:
    texts = with_tags_joined(in_code_points(list(marked)))
    if options.is_reviewed(path):
        texts = [text._replace(labelled_by=None) for text in texts]
    if options.skip_unlabelled:
        texts = [
            text if text.marks or text.dropped or text.is_correction else text._replace(dropped="unlabelled")
            for text in texts
        ]
    texts = _with_reviews_settled(path, texts)
    if form == "doccano":
        _mention_rows_without_spans(path, texts)
    check_fit(path, texts)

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
        cure = "Leave out --skip-unlabelled" if options.skip_unlabelled else "Label some, and export again"
        raise InputError(f"{path} holds no labelled document. {cure}.")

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
    covers = _covered_types(texts, report.first_uses)
    return AnnotatedFile(
        path, form, documents, report.first_uses, None, span_report, dropped, unused_texts, covers
    )
