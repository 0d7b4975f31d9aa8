"""Scoring a tagger as it trains, and choosing what its dev set can choose: calibration and abbreviations."""

from collections.abc import Sequence

import numpy as np

from maskmill.annotators.abbreviations import apply_abbreviations
from maskmill.assembly import assemble
from maskmill.tagging.decoding import calibrate
from maskmill.tagging.entity import Prediction
from maskmill.tagging.predictor import Predictor
from trainer.ner.data.seen_text import SeenText
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.training_data import TrainingData
from trainer.ner.evaluation.calibration import calibration_error, fit_calibration
from trainer.ner.evaluation.outcomes import find_outcomes
from trainer.ner.evaluation.scoring import measure, score_outcomes
from trainer.ner.evaluation.verdicts import Clusters, Verdict, judge
from trainer.types import Scores


class DevSet:
    """Gold files, each of which is scored on the types that it covers."""

    def __init__(self, sources: Sequence[AnnotatedSource], seen: SeenText | None = None) -> None:
        self.documents = [document for source in sources for document in source.annotations.documents]
        self.passages = [passage for document in self.documents for passage in document]
        self._types = [source.provenance.complete for source in sources for _ in source.annotations.passages]
        self._clusters = Clusters(self.passages, [len(document) for document in self.documents])
        self._seen = seen

    def judge(self, predictions: Sequence[Prediction]) -> list[Verdict]:
        return judge(find_outcomes(self.passages, predictions, self._types), self._clusters)

    def score(self, predictions: Sequence[Prediction]) -> Scores:
        outcomes = find_outcomes(self.passages, predictions, self._types)
        return score_outcomes(outcomes, self._clusters, self._seen)


class Validation:
    """The base class has no data, and so no scores."""

    best_by: str | None = None
    curves: Sequence[str] = ()

    def score(self, predictor: Predictor, is_last: bool) -> Scores:
        return {}


class GoldValidation(Validation):
    """Scores the tagger with the settings that it has."""

    curves = ("f1", "precision", "recall")

    def __init__(self, dev: DevSet) -> None:
        self._dev = dev

    def score(self, predictor: Predictor, is_last: bool) -> Scores:
        return self._dev.score(list(assemble(predictor).predict(self._dev.documents)))


class TuningValidation(GoldValidation):
    """Also fits the calibration of a tagger that has none yet, and tries the abbreviation rule."""

    def __init__(self, dev: DevSet, chooses_epoch: bool, tries_abbreviations: bool) -> None:
        super().__init__(dev)
        self.best_by = "f1" if chooses_epoch else None
        self._tries_abbreviations = tries_abbreviations

    def _with_abbreviations(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        return [
            prediction._replace(entities=apply_abbreviations(passage.text, prediction.entities))
            for passage, prediction in zip(self._dev.passages, predictions, strict=True)
        ]

    def score(self, predictor: Predictor, is_last: bool) -> Scores:
        predictions = list(predictor.predict(self._dev.documents))
        verdicts = self._dev.judge(predictions)
        chosen: Scores = {}
        if self._tries_abbreviations:
            expanded = self._with_abbreviations(predictions)
            expanded_verdicts = self._dev.judge(expanded)
            gain = measure(expanded_verdicts)["f1"] - measure(verdicts)["f1"]
            # If dev can't tell, a tagger that is continued keeps its setting.
            chosen["abbreviations"] = gain > 0 if gain else predictor.settings.abbreviations
            if chosen["abbreviations"]:
                predictions = expanded
                verdicts = expanded_verdicts

        chosen["calibration"] = fit_calibration(verdicts)
        scores = calibrate(np.array([verdict.score for verdict in verdicts]), chosen["calibration"])
        calibrated = [verdict._replace(score=score) for verdict, score in zip(verdicts, scores, strict=True)]
        return self._dev.score(predictions) | chosen | {"calibration_error": calibration_error(calibrated)}


class Agreement(Validation):
    """The F1 against model-labelled text. It shows how well a student imitates, not whether it is right."""

    curves = ("agreement",)

    def __init__(self, data: TrainingData) -> None:
        parts = [(source.validation_passages(), source.provenance.types) for source in data.sources]
        parts += [(source.annotations.passages, source.provenance.types) for source in data.dev]
        self._passages = [passage for passages, _ in parts for passage in passages]
        self._types = [types for passages, types in parts for _ in passages]

    def score(self, predictor: Predictor, is_last: bool) -> Scores:
        if not self._passages:
            return {}
        predictions = list(assemble(predictor).predict([passage] for passage in self._passages))
        outcomes = find_outcomes(self._passages, predictions, self._types)
        scores = measure(judge(outcomes, Clusters(self._passages)))
        return {
            "agreement": scores["f1"],
            "agreement_interval": scores["f1_interval"],
            "labels": "model-labelled",
        }
