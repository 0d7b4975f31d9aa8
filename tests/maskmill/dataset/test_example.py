"""The record coding, against TensorFlow's."""

import hashlib

import numpy as np
import pytest

from tests import toy


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("tokenizer", [None, toy.BASE])
def test_tensorflow_and_protobuf_parse_what_read_batches_gives(build, corpus, vocab, compression, tokenizer):
    import tensorflow as tf

    folder = build(corpus, compression=compression, tokenizer=tokenizer or vocab)
    shards = toy.manifest(folder)["splits"]["train"]["shards"]
    paths = [str(folder / shard["path"]) for shard in shards]
    records = tf.data.TFRecordDataset(paths, "GZIP" * (compression == "gzip"))
    examples = [tf.train.Example.FromString(record) for record in records.as_numpy_iterator()]
    rows = toy.rows(folder)
    label = np.stack([rows.original, rows.selected], -1).reshape(len(examples), -1)
    for name, ours in {
        "masked_sequence": rows.masked,
        "segment_ids": rows.segments,
        "combined_label": label,
    }.items():
        assert [list(e.features.feature[name].int64_list.value) for e in examples] == ours.tolist()
    assert [e.features.feature["has_next"].float_list.value[0] for e in examples] == rows.has_next.tolist()
    assert [hashlib.sha256((folder / s["path"]).read_bytes()).hexdigest() for s in shards] == [
        s["sha256"] for s in shards
    ]

    from maskmill.dataset.example import decode_examples

    rewritten = decode_examples([example.SerializeToString() for example in examples], 32)
    assert (rewritten.masked == rows.masked).all() and (rewritten.original == rows.original).all()
