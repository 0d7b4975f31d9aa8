"""What `maskmill-data` prints, and how it refuses mistakes."""

import json

import pytest

from tests import toy

pytestmark = pytest.mark.usefixtures("inline")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--input", "/no/such/corpus"), "/no/such/corpus matches no file"),
        (("--tokenizer", "/no/such/vocab.txt"), "no tokenizer at /no/such"),
        (("--sequence-length", 4), "--sequence-length must be at least 5"),
        (("--min-span", 0.6), "--min-span must be above 0 and at most 0.5, but is 0.6"),
        (("--mask-rate", "nan"), "--mask-rate"),
        (("--encoding", "klingon"), "--encoding klingon is unknown"),
        (("--sequence_length", 9), "Did you mean --sequence-length"),
        (("--runner", "Marathon"), "--runner Marathon is unknown"),
        (("--runner", "DataflowRunner"), "Dataflow needs --project"),
        (("--validation-fraction", 0.9999, "--sequence-length", 512), "Lower --validation-fraction"),
    ],
)
def test_mistakes_get_one_message(data_command, flags, tmp_path, extra, message):
    assert message in data_command(*toy.replacing(flags, *extra), status=2).err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", ["", " \n\n", "w1\n"])
def test_an_empty_corpus(data_command, vocab, tmp_path, content):
    (tmp_path / "text").write_text(content)
    flags = "--input", tmp_path / "text", "--output", tmp_path / "out", "--tokenizer", vocab
    assert "corpus is empty" in data_command("build", *flags, status=2).err
    assert not (tmp_path / "out").exists()


def test_a_tokenizer_without_a_mask_token(data_command, flags, tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nword\n")
    assert (
        "no mask token"
        in data_command(*toy.replacing(flags, "--tokenizer", tmp_path / "vocab.txt"), status=2).err
    )


def test_one_word_lines_name_the_cures(data_command, vocab, tmp_path):
    (tmp_path / "words").write_text("\n".join(toy.WORDS))
    flags = "build", "--input", tmp_path / "words", "--output", tmp_path / "out", "--tokenizer", vocab
    message = data_command(*flags, status=2).err
    assert "200 documents" in message and "--pack" in message and "--documents" in message
    data_command(*flags, "--pack")


def test_json_is_all_that_is_printed(data_command, flags, corpus, tmp_path):
    assert json.loads(data_command(*flags, "--json").out) == toy.manifest(tmp_path / "out") | {"reused": 0}
    printed = data_command("vocab", "--input", corpus, "--output", tmp_path / "v", "--size", 99, "--json").out
    assert json.loads(printed) == json.loads((tmp_path / "v/corpus_stats.json").read_text())
