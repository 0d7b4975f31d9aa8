"""The flags of `ner-eval --redaction`, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.renaming import Renaming
from maskmill.annotators.patterns.annotator import Patterns
from maskmill.annotators.recognizer import Recognizer
from maskmill.base.errors import InputError
from maskmill.base.options import option
from maskmill.redaction.masking import Masker
from maskmill.redaction.options import MIN_PROBABILITY, MaskOptions
from trainer.ner.evaluation.leaks import Leak, LeakScorer, masks_by_threshold, threshold_for_recall
from trainer.ner.evaluation.predicted import Predicted
from trainer.types import Scores


@dataclass(frozen=True)
class RedactionOptions(MaskOptions):
    redaction: bool = option(False, "also score what `maskmill-data redact` would mask and leak")
    recall: float | None = option(
        None, "find the --min-probability that covers this share of new text's spans", above=0, below=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recall and self.min_probability != MIN_PROBABILITY:
            raise InputError("--recall chooses the --min-probability. Leave one of them out.")

    @property
    def has_threshold(self) -> bool:
        return bool(self.recall) or self.min_probability != MIN_PROBABILITY

    @property
    def is_asked_for(self) -> bool:
        return self.redaction or self.has_threshold


def score_redaction(
    gold: AnnotatedFile,
    tagger: Recognizer | Predicted,
    options: RedactionOptions,
    types: Sequence[str],
    renaming: Renaming,
) -> tuple[Scores, list[Leak]]:
    """Returns the scores under `redaction`, and the leaks. `types` are those of --types."""
    scorer = LeakScorer(gold.documents, types)
    if isinstance(tagger, Predicted):
        masks = [[entity.span for entity in found.entities] for found in tagger.predict(gold.documents)]
        scores, leaks = scorer(
            [[span for span in spans if not types or span.type in types] for spans in masks]
        )
        return scores | {"min_probability": None}, leaks

    masker = Masker(tagger, Patterns(), (), renaming)
    if types:  # One that only the labels have is scored, and `redact` is not told of it.
        masker = Masker(
            tagger, Patterns(), [type for type in types if type in masker.types] or types, renaming
        )
    masks_at = masks_by_threshold(masker, gold.documents)
    found = threshold_for_recall(options.recall, scorer, masks_at) if options.recall else None
    min_probability = found or options.min_probability
    scores, leaks = scorer(masks_at(min_probability))
    scores["min_probability"] = min_probability
    if options.recall:
        scores["reaches_recall"] = found is not None
    return scores, leaks
