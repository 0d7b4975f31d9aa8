"""Scoring a tagger as it trains, and choosing what its dev set can choose: calibration and abbreviations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotators.abbreviations import apply_abbreviations
from maskmill.assembly import assemble
from maskmill.tagging.decoding import calibrate
from maskmill.tagging.entity import Prediction
from maskmill.tagging.predictor import Predictor
from trainer.ner.data.seen_text import SeenText
from trainer.ner.data.sources.base import Source
from trainer.ner.evaluation.calibration import calibration_error, fit_calibration
from trainer.ner.evaluation.outcomes import find_outcomes
from trainer.ner.evaluation.scoring import measure, score_outcomes
from trainer.ner.evaluation.verdicts import Clusters, Verdict, judge
from trainer.types import Scores


class Validation:
    """The base class has no data, and so no scores."""

    best_by: str | None = None
    curves: Sequence[str] = ()

    def score(self, predictor: Predictor) -> Scores:
        return {}


@dataclass(frozen=True)
class DevFile:
    data: AnnotatedFile
    scored_types: Collection[str] | None  # With None, all types are scored.


class GoldValidation(Validation):
    """Scores against annotations."""

    curves = ("f1", "precision", "recall")

    def __init__(
        self, files: Sequence[DevFile], seen: SeenText | None, chooses_epoch: bool, tries_abbreviations: bool
    ) -> None:
        self.best_by = "f1" if chooses_epoch else None
        self._seen = seen
        self._tries_abbreviations = tries_abbreviations
        self._documents = [document for file in files for document in file.data.documents]
        self._passages = [passage for file in files for passage in file.data.passages]
        self._types = [file.scored_types for file in files for _ in file.data.passages]
        self._clusters = Clusters(self._passages, [len(document) for document in self._documents])

    def _judge(self, predictions: Sequence[Prediction]) -> list[Verdict]:
        return judge(find_outcomes(self._passages, predictions, self._types), self._clusters)

    def _with_abbreviations(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        return [
            prediction._replace(entities=apply_abbreviations(passage.text, prediction.entities))
            for passage, prediction in zip(self._passages, predictions, strict=True)
        ]

    def score(self, predictor: Predictor) -> Scores:
        predictions = list(predictor.predict(self._documents))
        verdicts = self._judge(predictions)
        chosen: Scores = {}
        if self._tries_abbreviations:
            expanded = self._with_abbreviations(predictions)
            expanded_verdicts = self._judge(expanded)
            gain = measure(expanded_verdicts)["f1"] - measure(verdicts)["f1"]
            # If dev can't tell, a tagger that is continued keeps its setting.
            chosen["abbreviations"] = gain > 0 if gain else predictor.settings.abbreviations
            if chosen["abbreviations"]:
                predictions = expanded
                verdicts = expanded_verdicts

        if predictor.settings.calibration:
            chosen["calibration"] = fit_calibration(verdicts)
            scores = calibrate(np.array([verdict.score for verdict in verdicts]), chosen["calibration"])
            calibrated = [
                verdict._replace(score=score) for verdict, score in zip(verdicts, scores, strict=True)
            ]
            chosen["calibration_error"] = calibration_error(calibrated)
        outcomes = find_outcomes(self._passages, predictions, self._types)
        return score_outcomes(outcomes, self._clusters, self._seen) | chosen


class Agreement(Validation):
    """The F1 against model-labelled text. It shows how well a student imitates, not whether it is right."""

    curves = ("agreement",)

    def __init__(self, sources: Sequence[Source]) -> None:
        self._passages: list[Passage] = []
        self._types: list[Collection[str]] = []
        for source in sources:
            passages = source.validation_passages()
            self._passages += passages
            self._types += [source.provenance.types] * len(passages)

    def score(self, predictor: Predictor) -> Scores:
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
