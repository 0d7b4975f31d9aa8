"""From annotations to examples, and on to packed batches."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span, iob2_labels
from maskmill.sampling.random_stream import RandomStream
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.windows import Windows
from maskmill.text.sentences import DEFAULT_RULES
from maskmill.tokenizer.files import load_tokenizer
from tests import toy
from tests.maskmill.words.small_tokenizers import TOKENIZERS
from trainer.ner.data.batching import Batcher
from trainer.ner.data.examples import Examples, Student
from trainer.ner.data.findability import choose_splitting
from trainer.ner.data.mixture import Mixture
from trainer.ner.data.noise import Noise
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.tokenized_files import TokenizedFiles
from trainer.ner.model.heads import HEADS
from trainer.training.options import TrainingOptions

LABELS = iob2_labels(["X"])


def passage_of(text, *mentions):
    return Passage(text, [Span("X", text.index(each), text.index(each) + len(each)) for each in mentions])


def file_of(*passages):
    return AnnotatedFile("file", "made up", [passages], {})


def source_of(*passages):
    settings = TaggerSettings(LABELS, 8, "words")
    model = SimpleNamespace(
        settings=settings, tokenizer=TOKENIZERS["cased"], terms=None, head=HEADS["softmax"](settings, 4)
    )
    return AnnotatedSource.of(file_of(*passages)).stream(
        Student(model, TokenizedFiles(model.tokenizer, DEFAULT_RULES)), seed=0
    )


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        (passage_of("a b c d e f g h i j", "e f g"), ["OOOO", "BIIOOO"]),
        (passage_of("a b c d e f g h", "a b c d e f g h"), ["BIIIII", "BI"]),
        (passage_of("the! A b\n\nthe! C", "the! A"), ["BIIO", "OO", "O"]),
    ],
)
def test_long_documents_are_cut_between_entities(passage, expected):
    examples = source_of(passage).examples
    prefixes = "".join(LABELS[tag][0] for tag in examples.targets["tag_probabilities"].argmax(1))
    assert [prefixes[first:end] for *_, first, end in np.transpose(examples.windows)] == expected


def test_words_are_divided_only_where_the_entities_call_for_it():
    tokenized = TokenizedFiles(TOKENIZERS["cased"], DEFAULT_RULES)
    assert choose_splitting([file_of(passage_of("서울에서 the", "the"))], tokenized) == "words"
    assert choose_splitting([file_of(passage_of("서울에서 the", "서울"))], tokenized) == "tokens"


@pytest.mark.parametrize(("weights", "share"), [((1, 3), 0.25), ((3, 1), 0.75), ((1, 99), 0.01)])
def test_a_mixture_has_the_shares_of_its_weights_and_resumes_exactly(weights, share):
    sources = [source_of(*[passage_of(letter, letter)] * size) for letter, size in (("a", 20), ("b", 180))]
    mixture = Mixture(sources, weights, batch_size=8)
    blocks = list(itertools.islice(mixture.blocks(0), 5))
    first_tokens = np.concatenate([block.inputs["input_ids"][block.windows.token_start] for block in blocks])
    assert np.mean(first_tokens == TOKENIZERS["cased"].pieces.index("a")) == pytest.approx(share)
    assert np.array_equal(next(mixture.blocks(3)).windows, blocks[3].windows)


def test_noise_hides_whole_term_matches_and_the_case_of_whole_sentences():
    inputs = {"input_ids": np.ones(4000), "term_ids": np.tile([1, 2, 2, 0], 1000), "case_ids": np.ones(4000)}
    bounds = np.arange(0, 4001, 4)
    examples = Examples(inputs, {}, np.arange(4001), Windows(*[bounds[:-1], bounds[1:]] * 2))
    noisy = Noise(toy.MASK, case_dropout=0.2, term_dropout=0.5).apply(examples, RandomStream(0)).inputs
    for name, kept_sum, hidden_share in (("term_ids", 5, 0.5), ("case_ids", 4, 0.2)):
        sums = noisy[name].reshape(-1, 4).sum(1)
        assert set(sums) == {0, kept_sum} and np.mean(sums == 0) == pytest.approx(hidden_share, abs=0.05)


@pytest.fixture
def batcher(vocab):
    """Each of 1,001 sentences repeats a token of its own, which is also its target."""
    lengths = np.random.default_rng(0).integers(1, 60, 1001)
    bounds = np.append(0, np.cumsum(lengths))
    ids = np.repeat(5 + np.arange(1001), lengths)
    epoch = Examples(
        {"input_ids": ids}, {"tags": ids}, np.arange(len(ids) + 1), Windows(*[bounds[:-1], bounds[1:]] * 2)
    )
    data = SimpleNamespace(
        block_size=1001, longest_window=61, most_words=59, blocks=lambda _: itertools.repeat(epoch)
    )
    special = load_tokenizer(str(vocab)).special
    return lambda parts, rate=0: Batcher(
        data, special, "mean", Noise(toy.MASK, rate), TrainingOptions(16), parts
    )


def micro_batches(batcher, count):
    """Those of the second and third epochs."""
    epoch = batcher.steps_in_block
    for batch in itertools.islice(batcher.batches(epoch, 0, 16), 2 * epoch):
        for number in range(count):
            flat = {name: rows.reshape(count, -1)[number] for name, rows in batch.items()}
            yield {
                name: flat[name][: math.prod(spec.shape)].reshape(spec.shape)
                for name, spec in batcher.specs.items()
            }


@pytest.mark.parametrize("count", [1, 4])
def test_batches_hold_each_sentence_once_an_epoch_and_little_padding(batcher, count):
    found = list(micro_batches(batcher(count), count))
    seen = np.concatenate([each["tags"][each["tags"][:, 0] > 0, 0] for each in found]).reshape(2, -1)
    assert all(sorted(epoch) == list(range(5, 1006)) for epoch in seen) and (seen[0] != seen[1]).any()
    assert np.mean([each["sequence_ids"] > 0 for each in found]) > 0.8
    for each in found:
        is_word = each["tags"] > 0
        is_scored = each["word_index"] < each["tags"].size
        assert each["word_index"][is_scored].tolist() == np.flatnonzero(is_word).tolist()
        assert (each["input_ids"].ravel()[each["token_positions"][is_scored]] == each["tags"][is_word]).all()
        for number, tags in enumerate(each["tags"][is_word[:, 0]], 1):
            assert each["input_ids"][each["sequence_ids"] == number].tolist() == [
                toy.CLS,
                *tags[tags > 0],
                toy.SEP,
            ]


def test_a_step_has_the_same_sentences_and_masks_however_it_is_shared_out_or_resumed(batcher):
    whole = next(itertools.islice(batcher(1, 0.2).batches(0, 0, 16), 70, None))["input_ids"]
    hosts = np.concatenate([next(batcher(4, 0.2).batches(70, first, 8))["input_ids"] for first in (0, 8)])
    assert sorted(whole[whole > 0]) == sorted(hosts[hosts > 0])
    assert 0.1 < np.mean(whole[whole >= toy.MASK] == toy.MASK) < 0.3
