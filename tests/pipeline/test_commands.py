"""`maskmill-data` and `MakeRecords`, through Beam."""

import json
import re

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from pipeline import InputError, MakeRecords, read_batches
from tests import toy

SMALL = "--sequence-length", 32, "--shards", 2


@pytest.fixture
def flags(corpus, vocab, tmp_path):
    return "build", "--input", corpus, "--output", tmp_path / "out", "--tokenizer", vocab, *SMALL


@pytest.mark.parametrize(
    "extra",
    [
        ("--workers", 1),
        ("--workers", 2, "--runner", "DirectRunner"),
        ("--direct_runner_bundle_repeat", 2),  # Every bundle runs three times, side effects and all.
    ],
)
def test_workers_and_repeated_bundles_change_nothing(data_command, flags, build, corpus, tmp_path, extra):
    result, expected = data_command(*flags, *extra), build(corpus)
    assert toy.checksums(tmp_path / "out") == toy.checksums(expected)
    assert toy.manifest(tmp_path / "out")["stats"] == toy.manifest(expected)["stats"]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "manifest.json",
        "tokenizer.json",
        *toy.checksums(expected),
    }
    assert "1 file as jsonl, field 'text'" in result.out and "maskmill-train pretrain --data" in result.out


def test_more_shards_than_one_round_of_the_shuffle_reaches(data_command, flags, build, corpus, tmp_path):
    data_command(*flags, "--shards", 300)
    assert toy.checksums(tmp_path / "out") == toy.checksums(build(corpus, shards=300, fan_out=1000))


@pytest.mark.parametrize("repeats", [0, 1])
def test_make_records_gives_the_commands_bytes(build, corpus, vocab, tmp_path, repeats):
    with beam.Pipeline(FnApiRunner(bundle_repeat=repeats)) as pipeline:
        documents = pipeline | beam.Create([*toy.documents(), " "])
        done = documents | MakeRecords(tmp_path / "out", vocab, sequence_length=32, shards=2)
        assert_that(done, equal_to([str(tmp_path / "out")]))
    assert toy.checksums(tmp_path / "out") == toy.checksums(build(corpus))
    assert toy.manifest(tmp_path / "out")["stats"]["documents"] == 300
    assert not (tmp_path / "out/.maskmill").exists()


def test_make_records_refuses_nothing(vocab, tmp_path):
    with pytest.raises(Exception, match="corpus is empty"), beam.Pipeline(FnApiRunner()) as pipeline:
        pipeline | beam.Create([]) | MakeRecords(tmp_path, vocab)
    with pytest.raises(InputError, match="--min-span"):
        MakeRecords(tmp_path, vocab, min_span=0.9)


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
        (("--validation-fraction", 0.9999999), "Lower --validation-fraction"),
    ],
)
def test_mistakes_get_one_message(data_command, flags, tmp_path, extra, message):
    assert message in data_command(*flags, *extra, status=2).err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", ["", " \n\n", "w1\n"])
def test_an_empty_corpus(data_command, vocab, tmp_path, content):
    (tmp_path / "text").write_text(content)
    flags = "--input", tmp_path / "text", "--output", tmp_path / "out", "--tokenizer", vocab
    assert "corpus is empty" in data_command("build", *flags, status=2).err
    assert not (tmp_path / "out").exists()


