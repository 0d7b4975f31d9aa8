"""Judging each noisy source by the gold labels, and replacing its labels with the corrector's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import iob2_labels
from maskmill.annotators.base import merge
from maskmill.base.terminal import log
from maskmill.tagging.block_lattice import BlockLattice
from maskmill.tagging.entity import make_entities
from maskmill.tagging.viterbi import Crf, CrfScores
from maskmill.terms.term_list import TermList
from maskmill.text.sentences import SentenceRules
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import BEGIN, INSIDE, read_spans, tag_count, to_tag_ids
from maskmill.words.tokenization import tokenize
from trainer.models.folder import StoredModel
from trainer.models.weights import words_name
from trainer.ner.data.dev_text import Sentences, sentences_of, without_sentences
from trainer.ner.data.findability import choose_splitting
from trainer.ner.data.layout import fit_crossings
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.sources.base import Source
from trainer.ner.data.supervision import from_annotations
from trainer.ner.data.tokenized_files import TokenizedFiles
from trainer.ner.data.training_data import TrainingData
from trainer.ner.noisy.corrector import Corrector
from trainer.ner.noisy.votes import UNLABELLED, Votes, Words, one_hot

_LEAST_SHARE_OF_GOLD = 0.2  # Of the gold words, which a source must have labelled for its tags to be judged.
_LEAST_CORRELATION = 0.15  # With the gold labels. Random spans have about 0, and a poor LLM 0.4.

Use = Literal["corrected", "corrected by its habits", "left out", "as it is"]
_EXPLANATIONS: dict[Use, str] = {
    "corrected": "Its other labels are corrected by what that shows.",
    "corrected by its habits": (
        "Its labels are corrected by how it tends to tag each word. It would teach more if it had labelled "
        "the gold text too, as `annotate --examples` does."
    ),
    "left out": "Its labels say no more than chance of the gold ones, so it is left out.",
    "as it is": "No gold labels have its types, so it is trained on as it is.",
}


class Report(NamedTuple):
    """What became of a noisy source. Its scores are on the gold text that it labelled."""

    path: str
    use: Use
    precision: float | None = None
    recall: float | None = None

    def describe(self) -> str:
        found = "It has not labelled enough gold text to be scored."
        if self.precision is not None:
            found = f"Against gold, its precision is {self.precision:.2f} and its recall {self.recall:.2f}."
        return f"{self.path} is model-labelled. {found} {_EXPLANATIONS[self.use]}"


class _Comparison:
    """The gold text and then each noisy source's, as one text."""

    def __init__(
        self,
        gold: Sequence[AnnotatedFile],
        noisy: Sequence[AnnotatedFile],
        types: list[str],
        start: StoredModel,
    ) -> None:
        files = [file.flat() for file in [*gold, *noisy]]
        self.types = types
        # The words and sentences are those in which the gold entities can be found.
        rules = SentenceRules(inner_breaks=fit_crossings([each for file in gold for each in file.passages]))
        splitting = choose_splitting(gold, TokenizedFiles(start.tokenizer, rules))
        documents = [each for file in files for each in file.documents]
        self.text = tokenize(documents, start.tokenizer, splitting, rules)
        embeddings = start.tensors.get(words_name(start.config), np.zeros((start.config.vocab_size, 1)))
        self.words = Words(self.text, embeddings.astype(np.float32))

        self.all_types = types + sorted({type for file in files for type in file.types} - set(types))
        passages = [passage for file in files for passage in file.passages]
        self.spans = from_annotations(passages, self.text, self.all_types, np.zeros(1)).spans
        tags = to_tag_ids(self.spans[self.spans.type < len(types)], self.text.word_count)

        self.first_passages = np.cumsum([len(file.passages) for file in files])[len(gold) - 1 :]
        first_words = self.text.char_start.searchsorted(self.text.passage_starts[self.first_passages])
        self.gold_tags = tags[: first_words[0]]
        own_words = [slice(*bounds) for bounds in pairwise(first_words)]
        self.votes = [Votes.of(self.words, own, tags[own], tag_count(len(types))) for own in own_words]

    def _spans(self, tags: np.ndarray) -> set[tuple[int, int, int]]:
        bounds = self.text.sentence_bounds
        return set(read_spans(tags, bounds[bounds <= len(tags)], iob2_labels(self.types)).rows())

    def _correlation(self, evidence: np.ndarray) -> float:
        """Returns how well some scores (gold words, labels) tell the words of some type from the rest."""
        truth = one_hot(self.gold_tags, evidence.shape[1])
        ours, theirs = (each[:, BEGIN] + each[:, INSIDE] for each in (truth, evidence))
        covariance = ((ours - ours.mean(0)) * theirs).mean(0)
        return float((covariance / np.maximum(ours.std(0) * theirs.std(0), 1e-9)).max())

    def judge(self, path: str, votes: Votes) -> Report:
        gold_words = np.arange(len(self.gold_tags))
        tags = votes.tags[gold_words]
        is_labelled = tags != UNLABELLED
        habits = votes.habits(gold_words)
        if is_labelled.mean() < _LEAST_SHARE_OF_GOLD:
            return Report(
                path,
                "corrected by its habits" if self._correlation(habits) > _LEAST_CORRELATION else "left out",
            )
        evidence = np.where(is_labelled[:, None], one_hot(tags, habits.shape[1]), habits)
        found, gold = self._spans(tags * is_labelled), self._spans(self.gold_tags * is_labelled)
        precision, recall = (len(found & gold) / max(1, len(spans)) for spans in (found, gold))
        return Report(
            path,
            "corrected" if self._correlation(evidence) > _LEAST_CORRELATION else "left out",
            precision,
            recall,
        )

    def term_votes(self, terms: TermList) -> Votes:
        tags = to_tag_ids(terms.match(self.text), self.text.word_count)
        return Votes.of(self.words, slice(None), tags, tag_count(len(terms.types) + 1))

    def corrected_spans(self, corrector: Corrector, seed: int) -> SpanArray:
        """Returns the corrector's spans, and the sources' own of the types that gold doesn't have."""
        labels = iob2_labels(self.types)
        corrector.fit(self.gold_tags, len(labels), seed)
        legal_only = Crf(CrfScores(np.zeros((len(labels), len(labels))), *np.zeros((2, len(labels)))), labels)
        bounds = self.text.sentence_bounds
        tags = BlockLattice(corrector.log_probabilities(), bounds, legal_only).viterbi()
        return merge(read_spans(tags, bounds, labels), self.spans[self.spans.type >= len(self.types)])

    def relabelled(self, number: int, file: AnnotatedFile, spans: SpanArray) -> AnnotatedFile:
        """Returns the noisy file with this number, with these spans of the whole text in place of its own."""
        entities = make_entities(self.text, spans, self.all_types, np.ones(len(spans)))
        of_passages = iter(entities[self.first_passages[number] :])

        def relabel(passage: Passage) -> Passage:
            return passage._replace(spans=[entity.span for entity in next(of_passages)], unknown=())

        return replace(file, documents=[list(map(relabel, document)) for document in file.documents])


