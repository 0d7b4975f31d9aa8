"""What the formats with offsets have in common: every span is kept, adjusted, or dropped for a reason."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.marks import Mark, MarkedText, cuts_a_word, in_code_points, is_misquoted
from maskmill.annotations.passage import Passage, find_conflicts, outside_spans
from maskmill.annotations.tags import Span
from maskmill.base.errors import InputError

_EXAMPLES = 3
_LEAVE_UNKNOWN = ("untyped", "misquoted", "discontinuous")
_CURE = "Export the annotations again, with the very text that was labelled."


def _describe(document: MarkedText, mark: Mark) -> str:
    found = document.text[mark.start : mark.end]
    quote = f" for {mark.quote[:60]!r}" if mark.quote and is_misquoted(document.text, mark) else ""
    return f"{document.place}: {mark.type} at {mark.start}-{mark.end} is {found[:60]!r}{quote}"


def _check_fit(path: str, documents: Sequence[MarkedText], most_misquoted: float, fewest: int) -> None:
    """A few odd spans are a labeller's slips. Many show that the offsets are for another text."""
    marks = [(d, mark) for d in documents if not d.dropped for mark in d.marks if not mark.dropped]
    for document, mark in marks:
        if not 0 <= mark.start <= mark.end <= len(document.text):
            raise InputError(
                f"{path}, {document.place}: {mark.type} at {mark.start}-{mark.end} doesn't lie within the "
                f"text, which has {len(document.text):,} characters. {_CURE}"
            )
    misquoted = [(d, mark) for d, mark in marks if is_misquoted(d.text, mark)]
    cutting = [(d, mark) for d, mark in marks if mark.quote is None and cuts_a_word(d.text, mark)]
    for odd, share, trouble in (
        (misquoted, most_misquoted, "miss their quote"),
        (cutting, 0.5, "end inside words"),
    ):
        if len(marks) >= fewest and len(odd) > share * len(marks):
            raise InputError(
                f"{path}, {_describe(*odd[0])}. {len(odd):,} of {len(marks):,} spans {trouble}. {_CURE}"
            )


def _trimmed(text: str, mark: Mark) -> Mark:
    found = text[mark.start : mark.end]
    start = mark.end - len(found.lstrip())
    return mark._replace(start=start, end=start + len(found.strip()))


def _settled(document: MarkedText) -> Iterator[tuple[Mark, Mark]]:
    """Each mark as it came, and as it is kept or dropped."""
    pairs = [(mark, _trimmed(document.text, mark)) for mark in document.marks]
    seen = set()
    for given, mark in sorted(pairs, key=lambda pair: (pair[1].start, -pair[1].end)):
        troubles = {
            "misquoted": is_misquoted(document.text, given),
            "empty": mark.start == mark.end,
            "duplicate": mark[:3] in seen,
        }
        reason = document.dropped or mark.dropped or next(filter(troubles.get, troubles), None)
        if not reason:
            seen.add(mark[:3])
        yield given, mark._replace(dropped=reason)


def from_offsets(path: str, form: str, marked: Iterable[MarkedText]) -> AnnotatedFile:
    documents = [d._replace(marks=in_code_points(d.text, d.marks)) for d in marked]
    for document in documents:
        _check_fit(path, [document], most_misquoted=0.5, fewest=5)
    _check_fit(path, documents, most_misquoted=0.1, fewest=1)
    passages = []
    first_uses: dict[str, str] = {}
    counts, examples = Counter[str](), defaultdict[str, list[str]](list)
    for document in documents:
        settled = list(_settled(document))
        spans = [Span(*mark[:3]) for _, mark in settled if not mark.dropped]
        conflicts = dict(find_conflicts(spans))
        unknown = [mark[1:3] for _, mark in settled if mark.dropped in _LEAVE_UNKNOWN]
        for given, mark in settled:
            if fate := mark.dropped or conflicts.get(Span(*mark[:3])) or (given != mark and "adjusted"):
                counts[fate] += 1
                examples[fate] += [_describe(document, given)] if counts[fate] <= _EXAMPLES else []
            if not mark.dropped:
                first_uses.setdefault(mark.type, f"{document.place}: the label {mark.type}")
        if not document.dropped:
            passages.append(
                Passage(document.text, spans, (), document.place, outside_spans(unknown, spans), document.id)
            )
    if not passages:
        raise InputError(f"{path} holds no labelled document. Export the annotations again.")
    report = {
        "documents": len(documents),
        "dropped_documents": dict(Counter(document.dropped for document in documents if document.dropped)),
        "spans": sum(len(document.marks) for document in documents),
        "adjusted": counts.pop("adjusted", 0),
        "examples": dict(examples),
    }
    dropped = {reason: count for reason, count in counts.items() if reason not in ("nested", "overlapping")}
    return AnnotatedFile(path, form, [[passage] for passage in passages], first_uses, None, report, dropped)
