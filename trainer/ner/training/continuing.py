"""What a run takes over from the run of the tagger that it continues, and how the old types then score."""

from collections.abc import Sequence
from dataclasses import replace

from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble
from maskmill.base.terminal import log
from maskmill.tagging.predictor import Predictor
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.rehearsal import Rehearsal
from trainer.ner.data.seen_text import SeenText
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.made_up import MadeUpSource
from trainer.ner.training.validation import DevSet, Validation
from trainer.types import Scores


def rehearsal_for(old: OldTagger) -> Rehearsal:
    """Returns the sample that the old run kept, with made-up text for the types that it has none of."""
    rehearsal = Rehearsal.load(old.source, old.renaming)
    if missing := set(old.types).difference(*(source.provenance.types for source in rehearsal.train)):
        log.warning(
            f"No run's folder has text with {', '.join(sorted(missing))} for {old.source} to rehearse, so it "
            "rehearses on random words. That keeps less of what it knows. If you have its training files, "
            "add them to --train."
        )
        made_up = MadeUpSource.for_tokenizer(old.predictor.tokenizer)
        return replace(rehearsal, train=[*rehearsal.train, made_up])
    return rehearsal


def seen_by(old: OldTagger) -> SeenText:
    seen = SeenText.load(old.source)
    if seen is None:
        log.warning(
            f"Whether {old.source} was trained on the dev set can't be checked, as only its run's folder "
            "records that. Its mentions count as unseen."
        )
    return seen or SeenText()


class WithOldTypes(Validation):
    """Adds `old_types` to a validation's scores: each old type's F1 before this run, and after it."""

    def __init__(self, validation: Validation, old: OldTagger, dev: Sequence[AnnotatedSource]) -> None:
        self._validation = validation
        self.best_by = validation.best_by
        self.curves = validation.curves
        scored = (source.labelled_types & source.provenance.complete for source in dev)
        types = set().union(*scored).intersection(old.types)
        if unscored := sorted(set(old.types) - types):
            log.warning(
                f"No dev set has {', '.join(unscored)}, so whether the tagger still finds that can't be "
                "checked. Give --dev, or the old run's folder as --model."
            )
        self._types = sorted(types)
        self._dev = DevSet([source for source in dev if source.provenance.types & types])
        self._before = self._scores_by_type(replace(assemble(old.predictor), renaming=old.renaming))

    def _scores_by_type(self, tagger: Recognizer) -> Scores:
        return self._dev.score(list(tagger.predict(self._dev.documents)))["types"] if self._types else {}

    def score(self, predictor: Predictor, is_last: bool) -> Scores:
        scores = self._validation.score(predictor, is_last)
        if not (is_last or self.best_by):
            return scores
        abbreviations = scores.get("abbreviations", predictor.settings.abbreviations)
        predictor = replace(predictor, settings=replace(predictor.settings, abbreviations=abbreviations))
        after = self._scores_by_type(assemble(predictor))
        old_types = {
            type: {
                "before": self._before[type]["f1"],
                "after": after[type]["f1"],
                "support": after[type]["support"],
            }
            for type in self._types
        }
        return scores | {"old_types": old_types}
