"""Builds from and into emulated buckets."""

import json
from collections import Counter

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import pipeline
from pipeline import MakeRecords
from tests import toy

pytestmark = pytest.mark.slow


def test_a_build_in_a_bucket(bucket, data_command, build, corpus, vocab):
    bucket.put("in/deep/corpus", corpus.read_bytes())
    bucket.put("in/_SUCCESS", b"")
    flags = "build", "--input", f"{bucket.url}/in", "--output", f"{bucket.url}/out[1]", "--tokenizer", vocab
    flags += *toy.SMALL, "--workers", 1
    assert "_SUCCESS" in data_command(*flags, "--shards", 3, "--min-tokens", 50, "--no_auth").err
    assert "is whole" in data_command("verify", f"{bucket.url}/out[1]").out
    data_command(*flags, "--overwrite")
    expected = build(corpus)
    assert {name for name in bucket.names() if name.startswith("out[1]/")} == {
        f"out[1]/{path.name}" for path in expected.iterdir()
    }
    assert all(
        bucket.get(f"out[1]/{name}") == (expected / name).read_bytes() for name in toy.checksums(expected)
    )
    assert json.loads(bucket.get("out[1]/manifest.json"))["splits"] == toy.manifest(expected)["splits"]


def test_a_shard_costs_a_few_requests_and_no_object_is_written_twice(bucket, inline, corpus, vocab):
    def requests(shards):
        bucket.watch.seen.clear()
        pipeline.build(corpus, f"{bucket.url}/count{shards}", vocab, shards=shards, validation_fraction=0)
        return [request for request in bucket.watch.seen if "maskmill-lock" not in request.path]

    few, many = requests(2), requests(22)
    # S3: an upload, a look at the size, and a copy. GCS: an upload in two requests, a copy, and a delete,
    # which only the real service takes in batches. gcsfs also races some requests, so a few may not be sent.
    assert len(many) - len(few) == pytest.approx({"s3": 3, "gs": 4}[bucket.url[:2]] * 20, abs=8)
    writes = Counter(r.path for r in many if r.method in ("PUT", "POST") and "?" not in r.path)
    assert max(writes.values()) == 1


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_beams_endpoint_option_reaches_the_workers(bucket, corpus, vocab, monkeypatch):
    monkeypatch.setenv(bucket.variable, f"http://127.0.0.1:{toy.free_port()}")  # Nothing listens there.
    output = f"{bucket.url}/by-option"
    pipeline.build(corpus, output, vocab, workers=1, s3_endpoint_url=bucket.watch.address)
    options = beam.options.pipeline_options.PipelineOptions(["--s3_endpoint_url", bucket.watch.address])
    with beam.Pipeline(FnApiRunner(), options) as job:
        job | beam.Create(toy.documents(20)) | MakeRecords(f"{output}-transform", vocab)
    assert {"by-option/manifest.json", "by-option-transform/manifest.json"} <= set(bucket.names())
