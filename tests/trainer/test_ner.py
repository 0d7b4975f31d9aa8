"""Training a tagger, and tagging with it."""

import json
import random
import shutil
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file
from seqeval.metrics import f1_score

from pipeline.tokenizer.files import load_tokenizer
from tests import toy
from trainer import Tagger
from trainer.ner.batching import Batching
from trainer.ner.model import TaggingModel
from trainer.ner.pieces import Pieces, overlapping_windows, to_pieces
from trainer.ner.prediction import Predictor
from trainer.task import main
from trainer.training.options import TrainingOptions


def write_tagged(path, lengths, seed):
    """w0 starts a person, which w1 may continue, and w2 is a place."""
    rng, lines = random.Random(seed), []
    for length in lengths:
        rows = []
        while len(rows) < length:
            other = [f"w{rng.randint(3, 9)}{rng.choice(['', 'ab'])}\tO"]
            rows += rng.choice(
                [["w0\tB-PER"], ["w0x\tB-PER", "w1\tI-PER"], ["w2\tB-LOC"], other, other, other]
            )
        lines += [*rows[:length], ""]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def flags(tmp_path_factory, micro):
    folder = tmp_path_factory.mktemp("tagged")
    train, dev = (
        write_tagged(folder / "train", [*range(1, 15)] * 9 + [90], 0),
        write_tagged(folder / "dev", [8] * 20, 1),
    )
    settings = "--epochs", 8, "--learning-rate", 0.01, "--batch-size", 16
    return "ner-train", "--model", micro, "--train", train, "--dev", dev, *settings


