"""All that `ner-train` learns from and is scored on, and the steps that make it consistent."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from maskmill.annotations.annotated_file import AnnotatedFile, warn_of_dropped
from maskmill.annotations.renaming import Renaming
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from trainer.ner.data.corrections import Corrections
from trainer.ner.data.covers import find_coverage, has_mostly_negatives, unknown_coverage
from trainer.ner.data.dev_text import SentenceIndex, Sentences, sentences_however_split, without_sentences
from trainer.ner.data.holdout import hold_out
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.rehearsal import Rehearsal
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import Source, files_of, sentences_in

# Entities. With fewer, the standard error of F1 is over two points, which is more than late epochs differ by.
LARGE_DEV = 400

AnySource = TypeVar("AnySource", bound=Source)
Edit = Callable[[AnnotatedFile], AnnotatedFile]


def _edited(sources: Sequence[AnySource], edit: Edit) -> list[AnySource]:
    """Returns the sources with their annotations edited, but for those that are left with no text."""
    kept = []
    for source in sources:
        if not source.annotations:
            kept.append(source)
        elif (edited := edit(source.annotations)).passages:
            kept.append(replace(source, annotations=edited))
    return kept


def _without_relabelled(
    old: Sequence[AnySource], new: Sequence[Source], among: Sentences, others: Sentences
) -> list[AnySource]:
    """Returns the old sources without those sentences `among` some that have new labels, and `others`."""
    kept = []
    for source in old:
        relabelled = sentences_in([each for each in new if each.provenance.supersedes(source.provenance)])
        kept += _edited([source], partial(without_sentences, unwanted=(relabelled & among) | others))
    return kept


@dataclass(frozen=True)
class TrainingData:
    sources: Sequence[Source]
    dev: Sequence[AnnotatedSource] = ()  # Model-labelled only if there is no gold to hold out.
    covers: Mapping[str, str] = field(default_factory=dict)  # From `parse_covers`.
    renaming: Renaming = field(default_factory=Renaming)  # The sources have been renamed already.
    test_text: Sentences = frozenset()  # From --decontaminate. It is kept out as dev text is.
    dev_text: Sentences = frozenset()  # The dev sentences that `without_dev_text` has looked for.
    rehearsal: Rehearsal = field(default_factory=Rehearsal)  # Of the tagger that is continued.

    @property
    def files(self) -> list[AnnotatedFile]:
        """The new training annotations that are in memory."""
        return files_of(self.sources)

    @property
    def types(self) -> frozenset[str]:
        return frozenset(type for source in self.sources for type in source.provenance.types)

    @property
    def paths(self) -> str:
        """The sources, for a message."""
        return " and ".join(source.path for source in self.sources)

    @property
    def gold_dev(self) -> list[AnnotatedSource]:
        return [source for source in self.dev if source.provenance.by_people]

    @property
    def dev_entities(self) -> int:
        return sum(sum(file.types.values()) for file in files_of(self.gold_dev))

    @property
    def has_large_dev(self) -> bool:
        return self.dev_entities >= LARGE_DEV

    def edited(self, edit: Edit) -> "TrainingData":
        """Returns the data with all its annotations edited."""
        rehearsal = Rehearsal(_edited(self.rehearsal.train, edit), _edited(self.rehearsal.dev, edit))
        return replace(
            self, sources=_edited(self.sources, edit), dev=_edited(self.dev, edit), rehearsal=rehearsal
        )

    def weighted(self, weights: Sequence[float]) -> "TrainingData":
        if not weights:
            return self
        if len(weights) != len(self.sources):
            raise InputError(
                f"There are {len(weights)} --weights for {len(self.sources)} sources. Give one for each path "
                "of --train, and then one for each other file of --partial and of --noisy."
            )
        pairs = zip(self.sources, weights, strict=True)
        return replace(self, sources=[replace(source, weight=weight) for source, weight in pairs])

    def split_by_labeller(self) -> "TrainingData":
        """Returns the data with the model-labelled rows of each file as a source of their own."""
        return replace(self, sources=[part for source in self.sources for part in source.by_labeller()])

    def corrected(self) -> "TrainingData":
        """Returns the data with each corrected sentence in its original's place."""
        corrections = Corrections(files_of([*self.sources, *self.dev]))
        # An original with partial or a model's labels is corrected too, but its correction stays as gold.
        gold = files_of([source for source in self.sources if source.provenance.is_gold])
        placed = set().union(*map(corrections.originals_in, gold))
        if placed:
            log.info(f"{len(placed):,} corrected sentences replace their originals.")
        by_models = files_of([source for source in self.sources if not source.provenance.by_people])

        def apply(file: AnnotatedFile) -> AnnotatedFile:
            """A model's labels of gold text stay as it wrote them, as it is judged by those."""
            is_models = any(file is each for each in by_models)
            return corrections.apply(file, placed, skipped=placed if is_models else ())

        return self.edited(apply)

    def report_dropped(self) -> dict[str, int]:
        """Warns of each file's dropped spans. Returns their number in the training files, by reason."""
        for data in files_of([*self.sources, *self.dev]):
            warn_of_dropped(data)
        dropped = Counter[str]()
        for data in self.files:
            dropped += Counter(data.dropped)
        return dict(dropped)

    def with_coverage(self, old: OldTagger | None) -> "TrainingData":
        """Returns the data with the types that each file covers. Refuses a file that leaves that open."""
        old_types = frozenset(old.types if old else ())
        types = old_types.union(*(source.labelled_types for source in self.sources))
        if not types:
            raise InputError(f"{self.paths} has no entities. Check it with `maskmill-train ner-check`.")
        old_sets = old.label_sets if old else set()
        label_sets = old_sets | {each.labelled_types for each in self.sources if each.provenance.by_people}

        def covered(source: AnySource, label_sets: Collection[frozenset[str]]) -> AnySource:
            if not source.annotations:
                return source
            # A file with the very types of an earlier run's source is more of that source.
            others = () if source.labelled_types in old_sets else label_sets
            provenance = find_coverage(source.annotations, source.provenance, self.covers, types, others)
            # For its own types, the old tagger will show whether the doubt matters.
            if provenance.doubtful - old_types and has_mostly_negatives(source.annotations):
                raise unknown_coverage(source.path, provenance, "most of its rows have no span")
            return replace(source, provenance=provenance)

        self._check_dev_types(types)
        dev = [covered(source, ()) for source in self.dev]
        if not old and len(self.sources) == 1 and self.sources[0].provenance.by_people:
            # With one file and no other labels, a dev file is of the same scheme.
            dev = [each if each.path in self.covers else each.covering(types) for each in dev]
        return replace(self, sources=[covered(source, label_sets) for source in self.sources], dev=dev)

    def _check_dev_types(self, known_types: Collection[str]) -> None:
        for data in files_of(self.dev):
            for type in data.types:
                if type not in known_types:
                    raise InputError(
                        f"{data.path}, {data.first_uses.get(type, type)} is of a type that is not in "
                        f"{self.paths}. Fix it, --rename it, or add examples of it to the training data."
                    )

    def with_held_out_dev(self, across_sources: bool = True) -> "TrainingData":
        """Returns the data with a part of each gold file, or else of each noisy one, moved to the dev set."""
        has_gold = any(source.provenance.is_gold for source in self.sources)
        learnt = sentences_in(self.rehearsal.train)
        by_people = files_of([source for source in self.sources if source.provenance.by_people])
        index = SentenceIndex(by_people if across_sources else [])
        sources = []
        dev = []
        for source in self.sources:
            can_spare = not source.provenance.partial and source.provenance.by_people == has_gold
            if source.annotations and can_spare and (split := hold_out(source.annotations, index, learnt)):
                source = replace(source, annotations=split[0])
                dev.append(AnnotatedSource(source.path, source.provenance, split[1]))
            sources.append(source)
        return replace(self, sources=sources, dev=dev)

    def without_dev_text(self) -> "TrainingData":
        """Returns the data with no dev sentence in any source, and no new sentence in the rehearsal.

        The old tagger's dev text is trained on only where people have labelled it again.
        """
        index = SentenceIndex(self.files)
        dev = (passage for source in self.dev for passage in source.annotations.passages)
        held_out = sentences_however_split(dev) | self.test_text
        in_dev = index.without_boilerplate(held_out)
        in_any_dev = in_dev | index.without_boilerplate(sentences_in(self.rehearsal.dev))
        kept = (each.without(in_dev if each.provenance.by_people else in_any_dev) for each in self.sources)
        sources = list(filter(None, kept))
        # If only boilerplate and short lines would be left, the user means to score on the training text.
        if all(each.annotations for each in sources) and sentences_in(sources) <= held_out:
            sources = self._without_test_text(in_dev & self.test_text)
        if not (self.rehearsal.train or self.rehearsal.dev):
            return replace(self, sources=sources, dev_text=in_dev)

        in_train = SentenceIndex(files_of(sources)).without_boilerplate(sentences_in(sources))
        rehearsal = Rehearsal(
            _without_relabelled(self.rehearsal.train, sources, among=in_train, others=in_dev),
            _without_relabelled(self.rehearsal.dev, self.dev, among=in_dev, others=in_train),
        )
        return replace(self, sources=sources, dev_text=in_dev, rehearsal=rehearsal)

    def _without_test_text(self, test_text: Sentences) -> list[Source]:
        if sources := list(filter(None, (source.without(test_text) for source in self.sources))):
            return sources
        raise InputError(
            f"All of {self.paths} is dev or test text. Give other text to train on, or to test on."
        )