def test_a_tokenizer_without_a_mask_token(data_command, flags, tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nword\n")
    assert "no mask token" in data_command(*flags, "--tokenizer", tmp_path / "vocab.txt", status=2).err


def test_overwrite(data_command, flags, tmp_path):
    out = tmp_path / "out"
    data_command(*flags)
    (out / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert "--overwrite" in data_command(*flags, status=2).err
    (tmp_path / "bad").write_bytes(b"w1 w2\ncaf\xe9")
    assert "bad, line 2" in data_command(*flags, "--input", tmp_path / "bad", "--overwrite", status=2).err
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    data_command(*flags, "--shards", 3, "--overwrite")
    assert {path.name for path in out.iterdir()} == {
        "manifest.json",
        "tokenizer.json",
        "notes.txt",
        *toy.checksums(out),
    }


@pytest.mark.parametrize("name", ["tokenizer.json", "manifest.json", "train-00000-of-00002.tfrecord"])
def test_files_of_others_are_never_replaced(data_command, flags, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    assert name in data_command(*flags, "--overwrite", status=2).err
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["{}"]


def test_inspect(data_command, build, tmp_path, vocab):
    hostile = tmp_path / "vocab.txt"
    hostile.write_text(vocab.read_text() + "<script>alert(1)</script>\n" * 1)
    folder = build(toy.documents(), tokenizer=hostile, mask_rate=0.5)
    found = json.loads(
        data_command("inspect", folder, "--json", "--examples", 2000, "--html", tmp_path / "page.html").out
    )
    rows = toy.rows(folder)
    assert found["records"]["train"] == len(rows.masked) and found["has_next_share"] == pytest.approx(
        rows.has_next.mean()
    )
    assert found["selection_rate"] == pytest.approx(rows.selected.sum() / (rows.original > toy.MASK).sum())
    assert found["padding_share"] == pytest.approx((rows.original == toy.PAD).mean(), abs=0.005)
    assert found["examples"][0]["text"].count("⟦") == rows.selected[0].sum()
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page and page.count("<svg") == 3 and not re.search("<script|src=|href=", page)
    assert "→[MASK]⟧" in data_command("inspect", folder).out


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_verify_names_each_damaged_file(data_command, build, corpus, compression):
    folder = build(corpus, shards=4, compression=compression)
    assert "is whole" in data_command("verify", folder).out
    flipped, cut, gone, whole = sorted(folder.glob("train-*"))
    content = bytearray(flipped.read_bytes())
    content[3000] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-10])
    gone.unlink()
    (folder / "tokenizer.json").write_text("{}")
    message = data_command("verify", folder, status=2).err
    assert f"{cut.name}: cut short" in message and f"{gone.name}: missing" in message
    assert flipped.name in message and "tokenizer.json" in message and whole.name not in message
    with pytest.raises(InputError, match=flipped.name):
        list(read_batches(folder))


@pytest.mark.parametrize("cased", [False, True])
def test_vocab(data_command, build, tmp_path, cased):
    from pipeline.tokenizer.files import load_tokenizer

    texts = [*toy.documents(100), *["Café कुछ कुत्ता 한국어 雪人, İstanbul ΟΔΟΣ x\u200by 5€!"] * 30]
    for name, order, workers in (("a", texts, 1), ("b", texts[::-1], 2)):
        source = toy.write_jsonl(tmp_path / f"{name}.jsonl", order)
        flags = "--input", source, "--output", tmp_path / name, "--size", 400, "--workers", workers
        data_command("vocab", *flags, *["--cased"] * cased)
    assert (tmp_path / "a/tokenizer.json").read_bytes() == (tmp_path / "b/tokenizer.json").read_bytes()
    tokenizer = load_tokenizer(str(tmp_path / "a"))
    assert len(set(tokenizer.pieces)) == len(tokenizer.pieces) == 400
    assert [tokenizer.pieces[i] for i in tokenizer.encode(["Café कुछ"])[0]] == [
        "Café" if cased else "café",
        "कुछ",
    ]
    assert toy.manifest(build(source, tokenizer=tmp_path / "a"))["stats"]["unknown_tokens"] == 0
    assert "--overwrite" in data_command("vocab", *flags, status=2).err


def test_vocab_from_too_little_text_warns(data_command, tmp_path):
    (tmp_path / "text").write_text("a b ab")
    assert (
        "too few"
        in data_command("vocab", "--input", tmp_path / "text", "--output", tmp_path / "v", "--size", 99).err
    )