@pytest.fixture(scope="module")
def run(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert (
        main(
            [
                *map(str, flags),
                "--output",
                str(folder),
                "--dropout",
                "0",
                "--checkpoint-every",
                "5",
                "--keep-checkpoints",
                "99",
            ]
        )
        == 0
    )
    return folder


def test_the_best_epoch_is_kept_with_its_crf_and_labels(run):
    scores = [e for e in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "f1" in e]
    best = max(scores, key=lambda entry: entry["f1"])
    assert len(scores) == 8 and best["f1"] == 1
    kept, then = (
        load_file(run / "model/model.safetensors"),
        load_file(run / f"checkpoints/step-{best['step']:09d}.safetensors"),
    )
    assert all((tensor == then[name]).all() for name, tensor in kept.items())
    assert (
        kept["crf.transitions"][0, 2] == 0 != kept["crf.transitions"][0, 1]
    )  # O to I-LOC is forbidden, not learned.
    assert [*json.loads((run / "model/config.json").read_text())["label2id"]] == [
        "O",
        "B-LOC",
        "I-LOC",
        "B-PER",
        "I-PER",
    ]


def test_resuming_on_two_devices_with_accumulation_gives_the_same_weights(flags, run, tmp_path):
    shutil.copytree(run, tmp_path, dirs_exist_ok=True)
    for path in sorted((tmp_path / "checkpoints").iterdir())[-2:]:
        path.unlink()
    assert (
        "after step 65"
        in toy.run("-c", toy.TWO_DEVICES, *flags, "--output", tmp_path, "--dropout", 0, "--accumulate", 2).err
    )
    ours, theirs = (
        load_file(folder / "checkpoints/step-000000072.safetensors") for folder in (run, tmp_path)
    )
    assert max(np.abs(ours[name] - theirs[name]).max() for name in ours if "key.bias" not in name) < 1e-4


def test_the_softmax_baseline_in_mixed_precision(train_command, flags, tmp_path):
    result = train_command(*flags, "--output", tmp_path, "--no-crf", "--precision", "bfloat16")
    assert "overall     1.0000" in result.out and "crf.start" not in load_file(
        tmp_path / "model/model.safetensors"
    )


def test_every_word_of_a_long_sentence_is_tagged_and_scored(train_command, run, tmp_path):
    data = write_tagged(tmp_path / "test", [600, 1, 31], 2)
    result = train_command(
        "ner-eval", "--model", run, "--data", data, "--json", "--predictions", tmp_path / "out"
    )
    rows = [
        [line.split("\t") for line in block.splitlines()]
        for block in (tmp_path / "out").read_text().strip().split("\n\n")
    ]
    gold, predicted = ([[row[column] for row in sentence] for sentence in rows] for column in (1, 2))
    scores = json.loads(result.out)
    assert list(map(len, predicted)) == [600, 1, 31] and scores["support"] == data.read_text().count("B-")
    assert scores["f1"] == pytest.approx(f1_score(gold, predicted)) and scores["f1"] > 0.95


def test_no_illegal_tag_where_windows_join(run):
    model, rng = TaggingModel.load(str(run)), np.random.default_rng(0)
    model.classifier.weight.assign(rng.normal(size=(5, 16)))
    model.classifier.bias.assign([0, 0, 2, 0, 2])
    predictor = Predictor(model)
    (emissions,) = predictor.emissions([toy.documents(1, lengths=(600, 600))[0].split()])
    tags = [model.labels[tag] for tag in predictor._decode(emissions[None], [600])[0][0]]
    assert all(
        tag[0] != "I" or before[2:] == tag[2:] for before, tag in zip(["O", *tags], tags, strict=False)
    )
    assert sum(tag[0] == "I" for tag in tags) > 100


@pytest.mark.parametrize("seed", range(20))
def test_windows_give_each_word_its_first_token_once(seed):
    rng = np.random.default_rng(seed)
    sizes, room = rng.choice([1, 1, 2, 3, 40], rng.integers(1, 80)), rng.integers(6, 30)
    pieces = Pieces(np.arange(sizes.sum()), np.cumsum(sizes) - sizes)
    windows = overlapping_windows(pieces, room)
    assert max(len(window.ids) for window in windows) <= room
    assert [window.ids[at] for window in windows for at in window.firsts] == pieces.firsts.tolist()


def test_one_tag_a_word_however_many_tokens_it_has(run, vocab):
    (pieces,) = to_pieces([["w1ab", "\u200e", "w2"]], load_tokenizer(str(vocab)))
    assert pieces.firsts.tolist() == [0, 3, 4] and pieces.ids[3] == toy.UNK
    predictions = Predictor(TaggingModel.load(str(run))).predict([["w0x", "w5"], ["w0", "\u200e", "w2"], []])
    assert [len(prediction.confidence) for prediction in predictions] == [2, 3, 0]


def test_batches_hold_each_sentence_once_an_epoch_and_little_padding(vocab):
    lengths = np.random.default_rng(0).integers(1, 120, 3001)
    examples = [(Pieces(np.full(n, 5 + i), np.arange(n)), [0] * n) for i, n in enumerate(lengths)]
    batching = Batching(examples, load_tokenizer(str(vocab)).special, 30, TrainingOptions(16), 8)
    batches = list(batching.arrays(28 * batching.steps_in_epoch, 0, 16))
    seen = np.concatenate([batch["ids"][:, 1] for batch in batches]).reshape(2, -1)
    assert (
        all(sorted(epoch[epoch > 0]) == list(range(5, 3006)) for epoch in seen) and (seen[0] != seen[1]).any()
    )
    assert sum(batch["ids"].size for batch in batches) < 1.25 * 2 * (lengths + 2).sum()
    assert all((b["firsts"] > 0).reshape(2, -1).sum(1).max() <= b["room"].size // 2 for b in batches)


def test_offsets_are_exact_in_any_script(run):
    texts = ["👩‍👩‍👧 w5 w0x  w1,雪w2雪 é́ w0", "", " \t", "\u200ew2"]
    tagger = Tagger(run / "model")
    found = list(tagger.tag_all(iter(texts)))
    assert {("PER", "w0x  w1"), ("LOC", "w2"), ("PER", "w0")} <= {(e.type, e.text) for e in found[0]}
    assert found[1] == found[2] == [] and [(e.start, e.end) for e in tagger.tag(texts[3])] == [(1, 3)]
    assert all(
        text[e.start : e.end] == e.text and 0 < e.score <= 1
        for text, es in zip(texts, found, strict=True)
        for e in es
    )


def test_ner_tag_answers_each_line_as_it_arrives(run):
    process = toy.start("-m", "trainer", "ner-tag", "--model", run, stdin=subprocess.PIPE)
    for text, entities in (("w5 w2 w6", [("LOC", "w2", 3, 5)]), ("", [])):
        print(text, file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline())
        assert answer["text"] == text and [tuple(e.values())[:4] for e in answer["entities"]] == entities
    toy.finish(process)


def test_ner_tag_reads_files_and_names_bad_lines(train_command, run, tmp_path):
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfw2\r\nw5\r\ncaf\xe9")
    result = train_command("ner-tag", "--model", run, tmp_path / "text", status=2)
    assert [json.loads(line)["text"] for line in result.out.splitlines()] == [
        "w2",
        "w5",
    ] and "line 3" in result.err


def test_mistakes_are_refused_before_training(train_command, flags, micro, tmp_path):
    (tmp_path / "dev").write_text("w0\tB-PER\n\nw5\tO\nw6\tB-ORG\n")
    message = train_command(*flags, "--dev", tmp_path / "dev", "--output", tmp_path / "run", status=2).err
    assert f"{tmp_path / 'dev'}, line 4" in message and "B-ORG" in message
    assert (
        "--tokenizer" in train_command(*flags, "--model", "tiny", "--output", tmp_path / "run", status=2).err
    )
    assert (
        "not an entity tagger"
        in train_command("ner-eval", "--model", micro, "--data", tmp_path / "dev", status=2).err
    )
    assert not (tmp_path / "run").exists()


def test_a_public_tagger():
    entities = Tagger("dslim/bert-base-NER").tag("🙂 Angela Merkel flew from Zürich to New York.")
    assert [(e.type, e.text) for e in entities] == [
        ("PER", "Angela Merkel"),
        ("LOC", "Zürich"),
        ("LOC", "New York"),
    ]
