"""The dev set that is held out when none is given."""

import re

import pytest

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.data.dev_text import SentenceIndex
from trainer.ner.data.holdout import hold_out
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.training_data import TrainingData


def document(number, kind="A"):
    return [Passage(f"text {number} {part}", [Span(kind, 0, 4)]) for part in range(3)]


def split(documents):
    return [
        side.documents
        for side in hold_out(AnnotatedFile("file", "made up", documents, {}), SentenceIndex([]))
    ]


def test_whole_documents_are_held_out_whatever_their_order_and_with_their_copies():
    documents = [document(number % 100) for number in range(200)]
    train, dev = split(documents)
    assert sorted(train + dev) == sorted(documents) and 20 <= len(dev) <= 22
    assert not any(held in train for held in dev) and split(documents[::-1])[1] == dev[::-1]


def test_no_type_leaves_the_training_set():
    train, dev = split([document(number, f"T{min(number, 40)}") for number in range(60)])
    assert {held[0].spans[0].type for held in dev} == {"T40"} and len(train) < 60


def test_a_file_with_no_documents_gives_runs_of_sentences():
    sentences = [passage for number in range(100) for passage in document(number)]
    runs = split([sentences])[1]
    assert len(runs) == 5 and all(run == sentences[sentences.index(run[0]) :][:6] for run in runs)


@pytest.mark.parametrize("number", range(6))
def test_a_document_with_most_of_the_entities_stays_in_train(number):
    large = 100 * document(number)
    assert split([large, document(-1)]) == [[large], [document(-1)]]


def source(*documents):
    return AnnotatedSource.of(AnnotatedFile("file", "made up", documents, {}))


def texts(sources):
    return [passage.text for each in sources for passage in each.annotations.passages]


def report(number):
    """Three sentences. The first is a line of a form."""
    text = f"Country: Portugal\n\nCase {number} began early. Case {number} ended later."
    return [Passage(text, [Span("A", 9, 17), Span("A", 19, 23)])]


def test_a_document_lies_on_one_side_across_all_sources():
    excerpts = [[Passage(f"Case {number} ended later.", [Span("A", 0, 4)])] for number in range(60)]
    data = TrainingData([source(*map(report, range(40))), source(*excerpts)])
    data = data.with_held_out_dev().without_dev_text()
    in_train, in_dev = (
        set(re.findall(r"Case \d+", " ".join(texts(side)))) for side in (data.sources, data.dev)
    )
    assert len(in_dev) >= 6
    assert len(in_train | in_dev) == 60
    assert not in_train & in_dev


def test_a_dev_sentence_is_cut_out_of_its_training_document_but_boilerplate_stays():
    dev = source([Passage("Country: Portugal\n\nCase 2 began early.", [Span("A", 9, 17)])])
    (trained,) = TrainingData([source(*map(report, range(5)))], [dev]).without_dev_text().sources
    before, after = trained.annotations.documents[2]
    assert (before.text.strip(), before.spans) == ("Country: Portugal", [Span("A", 9, 17)])
    assert (after.text.strip(), after.spans) == ("Case 2 ended later.", [])
    assert trained.annotations.documents[3] == report(3)


def test_a_source_that_is_all_dev_text_is_left_out_unless_it_is_the_only_one():
    dev, other = source(report(1)), source([Passage("Some other text", [Span("A", 0, 4)])])
    assert TrainingData([other, dev], [dev]).without_dev_text().sources == [other]
    assert TrainingData([dev], [dev]).without_dev_text().sources == [dev]
