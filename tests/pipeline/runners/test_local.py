"""The local runner gives the same bytes however it is driven."""

import pytest

from tests import toy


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


def test_more_shards_than_one_round_of_the_shuffle_reaches(
    inline, data_command, flags, build, corpus, tmp_path
):
    data_command(*flags, "--shards", 300)
    assert toy.checksums(tmp_path / "out") == toy.checksums(build(corpus, shards=300, fan_out=1000))