def _files(sources: Sequence[Source]) -> list[AnnotatedFile]:
    return [source.annotations for source in sources if source.annotations]


def _correct(
    noisy: Sequence[Source], comparison: _Comparison, terms: TermList | None, taken: Sentences, seed: int
) -> tuple[list[Source], list[Report]]:
    """Returns the corrected sources, without the `taken` sentences or one another's, and the reports."""
    reports = list(map(comparison.judge, [source.path for source in noisy], comparison.votes))
    used = [number for number, report in enumerate(reports) if report.use != "left out"]
    if not used:
        return [], reports
    votes = [comparison.votes[number] for number in used]
    shows_tags = [reports[number].use == "corrected" for number in used]
    if terms:
        votes, shows_tags = [*votes, comparison.term_votes(terms)], [*shows_tags, True]
    spans = comparison.corrected_spans(Corrector(comparison.words, votes, shows_tags), seed)

    types = frozenset(comparison.types)
    corrected = []
    for number in used:
        source = noisy[number]
        file = without_sentences(comparison.relabelled(number, _files([source])[0], spans), taken)
        if sentences := sentences_of(file.passages):
            taken |= sentences
            given = source.provenance
            provenance = Provenance(given.complete | types, given.partial - types, by_people=False)
            corrected.append(replace(source, provenance=provenance, annotations=file))
    return corrected, reports


def _types_to_correct(gold: Sequence[Source], noisy: Sequence[Source]) -> frozenset[str]:
    """Returns the types of the gold source that has most of the noisy ones, if any has some."""
    wanted = frozenset[str]().union(*(source.provenance.types for source in noisy))
    schemes = [source.provenance.complete for source in gold if source.provenance.complete & wanted]
    return max(schemes, key=lambda types: (len(types & wanted), len(types)), default=frozenset())


def _gold(sources: Sequence[Source], types: frozenset[str] = frozenset()) -> list[Source]:
    """Returns the gold sources that have spans, and that cover these types."""
    with_spans = (source for source in sources if source.provenance.is_gold and source.labelled_types)
    return [source for source in with_spans if source.provenance.complete >= types]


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
    for judges in (data.sources, data.rehearsal.train):
        while types := _types_to_correct(_gold(judges), waiting):
            noisy = [source for source in waiting if source.provenance.types & types]
            waiting = [source for source in waiting if not source.provenance.types & types]
            comparison = _Comparison(_files(_gold(judges, types)), _files(noisy), sorted(types), start)
            all_gold = _files(_gold([*data.sources, *data.rehearsal.train], types))
            taken = sentences_of(passage for file in all_gold for passage in file.passages)
            corrected, judged = _correct(noisy, comparison, terms, taken, seed)
            sources += corrected
            reports += judged
    reports += [Report(source.path, "as it is") for source in waiting]
    for report in reports:
        log.info(report.describe())
    return replace(data, sources=sources + waiting), reports
