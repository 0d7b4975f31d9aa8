"""A corrected sentence replaces its original."""

import random
from dataclasses import replace

import pytest

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.training_data import TrainingData


def source(passages, is_partial=False, **fields):
    return AnnotatedSource.of(
        AnnotatedFile("file", "made up", [[each] for each in passages], {}, **fields), is_partial
    )


def review(*passages, **fields):
    return source([passage._replace(is_correction=True) for passage in passages], **fields)


def corrected(*sources):
    return [each.annotations.passages for each in TrainingData(sources).corrected().sources]


def joined(sentences, gap):
    text, spans = "", []
    for sentence in sentences:
        spans += [Span(type, start + len(text), end + len(text)) for type, start, end in sentence.spans]
        text += sentence.text + gap
    return Passage(text, spans)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("gap", [" ", "\r\n\r\n", "\n"])
def test_documents_end_as_if_they_had_been_labelled_rightly(seed, gap):
    rng = random.Random(seed)

    def labelled(text):
        return Passage(text, [Span(rng.choice("AB"), *at) for at in [(0, 5), (6, 11)] if rng.random() < 0.6])

    right = [[labelled(f"Word{part} in{number:03} arrived.") for part in range(4)] for number in range(20)]
    given = [[rng.choice([each, labelled(each.text)]) for each in document] for document in right]
    wrong = [
        good
        for rows in zip(right, given, strict=True)
        for good, bad in zip(*rows, strict=True)
        if good != bad
    ]
    (documents,) = corrected(source([joined(each, gap) for each in given]), review(*wrong))
    assert documents == [joined(each, gap) for each in right]


def test_a_correction_changes_only_whole_sentences_and_the_types_that_it_covers():
    original = Passage(
        "Rome fell. Later ancient Rome fell.", [Span("A", 0, 4), Span("B", 5, 9), Span("A", 25, 29)]
    )
    ((passage,),) = corrected(source([original]), review(Passage("Rome fell."), covers=frozenset("A")))
    assert passage.spans == [Span("B", 5, 9), Span("A", 25, 29)]


def test_the_later_correction_counts_and_one_with_no_original_is_trained_on():
    first, second = (Passage("Rome fell.", [Span(type, 0, 4)]) for type in "AB")
    other = source([Passage("Other text", [Span("A", 0, 5)])])
    _, (kept,) = corrected(other, review(first), review(second))
    assert kept.spans == second.spans


def test_a_correction_of_partial_labels_also_stays_as_gold():
    original = Passage("Rome fell.", [Span("A", 5, 9)])
    fixed = Passage("Rome fell.", [Span("A", 0, 4)])
    sides = corrected(source([original], is_partial=True), review(fixed))
    assert [passages[0].spans for passages in sides] == [fixed.spans] * 2


def test_a_models_labels_are_corrected_only_where_gold_does_not_judge_them():
    wrong = [Passage(text, [Span("A", 5, 9)]) for text in ("Rome fell.", "Oslo grew.")]
    right = [Passage(each.text, [Span("A", 0, 4)]) for each in wrong]
    noisy = source(wrong)
    noisy = replace(noisy, provenance=replace(noisy.provenance, by_people=False))
    gold, by_model, _ = corrected(source(wrong[:1]), noisy, review(*right))
    assert gold == right[:1]
    assert by_model == [wrong[0], right[1]]


def test_the_dev_set_is_corrected_too():
    fixed = Passage("Rome fell.", [Span("A", 0, 4)])
    data = replace(TrainingData([review(fixed)]), dev=[source([Passage("Rome fell.", [Span("A", 5, 9)])])])
    assert data.corrected().dev[0].annotations.passages[0].spans == fixed.spans
