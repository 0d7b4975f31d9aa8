"""`--isolate`: rows of whole documents, each between its own [CLS] and [SEP]."""

import json
import re
from collections import Counter

import pytest

from pipeline import InputError
from tests import toy
from tests.toy import CLS, MASK, PAD, SEP

ISOLATE = {"pack": True, "no_next_sentence": True, "isolate": True, "validation_fraction": 0}


@pytest.mark.parametrize("length", [5, 6, 64])
def test_every_chunk_stands_whole_once_a_pass(build, data_command, length):
    texts = toy.documents(300, lengths=(1, 15)) + toy.documents(10, 1, (100, 200))
    folder = build(texts, sequence_length=length, passes=2, masking="word", **ISOLATE)
    rows, found = toy.rows(folder), Counter()
    for row in rows.original:
        spelt = "".join({CLS: "<", SEP: ">", PAD: "_"}.get(id, chr(0x100 + id)) for id in row)
        assert re.fullmatch(r"(<[^<>_]+>)+_*", spelt)
        found.update(tuple(ord(c) - 0x100 for c in part) for part in re.findall(r"<([^>]+)>", spelt))
    chunks = [
        tuple(ids[at : at + length - 2])
        for ids in map(toy.ids_of, texts)
        for at in range(0, len(ids), length - 2)
    ]
    assert found == Counter(chunks * 2)
    assert (rows.original[rows.selected] > MASK).all() and not rows.segments.any() and rows.has_next.all()

    shown = json.loads(data_command("inspect", folder, "--json").out)
    assert shown["padding_share"] == pytest.approx((rows.original == PAD).mean())
    assert shown["stats"]["tokens_dropped"] == 0 and shown["padding_share"] < (0.03 if length == 64 else 0.15)
    reordered = build(texts[::-1], sequence_length=length, passes=2, masking="word", **ISOLATE)
    assert toy.checksums(reordered) == toy.checksums(folder)


def test_only_isolated_rows_need_format_2(build):
    texts = toy.documents(5)
    assert toy.manifest(build(texts, **ISOLATE))["format_version"] == 2
    assert toy.manifest(build(texts, **ISOLATE | {"isolate": False}))["format_version"] == 1
    with pytest.raises(InputError, match="Add --pack and --no-next-sentence"):
        build(texts, isolate=True, pack=True)
