"""Decides which characters are masked. `redact`, `Redactor` and `ner-eval --redaction` all ask here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex

from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import Span, split_tag
from maskmill.annotators.abbreviations import apply_abbreviations
from maskmill.annotators.patterns.annotator import BUILT_IN, Patterns
from maskmill.annotators.recognizer import Recognizer
from maskmill.base.errors import InputError
from maskmill.redaction.spreading import Names
from maskmill.redaction.values import Value
from maskmill.tagging.entity import Prediction

_SPREADS_FROM = 0.5  # The probability of a word from which its other mentions are masked too.
_SURE = 0.9  # The probability from which a word of a column's name or a key is masked.
# What would mostly match ids and dates.
_MISTAKEN_TYPES = {"number": {"PHONE"}, "path": {"PHONE", "URL"}}
_CONTENT = regex.compile(r"[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}])?", regex.DOTALL)


class Evidence(NamedTuple):
    """What the patterns and the tagger say of a value, before any threshold."""

    value: Value
    matches: list[Span]
    prediction: Prediction | None


def _disjoint(text: str, spans: Sequence[Span], exact_count: int) -> list[Span]:
    """Returns sorted spans that don't overlap. Each keeps the letters and digits that no earlier one took.

    The first `exact_count` keep the punctuation at their edges, as long as they are whole.
    """
    is_taken = bytearray(len(text))
    kept = []
    for index, (type, start, end) in enumerate(spans):
        position = start
        while (free := is_taken.find(0, position, end)) >= 0:
            taken = is_taken.find(1, free, end)
            position = end if taken < 0 else taken
            if index < exact_count and (free, position) == (start, end):
                first, last = start, end
            elif content := _CONTENT.search(text, free, position):
                first, last = content.span()
            else:
                continue
            is_taken[first:last] = b"\1" * (last - first)
            kept.append(Span(type, first, last))
    return sorted(kept, key=lambda span: span.start)


class Masker:
    """Masks what patterns match, the words that may be in an entity, and the other mentions of both.

    Threads may share one.

    Args:
        recognizer: A tagger, or None. The patterns of its export count too.
        patterns: The user's, which add to the built-in ones.
        types: Those to mask, by their new names. With none, all are.
    """

    def __init__(
        self, recognizer: Recognizer | None, patterns: Patterns, types: Sequence[str], renaming: Renaming
    ) -> None:
        annotators = recognizer.annotators if recognizer else ()
        exported = [row for each in annotators if isinstance(each, Patterns) for row in each.expressions]
        expressions = tuple(dict.fromkeys([*patterns.expressions, *exported]))
        # Without padding, a document's masks don't depend on the documents that it is read with.
        self._predictor = recognizer and replace(recognizer.predictor, may_pad=False)
        labels = self._predictor.settings.labels if self._predictor else []
        label_types = [split_tag(label)[1] if label != "O" else "" for label in labels]

        found_types = [*filter(None, label_types), *(type for type, _ in expressions), *BUILT_IN]
        known = renaming.types(found_types)
        if strangers := sorted(set(types) - set(known)):
            raise InputError(
                f"--types names {', '.join(strangers)}, which neither the tagger nor a pattern finds. "
                f"Choose from: {', '.join(sorted(known))}."
            )
        self.types = sorted(set(types) or known)
        self._new_name = {type: new for type in found_types if (new := renaming(type)) in self.types}
        self._patterns = Patterns(
            tuple(type for type in BUILT_IN if type in self._new_name),
            tuple(row for row in expressions if row[0] in self._new_name),
        )
        # (labels, types): whether each of the tagger's labels is of each type that is masked.
        self._is_of_type = np.array(
            [[self._new_name.get(label_type) == type for type in self.types] for label_type in label_types],
            float,
        )

    def _matches(self, value: Value) -> list[Span]:
        """Returns the patterns' matches. Only its field's name tells whether a bare number is a phone's."""
        matches = self._patterns.matches(value.text)
        if matches and (mistaken := _MISTAKEN_TYPES.get(value.kind)):
            matches = [match for match in matches if match.type not in mistaken]
        if "PHONE" in self._patterns.built_in and value.is_in_phone_field:
            word = "phone "
            phones = BUILT_IN["PHONE"](word + value.text)
            matches += [Span("PHONE", start - len(word), end - len(word)) for start, end in phones]
        return [match._replace(type=self._new_name[match.type]) for match in matches]

    def examine(self, rows: Sequence[Sequence[Value]]) -> list[list[Evidence]]:
        """Run the patterns and the tagger over each value of each row. Equal values are read once."""
        values = dict.fromkeys(value for row in rows for value in row)
        predictions = {}
        if self._predictor:
            texts = dict.fromkeys(value.text for value in values if value.is_for_tagger)
            predicted = self._predictor.predict([Passage(text)] for text in texts)
            predictions = dict(zip(texts, predicted, strict=True))
        evidence = {
            value: Evidence(
                value, self._matches(value), predictions.get(value.text) if value.is_for_tagger else None
            )
            for value in values
        }
        return [[evidence[value] for value in row] for row in rows]

    def _likely_spans(self, evidence: Evidence, min_probability: float) -> Iterator[tuple[Span, float]]:
        """Yields the runs of words that are likely enough to be in an entity, with their highest probability.

        A run ends where an entity starts or ends, so that a name is the same value wherever it stands.
        """
        value, _, prediction = evidence
        if prediction is None:
            return
        if value.kind == "name":
            min_probability = max(min_probability, _SURE)
        (words,) = (prediction.entity_probability >= min_probability).nonzero()
        by_type = prediction.marginals[words] @ self._is_of_type  # (words, types)
        is_likely = by_type.sum(1) >= min_probability
        words = words[is_likely]
        by_type = by_type[is_likely]
        if not len(words):
            return
        starts = prediction.char_start[words]
        ends = prediction.char_end[words]
        edges = np.sort([edge for entity in prediction.entities for edge in (entity.start, entity.end)])
        stretch = edges.searchsorted(starts, "right")  # Odd inside an entity.
        is_apart = (starts[1:] - ends[:-1] > 1) & (stretch[1:] % 2 == 0)
        breaks = (np.diff(words) > 1) | (np.diff(stretch) > 0) | is_apart
        firsts = np.append(0, breaks.nonzero()[0] + 1)
        types = np.add.reduceat(by_type, firsts).argmax(1).tolist()
        highest = np.maximum.reduceat(by_type.sum(1), firsts).tolist()
        lasts = np.append(firsts[1:], len(words)) - 1
        runs = zip(types, starts[firsts].tolist(), ends[lasts].tolist(), highest, strict=True)
        for type, start, end, probability in runs:
            yield Span(self.types[type], start, end), probability

    def _abbreviations(self, text: str, prediction: Prediction | None) -> list[Span]:
        """Returns the short forms that a text defines for its entities, as in "Ann Lee (AL)"."""
        if prediction is None or "(" not in text:
            return []
        return [
            Span(self._new_name[entity.type], entity.start, entity.end)
            for entity in apply_abbreviations(text, prediction.entities)
            if entity.long_form and entity.type in self._new_name
        ]

    def masks(self, row: Sequence[Evidence], min_probability: float) -> list[list[Span]]:
        """Returns the spans to replace in each value of a row, sorted and apart.

        Where spans overlap, a pattern's comes first and then the longer. The other keeps what is left of it.
        """
        names = Names()
        likely = [dict(self._likely_spans(evidence, min_probability)) for evidence in row]
        for (value, matches, prediction), probabilities in zip(row, likely, strict=True):
            for type, start, end in [*matches, *self._abbreviations(value.text, prediction)]:
                names.add(type, value.text[start:end], by_word=False)
            for (type, start, end), probability in probabilities.items():
                if probability >= _SPREADS_FROM:
                    names.add(type, value.text[start:end], by_word=True)

        masks = []
        for (value, matches, _), probabilities in zip(row, likely, strict=True):
            spans = list(probabilities)
            if value.kind in ("text", "number") or value.is_for_tagger:
                spans += names.find(value.text)
            spans.sort(key=lambda span: span.start - span.end)
            masks.append(_disjoint(value.text, matches + spans, len(matches)) if matches or spans else [])
        return masks
