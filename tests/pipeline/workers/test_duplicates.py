"""`--dedup`, against brute force."""

import json
import random
from collections import Counter
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest

from tests import toy


def jaccard(first, second):
    a, b = ({tuple(ids[at : at + 5]) for at in range(len(ids) - 4)} for ids in (first, second))
    return len(a & b) / max(1, len(a | b))


def edited(text, share, rng):
    return " ".join(rng.choice(toy.WORDS) if rng.random() < share else word for word in text.split())


@pytest.fixture
def clean(build, tmp_path):
    """Returns the dropped rows by id, where an id is the text's place in the list."""

    def run(texts, order=None, parts=1, **flags):
        rows = [json.dumps({"id": f"{at:06d}", "text": texts[at]}) for at in order or range(len(texts))]
        (tmp_path / "source.jsonl").write_text("\n".join(rows))
        with patch("pipeline.workers.recipe.default_shards", lambda _: parts):
            run.folder = build(tmp_path / "source.jsonl", id_field="id", **{"dedup": "near"} | flags)
        dropped, stats = toy.dropped(run.folder), toy.manifest(run.folder)["stats"]
        assert stats["documents"] + len(dropped) == len(texts)
        assert stats["dropped_documents"] == Counter(row["reason"] for row in dropped)
        return {int(row["id"]): (row["reason"], int(row["kept"])) for row in dropped}

    return run


def test_exact_duplicates_are_equal_in_tokens_and_the_least_id_stays(clean, build):
    texts = [*toy.documents(30), "w1 w2", "W1\t w2 ", "w1 w2 w3", "w2 w1", "w1 w2"]
    found = clean(texts, order=range(34, -1, -1), dedup="exact")
    assert found == {31: ("exact_duplicate", 30), 34: ("exact_duplicate", 30)}
    assert toy.checksums(clean.folder) == toy.checksums(build([*texts[:31], *texts[32:34]]))


@pytest.mark.parametrize("threshold", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("lengths", [(5, 30), (100, 900)])
def test_near_agrees_with_brute_force(clean, build, threshold, lengths):
    rng, originals = random.Random(0), toy.documents(100, lengths=lengths)
    texts = originals + [
        f"{edited(t, rng.random() ** 3 / 8, rng)} {rng.choice(toy.WORDS)}" for t in originals
    ]
    ids, found = list(map(toy.ids_of, texts)), clean(texts, dedup_threshold=threshold)
    expected = {(at, at + 100) for at in range(100) if jaccard(ids[at], ids[at + 100]) >= threshold}
    assert {tuple(sorted([id, kept])) for id, (_, kept) in found.items()} == expected
    assert len(expected) == len(found) < 100
    kept = [text for at, text in enumerate(texts) if at not in found]
    assert toy.checksums(clean.folder) == toy.checksums(build(kept))


def test_the_threshold_itself_counts_and_tiny_documents_match_only_exactly(clean):
    eight = " ".join(toy.WORDS[:8])  # Four 5-grams, and one more word makes five.
    found = clean([eight, f"{eight} w9", "w1 w2 w3 w4", "w1 w2 w3", "w1 w2 w3 w5", "w1 w2 w3"])
    assert found.pop(5) == ("exact_duplicate", 3) and list(found.items()) in (
        [(0, ("near_duplicate", 1))],
        [(1, ("near_duplicate", 0))],
    )
    assert not clean([eight, f"{eight} w9"], dedup_threshold=0.81)


def test_a_document_that_loops_equals_a_longer_loop(clean):
    assert len(clean([" ".join(toy.WORDS[:10] * times) for times in (2, 9, 300)])) == 2


def test_one_of_a_huge_cluster_stays(clean):
    (template,) = toy.documents(1, lengths=(60, 60))
    texts = [f"{template} {a} {b}" for a in toy.WORDS[:50] for b in toy.WORDS[:40]] + [template] * 500
    found = clean(texts, parts=3)
    assert len(found) == len(texts) - 1 and len({kept for _, kept in found.values()} - set(found)) == 1
    assert len({kept for _, kept in found.values()}) == 1


def test_drifting_copies_name_a_kept_duplicate_however_the_work_is_shared(clean):
    rng, texts = random.Random(1), toy.documents(1, lengths=(200, 200))
    for _ in range(150):
        texts.append(edited(texts[-1], 0.01, rng))
    texts *= 2
    ids, found = list(map(toy.ids_of, texts)), clean(texts)
    kept, checksums = set(range(len(texts))) - set(found), toy.checksums(clean.folder)
    assert {original for _, original in found.values()} <= kept and len(kept) > 5
    assert all(jaccard(ids[a], ids[b]) < 0.8 for a, b in combinations(kept, 2))
    order = rng.sample(range(len(texts)), len(texts))
    assert clean(texts, order, parts=5, fan_out=3) == found and toy.checksums(clean.folder) == checksums


@pytest.mark.slow
def test_planted_copies_of_real_articles(clean, real_data):
    from benchmarks.corpus import read_texts
    from maskmill.tokenizer.files import load_tokenizer

    rng, tokenizer = random.Random(0), load_tokenizer(toy.BASE)
    originals = [text for text in read_texts([str(real_data / "wikipedia")]) if len(text) > 200]
    copies = [
        edited(text, rng.choice([rng.uniform(0, 0.01), rng.uniform(0.02, 0.12)]), rng) for text in originals
    ]
    similarity = np.array(
        [
            jaccard(*(ids.tolist() for ids in tokenizer.encode_each(pair)))
            for pair in zip(originals, copies, strict=True)
        ]
    )
    found, count = clean(originals + copies, parts=8, tokenizer=toy.BASE), len(originals)
    lost_one = np.array([at in found or at + count in found for at in range(count)])
    high, low = lost_one[similarity > 0.9], lost_one[similarity < 0.6]
    print(f"Dropped {high.sum()} of {len(high)} above 0.9, and {low.sum()} of {len(low)} below 0.6.")
    assert min(len(high), len(low)) > 400 and high.mean() >= 0.99 and low.mean() < 0.01
    assert (lost_one == (similarity >= 0.8)).mean() > 0.99
