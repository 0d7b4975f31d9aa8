"""`MakeRecords`, on Beam's own runner."""

import hashlib
import json

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from pipeline import InputError, MakeRecords
from tests import toy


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


def test_pairs_are_cleaned_as_the_command_cleans_them(build, vocab, tmp_path):
    texts = toy.documents(60, lengths=(150, 200))
    texts += [*texts[:5], *(f"{text} w1 w2" for text in texts[3:12]), "", "w1 w2"]
    pairs = [(number, f"{text}\nw9 w8 w7" * bool(text)) for number, text in enumerate(texts)]
    cleaning = {"dedup": "near", "drop_repeated_lines": 20, "min_tokens": 3, "shards": 2}
    with beam.Pipeline(FnApiRunner(bundle_repeat=1)) as job:
        job | beam.Create(pairs) | MakeRecords(tmp_path / "out", vocab, sequence_length=32, **cleaning)
    source = tmp_path / "pairs.jsonl"
    source.write_text("".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in pairs))
    expected = build(source, id_field="id", **cleaning)
    assert toy.checksums(tmp_path / "out") == toy.checksums(expected)
    assert toy.dropped(tmp_path / "out") == toy.dropped(expected) and len(toy.dropped(expected)) == 16


def test_a_bare_string_is_named_by_its_hash(vocab, tmp_path):
    with beam.Pipeline(FnApiRunner()) as job:
        (
            job
            | beam.Create(["w1 w2 w3"] * 2)
            | MakeRecords(tmp_path, vocab, dedup="exact", validation_fraction=0)
        )
    id = hashlib.blake2b(b"w1 w2 w3", digest_size=16).hexdigest()
    assert toy.dropped(tmp_path) == [{"id": id, "reason": "exact_duplicate", "kept": id}]
