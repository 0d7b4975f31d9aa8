"""Comparing noisy sources with the gold labels, word by word."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage, find_conflicts
from maskmill.annotations.tags import iob2_labels
from maskmill.annotators.base import merge
from maskmill.tagging.block_lattice import BlockLattice
from maskmill.tagging.entity import make_entities
from maskmill.tagging.viterbi import Crf, CrfScores
from maskmill.terms.term_list import TermList
from maskmill.text.sentences import SentenceRules
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import BEGIN, INSIDE, OUTSIDE, read_spans, tag_count, to_tag_ids
from maskmill.words.tokenization import tokenize
from trainer.models.folder import StoredModel
from trainer.models.weights import words_name
from trainer.ner.data.findability import choose_splitting
from trainer.ner.data.layout import fit_crossings
from trainer.ner.data.supervision import spans_in_words
from trainer.ner.data.tokenized_files import TokenizedFiles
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
    "as it is": "No gold labels of its types can judge it, so it is trained on as it is.",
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


class Comparison:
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
        self._noisy = noisy
        # The corrector finds only outer entities, so its labels of these types are partial.
        inner = (span for file in gold for each in file.passages for span, _ in find_conflicts(each.spans))
        self.inner_types = frozenset(span.type for span in inner)
        # The words and sentences are those in which the gold entities can be found.
        rules = SentenceRules(inner_breaks=fit_crossings([each for file in gold for each in file.passages]))
        splitting = choose_splitting(gold, TokenizedFiles(start.tokenizer, rules))
        documents = [each for file in files for each in file.documents]
        self.text = tokenize(documents, start.tokenizer, splitting, rules)
        embeddings = start.tensors.get(words_name(start.config), np.zeros((start.config.vocab_size, 1)))
        self.words = Words(self.text, embeddings.astype(np.float32))

        self.all_types = types + sorted({type for file in files for type in file.types} - set(types))
        passages = [passage for file in files for passage in file.passages]
        self.spans = spans_in_words(passages, self.text, self.all_types)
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
        ours = truth[:, BEGIN] + truth[:, INSIDE]
        theirs = evidence[:, BEGIN] + evidence[:, INSIDE]
        covariance = ((ours - ours.mean(0)) * theirs).mean(0)
        return float((covariance / np.maximum(ours.std(0) * theirs.std(0), 1e-9)).max())

    def judge(self, path: str, votes: Votes) -> Report:
        gold_words = np.arange(len(self.gold_tags))
        tags = votes.tags[gold_words]
        is_labelled = tags != UNLABELLED
        habits = votes.habits(gold_words)
        if is_labelled.mean() < _LEAST_SHARE_OF_GOLD:
            is_useful = self._correlation(habits) > _LEAST_CORRELATION
            return Report(path, "corrected by its habits" if is_useful else "left out")

        evidence = np.where(is_labelled[:, None], one_hot(tags, habits.shape[1]), habits)
        is_useful = self._correlation(evidence) > _LEAST_CORRELATION
        found = self._spans(np.where(is_labelled, tags, OUTSIDE))
        gold = self._spans(np.where(is_labelled, self.gold_tags, OUTSIDE))
        precision = len(found & gold) / max(1, len(found))
        recall = len(found & gold) / max(1, len(gold))
        return Report(path, "corrected" if is_useful else "left out", precision, recall)

    def term_votes(self, terms: TermList) -> Votes:
        tags = to_tag_ids(terms.match(self.text), self.text.word_count)
        return Votes.of(self.words, slice(None), tags, tag_count(len(terms.types) + 1))

    def corrected_spans(self, corrector: Corrector, seed: int) -> SpanArray:
        """Returns the corrector's spans, and the sources' own of the types that gold doesn't have."""
        labels = iob2_labels(self.types)
        corrector.fit(self.gold_tags, len(labels), seed)
        zeros = np.zeros(len(labels))
        legal_only = Crf(CrfScores(np.zeros((len(labels), len(labels))), zeros, zeros), labels)
        bounds = self.text.sentence_bounds
        tags = BlockLattice(corrector.log_probabilities(), bounds, legal_only).viterbi()
        return merge(read_spans(tags, bounds, labels), self.spans[self.spans.type >= len(self.types)])

    def relabelled(self, number: int, spans: SpanArray) -> AnnotatedFile:
        """Returns the noisy file with this number, with these spans of the whole text in place of its own."""
        file = self._noisy[number]
        entities = make_entities(self.text, spans, self.all_types, np.ones(len(spans)))
        of_passages = iter(entities[self.first_passages[number] :])

        def relabel(passage: Passage) -> Passage:
            return passage._replace(spans=[entity.span for entity in next(of_passages)], unknown=())

        return replace(file, documents=[list(map(relabel, document)) for document in file.documents])
