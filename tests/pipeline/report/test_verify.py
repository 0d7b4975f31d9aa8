"""`verify` finds every damaged file."""

import pytest

from pipeline import InputError, read_batches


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


def test_verify_checks_the_list_of_dropped_documents(data_command, build, corpus):
    folder = build(corpus, min_tokens=50)
    (folder / "dropped/00001-of-00002.jsonl").write_text("")
    assert "dropped/00001-of-00002.jsonl: its SHA-256" in data_command("verify", folder, status=2).err
