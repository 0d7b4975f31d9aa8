"""`--drop-repeated-lines`."""

import random
from collections import Counter

import pytest

from tests import toy


@pytest.mark.parametrize("seed", range(4))
def test_against_a_plain_count(build, seed, monkeypatch):
    monkeypatch.setattr("pipeline.workers.repeated_lines._CHARACTERS_A_PARCEL", 500)
    monkeypatch.setattr("pipeline.workers.recipe.default_shards", lambda _: 1 + 2 * seed)
    rng, lines, least = random.Random(seed), toy.documents(150, seed, (2, 6)), 2 + seed
    documents = [rng.choices(lines, k=rng.randint(1, 5)) for _ in range(100)]
    having = Counter(line for document in documents for line in set(document))
    left = [[line for line in document if having[line] < least] for document in documents]
    texts = ["".join(line + rng.choice(["\n", " \r\n", "\n\n\t"]) for line in d) for d in documents]
    folder = build(texts, drop_repeated_lines=least, fan_out=2)
    assert toy.checksums(folder) == toy.checksums(build(["\n".join(lines) for lines in left if lines]))
    stats = toy.manifest(folder)["stats"]
    assert stats["dropped_lines"] == sum(map(len, documents)) - sum(map(len, left)) > 0
    assert [row["reason"] for row in toy.dropped(folder)] == ["repeated_lines"] * left.count([])


def test_a_line_repeated_within_one_document_stays(build):
    stats = toy.manifest(build(["w1 w2\n\nw1 w2\nw1 w2", "w3\n\nw4"], drop_repeated_lines=2))["stats"]
    assert (stats["tokens"], stats["dropped_lines"]) == (8, 0)
