"""Each format gives its text, and prose is not taken for one."""

import gzip
import itertools
import json
import random

import pyarrow as pa
import pytest

from maskmill.corpus import document
from pipeline import InputError
from tests import toy
from tests.maskmill.corpus.samples import COMPRESSORS, FORMATS, TEXTS, arrow, parquet, read, wet


@pytest.mark.parametrize("name", [*FORMATS, "parquet"])
def test_every_container_gives_the_same_shards(build, file, name):
    if name == "parquet":
        forms = [(parquet(TEXTS), {})]
    else:
        texts = [FORMATS[name](TEXTS).replace("\n", end) for end in ("\n", "\r\n", "\r")]
        forms = [
            (text.encode(code), {})
            for text in texts
            for code in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")
        ]
        forms.append((texts[1].encode("gb18030"), {"encoding": "gb18030"}))
    for (content, flags), compress in itertools.product(forms, COMPRESSORS.values()):
        members = compress(content[:777]) + compress(content[777:])
        path = file(members, "misleading.json.gz")
        assert [text.lstrip("\u200b").replace("= \n", "=\n") for text in read(path, **flags)[0]] == TEXTS
    assert toy.checksums(build(path, **flags)) == toy.checksums(build(TEXTS))


@pytest.mark.parametrize(
    "content",
    [
        b"a\r\n\r\nb",
        b"\xef\xbb\xbfa\n\nb\n",
        "a\n\nb".encode("utf-16"),
        b"\n a\n  \t\n\n\nb \n\n",
        b"a\r\rb",
        b"a\nb\n\n",
    ],
)
def test_untidy_text_reads_as_the_clean_file(file, content):
    assert read(file(content))[0] == ["a", "b"]


@pytest.mark.parametrize(
    ("mode", "expected"), [("auto", ["a\nb", "c"]), ("line", ["a", "b", "c"]), ("file", ["a\nb\n\nc"])]
)
def test_document_modes(file, mode, expected):
    assert read(file("a\nb\n\nc\n"), documents=mode)[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Hello, world\nGoodbye, moon\nSee you, sun\nSo long, stars\n",
        "[1] A footnote\n[2] Another\n",
        "{braces} in prose\nand more\n",
        "\tAn indented line\n\tand another\n\tand a third\n",
        "PAR1 is a receptor\nand no Parquet\n",
        "pos,great movie\nneg,poor plot\npos,fine cast\n",
        "GIF89a is a format\n%PDF- is not\n",
        "\tContents\nThe first line\nThe second\nThe third\n",
        "\tContents\n\tThe first line\n\tThe second\n",
        "<unk> is a word here\nand here\n",
        "Abstract\nWe show, briefly, that it works.\n",
    ],
)
def test_prose_is_not_taken_for_another_format(file, text):
    assert read(file(text))[0] == [line.strip() for line in text.splitlines()]


@pytest.mark.parametrize("seed", range(5))
def test_a_huge_document_is_cut_alike_in_every_format(file, monkeypatch, seed):
    monkeypatch.setattr(document, "LONGEST_DOCUMENT", 100)
    monkeypatch.setattr("maskmill.corpus.readers.running_text.LONGEST_LINE", 70)
    rng = random.Random(seed)
    text = "".join(rng.choice(toy.WORDS) + rng.choice([" "] * 20 + ["\n", "x" * 150]) for _ in range(500))
    found = read(file(text), documents="file")[0]
    assert found == read(file(json.dumps({"text": text})))[0]
    assert max(map(len, found)) <= 100 and "".join("".join(found).split()) == "".join(text.split())


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [
        arrow([{"label": 1, "text": text} for text in TEXTS]),
        arrow([{"label": "x", "story": text} for text in TEXTS], pa.ipc.new_file),
        wet(TEXTS).encode(),
    ],
    ids=["arrow stream", "arrow file", "wet"],
)
def test_binary_containers_give_their_documents(file, content, compress):
    assert read(file(compress(content)))[0] == TEXTS


def test_a_wet_page_may_quote_a_record(file):
    assert read(file(wet([wet(["inner"]), "b"])))[0] == [wet(["inner"]).replace("\r", "").strip(), "b"]


def test_pubtator_annotations_are_not_text(file):
    content = (
        "7|t|Gout.\n7|a|It hurts | a lot.\n7\t0\t4\tGout\tDisease\tD1\n7\tCID\tD1\tD2\n\n8|t|Only a title\n"
    )
    assert read(file(content))[0] == ["Gout.\nIt hurts | a lot.", "Only a title"]


@pytest.mark.parametrize(
    "opening", ["<!doctype html>", "<?xml version='1.0'?>\n<!-- a\nb -->\n<HTML>", "<div>"]
)
def test_a_page_gives_its_visible_text(file, opening):
    page = (
        "<head><title>Tab</title><style>a {}</style><script>if (a<b) go('<p>')</script><h1>Bees</h1>\n"
        "<p>They <b>hum</b>med\n  &amp; flew.<br>Off<!-- no --><template><p>Unseen</p></template><td>a<td>b"
    )
    assert read(file(opening + page))[0] == ["Bees\nThey hummed & flew.\nOff\na\nb"]


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ('<mediawiki lang="en">\n<page>a</page>\n', "wikiextractor"),
        ('<?xml version="1.0"?>\n<feed>\n', "--format text"),
        ("<!-- export -->\n<notes>\n<note text='a'/>\n", "--format text"),
    ],
)
def test_xml_is_read_only_on_request(file, content, cure):
    with pytest.raises(InputError, match=f"XML.*{cure}"):
        read(file(content))
    assert read(file(content), format="text")[0] == content.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff1\r\n00:01:02,000 --> 00:01:04,100\r\nWho is there?\r\n\r\n2\r\n",
        "WEBVTT\n\n01:02.000 --> 01:04.100\nWho is there?\n",
        "0:01:02.000,0:01:04.100\nWho is there?\n\n0:01:05.000,0:01:06.000\nOnly me.\n",
        "[Script Info]\nTitle: A visit\n\n[Events]\nDialogue: 0,0:01:02.00,0:01:04.10,Who is there?\n",
    ],
)
def test_subtitles_are_read_only_on_request(file, content):
    with pytest.raises(InputError, match=r"subtitles.*--format text"):
        read(file(content))
    assert "Who is there?" in "".join(read(file(content), format="text")[0])
