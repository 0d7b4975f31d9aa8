"""`ner-suggest` as a function."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.annotations.provenance import short_name
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.task_files import LabellingTask, check_task_file, label_config, write_tasks
from maskmill.annotators.recognizer import Recognizer
from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Path, Paths, as_paths, from_keywords, option
from maskmill.base.terminal import log, progress_bar
from maskmill.corpus.document import Document, cut_at_whitespace, in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally, reading_warnings
from maskmill.tagging.entity import Prediction
from maskmill.tagging.pieces import CHARACTERS_AT_ONCE
from maskmill.text.sentences import sentence_starts
from trainer.backends.options import InferenceOptions
from trainer.ner.curation.selection import Candidate, choose_from_stream
from trainer.ner.data.seen_text import Hashes, SeenText, sentence_hashes, text_hash
from trainer.ner.tagger import load_recognizer

_LONGEST_TEXT = 3000  # Characters. A longer document is offered in pieces.
_LEAST_UNCERTAINTY = 0.02


@dataclass(frozen=True)
class SuggestOptions(InferenceOptions):
    count: int = option(100, "texts to choose", at_least=1)
    exclude_labelled: tuple[str, ...] = option(
        (), "annotations whose texts are not to be chosen, besides those that --model learnt", metavar="FILE"
    )


SUGGEST_OPTIONS = SuggestOptions, CorpusOptions, AnnotationOptions


def _pieces(document: Document) -> Iterator[Document]:
    """Yields a document whole, or in pieces that end at sentences where they can."""
    text = document.text
    start = end = 0
    for next_end in [*sentence_starts(text), len(text)] if len(text) > _LONGEST_TEXT else [len(text)]:
        if next_end - start > _LONGEST_TEXT and end > start:
            yield from _cut(document, start, end)
            start = end
        end = next_end
    yield from _cut(document, start, end)


def _cut(document: Document, start: int, end: int) -> Iterator[Document]:
    text = document.text[start:end]
    for piece_start, piece_end in cut_at_whitespace(text, _LONGEST_TEXT):
        if text[piece_start:piece_end].strip():
            offset = document.start + start + piece_start
            yield Document(document.id, text[piece_start:piece_end], document.source, offset)


def _is_labelled(text: str, labelled_sentences: Hashes) -> bool:
    is_known = [sentence in labelled_sentences for sentence in sentence_hashes(text)]
    return text_hash(text) in labelled_sentences or 2 * sum(is_known) > len(is_known)


def _candidate(document: Document, prediction: Prediction) -> Candidate:
    doubts = 1 - prediction.word_confidence
    uncertainty: dict[str, float] = {}
    for word in np.flatnonzero(doubts > _LEAST_UNCERTAINTY):
        spelling = document.text[prediction.char_start[word] : prediction.char_end[word]].casefold()
        uncertainty[spelling] = max(uncertainty.get(spelling, 0), float(doubts[word]))
    spans = [entity.span for entity in prediction.entities]
    return Candidate(document.id, document.start, document.text, spans, len(doubts), uncertainty)


def _candidates(
    documents: Iterable[Document], recognizer: Recognizer, labelled_sentences: Hashes, tally: Tally
) -> Iterator[Candidate]:
    pieces = (piece for document in documents for piece in _pieces(document))
    unlabelled = (piece for piece in pieces if not _is_labelled(piece.text, labelled_sentences))
    for batch in in_batches(unlabelled, CHARACTERS_AT_ONCE):
        tally.counts["candidates"] += len(batch)
        yield from map(_candidate, batch, recognizer.predict([Passage(piece.text)] for piece in batch))


@explain_missing_extra()
def suggest_texts(input: Paths, model: Path, output: Path, **flags: Any) -> dict[str, Any]:
    """Choose from a corpus the texts most worth labelling, and write them for a labelling tool.

    Keyword arguments are the flags of `maskmill-train ner-suggest`, with underscores.

        print(suggest_texts("articles/", "ner", "next.json", count=50)["chosen"])
    """
    options, reading, of_annotations = from_keywords(flags, *SUGGEST_OPTIONS)
    inputs = as_paths(input)
    model = os.fspath(model)
    output = os.fspath(output)
    check_task_file(output, [*inputs, model, *options.exclude_labelled])
    labelled = [read_annotations(path, of_annotations) for path in options.exclude_labelled]
    labelled_sentences = SeenText.of(*labelled).sentences
    labelled_sentences |= Hashes(text_hash(passage.text) for file in labelled for passage in file.passages)
    if seen := SeenText.load(model):
        labelled_sentences |= seen.sentences
    elif not labelled:
        log.info(f"{model} is not a run's folder, so name its training files with --exclude-labelled.")
    tasks = plan_corpus(inputs, reading, 1, output).tasks
    recognizer = replace(load_recognizer(model, options.backend), renaming=of_annotations.renaming)

    tally = Tally()
    documents = (
        document
        for task in progress_bar(iterable=tasks, unit="part", desc="Read", delay=1)
        for document in read_whole_documents(task, reading, tally)
    )
    chosen = choose_from_stream(_candidates(documents, recognizer, labelled_sentences, tally), options.count)
    for warning in reading_warnings(tally.as_stats()):
        log.warning(warning)
    labelling_tasks = [
        LabellingTask(each.text, each.spans, {"id": each.id, "start": each.start, "covers": recognizer.types})
        for each in chosen
    ]
    write_tasks(output, labelling_tasks, short_name(model))
    return {
        "candidates": tally.counts["candidates"],
        "chosen": len(chosen),
        "words": sum(each.word_count for each in chosen),
        "label_config": label_config(recognizer.types),
    }
