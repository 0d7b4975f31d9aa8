"""`vocab`."""

import pytest

from tests import toy


@pytest.mark.parametrize("cased", [False, True])
def test_vocab(data_command, build, tmp_path, cased):
    from maskmill.tokenizer.files import load_tokenizer

    texts = [*toy.documents(100), *["Café कुछ कुत्ता 한국어 雪人, İstanbul ΟΔΟΣ x\u200by 5€!"] * 300]
    for name, order, workers in (("a", texts, 1), ("b", texts[::-1], 2)):
        source = toy.write_jsonl(tmp_path / f"{name}.jsonl", order)
        flags = "--input", source, "--output", tmp_path / name, "--size", 300, "--workers", workers
        data_command("vocab", *flags, *["--cased"] * cased)
    assert (tmp_path / "a/tokenizer.json").read_bytes() == (tmp_path / "b/tokenizer.json").read_bytes()
    tokenizer = load_tokenizer(str(tmp_path / "a"))
    assert len(set(tokenizer.pieces)) == len(tokenizer.pieces) == 300
    assert [tokenizer.pieces[i] for i in tokenizer.encode(["Café कुछ"])[0]] == [
        "Café" if cased else "café",
        "कुछ",
    ]
    assert toy.manifest(build(source, tokenizer=tmp_path / "a"))["stats"]["unknown_tokens"] == 0
    assert "--overwrite" in data_command("vocab", *flags, "--size", 290, status=2).err


def test_vocab_from_too_little_text_warns(inline, data_command, tmp_path):
    (tmp_path / "text").write_text("a b ab")
    assert (
        "too few"
        in data_command("vocab", "--input", tmp_path / "text", "--output", tmp_path / "v", "--size", 99).err
    )
