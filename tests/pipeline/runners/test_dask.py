"""A Dask cluster on loopback."""

import pytest

import pipeline
from tests import emulators, toy
from tests.test_stored_files import EXPORT_1

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    from distributed import Client

    scheduler, first, second = (toy.free_port() for _ in range(3))
    address = f"tcp://127.0.0.1:{scheduler}"
    quiet = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

    def worker(port):
        alone = "--worker-port", port, "--nthreads", 1, "--no-nanny"
        scratch = {
            "TMPDIR": str(tmp_path_factory.mktemp("worker"))
        }  # Each has a temporary folder of its own.
        return emulators.serving("-m", "dask", "worker", address, *quiet, *alone, port=port, env=scratch)

    with (
        emulators.serving("-m", "dask", "scheduler", *quiet, "--port", scheduler, port=scheduler),
        worker(first),
        worker(second),
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


def test_dask_gives_the_local_bytes(client, data_command, build, vocab, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(3):
        toy.write_jsonl(tmp_path / f"in/{number}", toy.documents(1000, number))
    flags = (
        "--input",
        tmp_path / "in",
        "--runner",
        "DaskRunner",
        "--dask_client_address",
        client.scheduler.address,
    )
    data_command("build", *flags, "--output", tmp_path / "out", "--tokenizer", vocab, *toy.SMALL)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert sum(client.run(lambda dask_worker: dask_worker.transfer_incoming_log.__len__()).values())
    expected = build(tmp_path / "in")
    assert toy.checksums(tmp_path / "out") == toy.checksums(expected)
    assert toy.manifest(tmp_path / "out")["stats"] == toy.manifest(expected)["stats"]

    (tmp_path / "in/2").write_bytes(b"w1 w2\ncaf\xe9")
    assert "2, line 2" in data_command("vocab", *flags, "--output", tmp_path / "vocab", status=2).err


def test_cleaning_is_the_same_on_any_workers_and_in_any_order(client, vocab, tmp_path):
    texts = toy.documents(2200, lengths=(100, 300))
    copies = [
        *texts[:200],
        *(f"{text} w1 w2" for text in texts[100:500]),
        *(f"w3 {text}" for text in texts[:300]),
    ]
    files = [
        toy.write_jsonl(
            tmp_path / f"{number}.jsonl", [f"{text}\nw5 w6 w7" for text in (texts + copies)[number::3]]
        )
        for number in range(3)
    ]
    dask = {"runner": "DaskRunner", "dask_client_address": client.scheduler.address}
    found = []
    for name, inputs, where in (
        ("one", files, {"workers": 1}),
        ("two", files[::-1], {"workers": 2}),
        ("dask", files, dask),
    ):
        cleaning = {"dedup": "near", "drop_repeated_lines": 50, "min_tokens": 140, "shards": 3}
        stats = pipeline.build(inputs, tmp_path / name, vocab, **cleaning, **where)["stats"]
        found.append((toy.checksums(tmp_path / name), toy.dropped(tmp_path / name), stats))
    assert found[0] == found[1] == found[2]
    assert set(stats["dropped_documents"]) == {"exact_duplicate", "near_duplicate", "min_tokens"}


def test_tagging_is_the_same_on_any_workers(client, tmp_path):
    corpus = toy.write_jsonl(tmp_path / "in", toy.documents(600))
    dask = {"runner": "DaskRunner", "dask_client_address": client.scheduler.address}
    for name, where in (("one", {"workers": 1}), ("two", {"workers": 2}), ("dask", dask)):
        assert pipeline.tag_corpus(corpus, tmp_path / name, EXPORT_1 / "int8", **where)["documents"] == 600
    assert toy.tagged(tmp_path / "one") == toy.tagged(tmp_path / "two") == toy.tagged(tmp_path / "dask")


def test_redacting_writes_the_same_bytes_on_any_workers(client, tmp_path):
    corpus = toy.write_jsonl(tmp_path / "in", [f"{text} a@b.org" for text in toy.documents(400)])
    dask = {"runner": "DaskRunner", "dask_client_address": client.scheduler.address}
    for name, where in (("one", {"workers": 1}), ("dask", dask)):
        assert pipeline.redact_corpus(corpus, tmp_path / name, patterns="all", **where)["replaced"] == {
            "EMAIL": 400
        }
    assert (tmp_path / "one/in").read_bytes() == (tmp_path / "dask/in").read_bytes()


def test_labelling_writes_the_same_bytes_on_any_workers(client, vocab, tmp_path):
    corpus = toy.write_jsonl(tmp_path / "in", toy.documents(400))
    dask = {"runner": "DaskRunner", "dask_client_address": client.scheduler.address}
    manifests = []
    for name, where in (("one", {"workers": 1}), ("two", {"workers": 2}), ("dask", dask)):
        pipeline.label_corpus(corpus, tmp_path / name, vocab, model=EXPORT_1 / "float32", **where)
        manifests.append(toy.manifest(tmp_path / name) | {"build_id": None})
    assert manifests[0] == manifests[1] == manifests[2] and len(manifests[0]["splits"]["train"]) > 1
