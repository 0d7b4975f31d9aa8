"""The dev set that is held out when none is given."""

import pytest

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from pipeline import InputError
from trainer.ner.data.holdout import hold_out
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.training_data import TrainingData


def document(number, kind="A"):
    return [Passage(f"text {number} {part}", [Span(kind, 0, 4)]) for part in range(3)]


def split(documents):
    return [side.documents for side in hold_out(AnnotatedFile("file", "made up", documents, {}))]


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


def test_too_small_a_file_is_refused():
    data = TrainingData([AnnotatedSource.of(AnnotatedFile("file", "made up", [document(0)[:1]], {}))])
    with pytest.raises(InputError, match="Give --dev"):
        data.with_held_out_dev().check_dev(["A"])
