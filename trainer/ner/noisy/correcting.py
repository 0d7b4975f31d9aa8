"""Replacing each noisy source's labels with the corrector's, or leaving the source out."""

from collections.abc import Sequence
from dataclasses import replace

from maskmill.base.terminal import log
from maskmill.terms.term_list import TermList
from trainer.models.folder import StoredModel
from trainer.ner.data.dev_text import Sentences, sentences_of, without_sentences
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.sources.base import Source, files_of, sentences_in
from trainer.ner.data.training_data import TrainingData
from trainer.ner.noisy.comparison import Comparison, Report
from trainer.ner.noisy.corrector import Corrector


def _correct(
    noisy: Sequence[Source], comparison: Comparison, terms: TermList | None, taken: Sentences, seed: int
) -> tuple[list[Source], list[Report]]:
    """Returns the corrected sources, without the `taken` sentences or one another's, and the reports."""
    reports = [
        comparison.judge(each.path, votes) for each, votes in zip(noisy, comparison.votes, strict=True)
    ]
    used = [number for number, report in enumerate(reports) if report.use != "left out"]
    if not used:
        return [], reports
    votes = [comparison.votes[number] for number in used]
    shows_tags = [reports[number].use == "corrected" for number in used]
    if terms:
        votes.append(comparison.term_votes(terms))
        shows_tags.append(True)
    spans = comparison.corrected_spans(Corrector(comparison.words, votes, shows_tags), seed)

    types = frozenset(comparison.types)
    corrected = []
    for number in used:
        source = noisy[number]
        file = without_sentences(comparison.relabelled(number, spans), taken)
        if sentences := sentences_of(file.passages):
            taken |= sentences
            complete = (source.provenance.complete | types) - comparison.inner_types
            provenance = Provenance(complete, (source.provenance.types | types) - complete, by_people=False)
            corrected.append(replace(source, provenance=provenance, annotations=file))
    return corrected, reports


def _types_to_correct(gold: Sequence[Source], noisy: Sequence[Source]) -> frozenset[str]:
    """Returns the types of the gold source that has most of the noisy ones, if any has some."""
    wanted = frozenset[str]().union(*(source.provenance.types for source in noisy))
    schemes = [source.provenance.complete for source in gold if source.provenance.complete & wanted]
    return max(schemes, key=lambda types: (len(types & wanted), len(types)), default=frozenset())


def _covering(sources: Sequence[Source], types: frozenset[str]) -> list[Source]:
    return [source for source in sources if source.provenance.is_gold and source.provenance.complete >= types]


def _judges(sources: Sequence[Source]) -> list[Source]:
    """Returns the gold sources that have spans, without their corrections, which are no fair sample."""
    judges = []
    for source in sources:
        if source.provenance.is_gold and source.annotations:
            fair = source.annotations.with_passages(lambda row: [] if row.is_correction else [row])
            if fair.types:
                judges.append(replace(source, annotations=fair))
    return judges


def correct_noisy_sources(
    data: TrainingData, start: StoredModel, terms: TermList | None, seed: int
) -> tuple[TrainingData, list[Report]]:
    """Returns the data with each model-labelled file corrected, and what became of each.

    It is judged by the new gold labels of its types, or else by those that the old tagger's run kept.
    A sentence stays only in the first source that has it, and gold comes first.
    """
    sources = [source for source in data.sources if source.provenance.by_people or not source.annotations]
    waiting = [source for source in data.sources if source.annotations and not source.provenance.by_people]
    reports = []
    for judges in map(_judges, (data.sources, data.rehearsal.train)):
        while types := _types_to_correct(judges, waiting):
            noisy = [source for source in waiting if source.provenance.types & types]
            waiting = [source for source in waiting if not source.provenance.types & types]
            gold = files_of(_covering(judges, types))
            comparison = Comparison(gold, files_of(noisy), sorted(types), start)
            taken = sentences_in(_covering([*data.sources, *data.rehearsal.train], types))
            corrected, judged = _correct(noisy, comparison, terms, taken, seed)
            sources += corrected
            reports += judged
    reports += [Report(source.path, "as it is") for source in waiting]
    for report in reports:
        log.info(report.describe())
    return replace(data, sources=sources + waiting), reports
