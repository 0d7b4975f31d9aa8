"""The corpora under MASKMILL_TEST_DATA."""

import gzip
import json
import re

import pyarrow.parquet as pq
import pytest

from maskmill.tokenizer.files import load_tokenizer
from tests import toy

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("inline")]


def source_texts(path):
    """A corpus's text, read the plainest way there is."""
    if path.is_dir():
        return [text for child in sorted(path.iterdir()) for text in source_texts(child)]
    if path.suffix == ".parquet":
        return pq.read_table(path)["texts"].to_pylist()
    raw = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode(
        "utf-8-sig"
    )
    if raw.startswith("<doc "):
        return re.findall(r"<doc [^\n]*>\n(.*?)</doc>", raw, re.S)
    return [json.loads(line)["text"] for line in raw.split("\n") if line] if raw[0] == "{" else [raw]


@pytest.mark.parametrize(
    ("name", "documents", "warning"),
    [
        ("wikipedia", 1811, None),
        ("books", None, "hard-wrapped.*--documents file"),
        ("multilingual", None, "unknown"),
        ("multilingual/hi.xquad.txt", 48, "unknown.*maskmill-data vocab"),
        ("biomedical/craft", None, "--documents file"),
        ("biomedical/pubmedqa-abstracts.txt", 1000, None),
        ("biomedical/ncbi-train-abstracts.txt", 592, None),
        ("formats/wikiextractor-json", 35, None),
        ("formats/cc_en_head-0091.jsonl.gz", 10, None),
        ("formats/wisesight.parquet", None, "unknown"),
        ("formats/wikitext-test.txt", 62, None),
    ],
)
def test_builds_with_no_flags_and_loses_no_text(data_command, real_data, tmp_path, name, documents, warning):
    result = data_command("build", "--input", real_data / name, "--output", tmp_path, "--tokenizer", toy.BASE)
    stats = toy.manifest(tmp_path)["stats"]
    assert stats["tokens"] == len(load_tokenizer(toy.BASE).encode(source_texts(real_data / name))[0])
    assert stats["tokens"] == stats["tokens_written"] + stats["tokens_dropped"] and not stats["skipped"]
    assert documents in (None, stats["documents"])
    assert re.search(warning, result.err) if warning else "--documents file" not in result.err


@pytest.mark.parametrize(("name", "documents"), [("books", 2), ("biomedical/craft", 63)])
def test_one_document_a_file(build, real_data, name, documents):
    folder = build(real_data / name, tokenizer=toy.BASE, documents="file")
    assert toy.manifest(folder)["stats"]["documents"] == documents


@pytest.mark.parametrize("flags", [("--passes", 2), ("--sequence-length", 512)])
def test_the_independent_audit_holds(data_command, real_data, tmp_path, flags):
    source = real_data / "wikipedia"
    data_command("build", "--input", source, "--output", tmp_path, "--tokenizer", toy.BASE, *flags)
    audit = toy.run(real_data.parent / "tools/audit_dataset.py", tmp_path, "--source", source)
    assert "27 of 27 checks hold" in audit.out


def test_both_versions_of_tokenizers_give_the_same_shards(data_command, real_data, peer_python, tmp_path):
    inputs = real_data / "wikipedia/wiki_00", real_data / "multilingual", real_data / "formats"
    flags = "build", "--input", *inputs, "--tokenizer", toy.TINY, "--output"
    assert toy.run("-c", "import tokenizers as t; print(t.__version__)", python=peer_python).out.startswith(
        "0."
    )
    toy.run("-m", "pipeline", *flags, tmp_path / "old", python=peer_python)
    data_command(*flags, tmp_path / "new")
    assert toy.checksums(tmp_path / "old") == toy.checksums(tmp_path / "new")
