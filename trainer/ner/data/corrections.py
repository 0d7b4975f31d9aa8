"""Putting each sentence that a person has corrected in a review in the place of its original."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import regex

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage, outside_spans
from maskmill.annotations.tags import Span
from maskmill.text.sentences import sentence_starts

_KEY_LENGTH = 12  # A correction is looked up by this many of its first characters.
_SPACE = regex.compile(r"[\s\p{Cf}]*")  # A sentence has no invisible mark at its edge, such as a BOM.


class _Correction(NamedTuple):
    sentence: Passage
    types: Collection[str] | None  # Those that the review showed, if its file says.


def _patched(passage: Passage, start: int, correction: _Correction) -> Passage:
    """Returns the passage with the correction's spans for the sentence at this offset."""
    sentence, types = correction
    end = start + len(sentence.text)

    def stays(span: Span) -> bool:
        was_not_shown = types is not None and span.type not in types
        return span.end <= start or span.start >= end or was_not_shown

    kept = list(filter(stays, passage.spans))
    added = [Span(type, start + first, start + last) for type, first, last in sentence.spans]
    spans = sorted(dict.fromkeys(kept + added), key=lambda span: (span.start, -span.end))
    unknown = [*outside_spans(passage.unknown, [Span("", start, end)])]
    unknown += [(start + first, start + last) for first, last in sentence.unknown]
    return passage._replace(spans=spans, unknown=outside_spans(unknown, spans))


class Corrections:
    """The corrected sentences of some files. Of two corrections of one sentence, the later counts."""

    def __init__(self, files: Sequence[AnnotatedFile]) -> None:
        self._by_text = {
            passage.text: _Correction(passage, file.covers)
            for file in files
            for passage in file.passages
            if passage.is_correction
        }
        self._texts_by_key = defaultdict(list)
        for text in self._by_text:
            self._texts_by_key[text[:_KEY_LENGTH]].append(text)

    def _find(self, text: str) -> Iterator[tuple[int, str]]:
        """Yields each corrected sentence that stands in a text as a sentence, after its offset."""
        line_starts = (line_end.end() for line_end in regex.finditer("\n", text))
        bounds = {0, len(text), *sentence_starts(text), *line_starts}
        starts = {space.end() for bound in bounds if (space := _SPACE.match(text, bound))}
        for start in sorted(starts):
            for length in range(1, min(_KEY_LENGTH, len(text) - start) + 1):
                for sentence in self._texts_by_key.get(text[start : start + length], ()):
                    after = _SPACE.match(text, start + len(sentence))
                    if text.startswith(sentence, start) and after and after.end() in starts:
                        yield start, sentence

    def originals_in(self, data: AnnotatedFile) -> set[str]:
        """Returns the corrected sentences whose originals are in a file."""
        if not self._by_text:
            return set()
        originals = (passage for passage in data.passages if not passage.is_correction)
        return {sentence for passage in originals for _, sentence in self._find(passage.text)}

    def apply(
        self, data: AnnotatedFile, placed: Collection[str] = (), skipped: Collection[str] = ()
    ) -> AnnotatedFile:
        """Returns a file with its originals corrected, and without the corrections that are spare.

        Those are the outdated ones, and those in `placed`, which stand in their originals' places.
        The originals of the `skipped` sentences stay as they are.
        """
        if not self._by_text:
            return data

        def corrected(passage: Passage) -> Iterator[Passage]:
            if not passage.is_correction:
                for start, sentence in self._find(passage.text):
                    if sentence not in skipped:
                        passage = _patched(passage, start, self._by_text[sentence])
                yield passage
            elif passage.text not in placed and self._by_text[passage.text].sentence is passage:
                yield passage

        return data.with_passages(corrected)
