"""The dev set that is held out when none is given."""

import re
from dataclasses import replace

import pytest

from maskmill import InputError
from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.data.dev_text import SentenceIndex, sentences_of
from trainer.ner.data.holdout import hold_out
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.rehearsal import Rehearsal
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


def test_a_file_that_is_its_own_dev_set_is_trained_on_whole_and_not_only_on_its_boilerplate():
    both = source(*map(report, range(5)), [Passage("Hi", [])])
    assert TrainingData([both], [both]).without_dev_text().sources == [both]


def test_test_text_is_never_trained_on_even_if_there_is_no_other():
    test = source(report(1))
    with pytest.raises(InputError, match="is dev or test text"):
        TrainingData([test], test_text=sentences_of(test.annotations.passages)).without_dev_text()


def test_a_run_that_split_each_file_by_itself_gets_the_same_dev_set_again():
    reports = source(*map(report, range(40)))
    excerpts = source(*([Passage(f"Case {number} ended later.", [Span("A", 0, 4)])] for number in range(40)))
    alone = [TrainingData([each]).with_held_out_dev().dev[0] for each in (reports, excerpts)]
    assert TrainingData([reports, excerpts]).with_held_out_dev(across_sources=False).dev == alone


@pytest.mark.parametrize(
    ("provenance", "is_replaced"),
    [
        (Provenance(frozenset("A")), True),
        (Provenance(frozenset("B")), False),
        (Provenance(partial=frozenset("A")), False),
        (Provenance(frozenset("A"), by_people=False), False),
    ],
)
def test_only_gold_labels_of_its_types_take_a_sentence_from_the_rehearsal(provenance, is_replaced):
    old = source(document(1), document(2))
    new = replace(source(document(2), document(3)), provenance=provenance)
    data = TrainingData([new], rehearsal=Rehearsal([old])).without_dev_text()
    assert ("text 2 0" in texts(data.rehearsal.train)) != is_replaced


def test_the_old_dev_text_is_kept_out_of_a_models_labels_and_scored_once():
    noisy = replace(source(*map(document, range(4))), provenance=Provenance(frozenset("A"), by_people=False))
    rehearsal = Rehearsal(dev=[source(document(1), document(2))])
    data = TrainingData([noisy], [source(document(2))], rehearsal=rehearsal).without_dev_text()
    assert texts(data.sources) == texts([source(document(0), document(3))])
    assert texts(data.rehearsal.dev) == texts([source(document(1))])


@pytest.mark.parametrize("dev_is_joined", [True, False])
def test_dev_text_is_found_though_one_file_ends_a_sentence_where_the_other_does_not(dev_is_joined):
    parts = ["The first sentence ends in the gene name .", "p53 begins the second one , in lower case ."]
    apart = [Passage(part, [Span("A", 0, 3)]) for part in parts]
    joined = [Passage(" ".join(parts), [Span("A", 0, 3)])]
    train, dev = (apart, joined) if dev_is_joined else (joined, apart)
    other = Passage("Some other text", [Span("A", 0, 4)])
    data = TrainingData([source([*train, other])], [source(dev)]).without_dev_text()
    assert texts(data.sources) == [other.text]
