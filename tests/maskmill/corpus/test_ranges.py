"""Splitting a file changes nothing."""

import gzip
import random

import pytest

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from pipeline import InputError
from tests.maskmill.corpus.samples import FORMATS, TEXTS, documents_of, parquet, read


@pytest.mark.parametrize("seed", range(40))
def test_documents_are_the_same_wherever_a_file_is_split(file, seed):
    rng = random.Random(seed)
    name = ["text", "text", "wikitext", "wikiextractor", "jsonl", "tsv", "json", "parquet"][seed % 8]
    lines = ["", "", " ", "\t ", "\xa0", "é 雪", "w1 w2", " = Title = ", " = = Part = = ", "\x0c"]
    texts = [text + "\n" + "\n".join(rng.choices(lines, k=rng.randrange(5))) for text in TEXTS]
    if name == "parquet":
        content = parquet(texts)
    else:
        content = "".join(rng.choice(["\n", "\r\n", "\r"]) if c == "\n" else c for c in FORMATS[name](texts))
        content = content.encode(rng.choice(["utf-8", "utf-8-sig"]))
        if name != "json":
            content = content.replace(b"w7 ", b"\xff7 ")
    flags = {"documents": rng.choice(["auto", "line", "blank-line", "file"]), "on_error": "skip"}
    whole, expected = documents_of(file(content), **flags)
    assert len({document.id for document in whole}) == len(whole) > 0
    for count in (1, 7, 400):
        found, tally = documents_of(file(content), rng.sample(range(len(content)), count), **flags)
        assert found == whole and tally.counts == expected.counts and tally.layouts == expected.layouts
        assert [p.line_in_file() for p in tally.problems][:20] == [p.row.line for p in expected.problems]


def test_the_plan_splits_large_files_and_gathers_small_ones(file, tmp_path):
    file(("w1 w2 " * 99 + "w1 w2\n") * 10_000, "large")
    file(gzip.compress(random.Random(0).randbytes(1_000_000).hex().encode()), "archive")
    for number in range(300):
        file("w1 w2\n", f"small{number}")
    tasks = plan_corpus([str(tmp_path)], CorpusOptions(), 2).tasks
    names = [part.path.rpartition("/")[2] for task in tasks for part in task]
    assert names.count("large") == 6 and names.count("small7") == 1 and len(tasks) < 12
    assert sum(1 for task in tasks for _ in read_documents(task, CorpusOptions(), Tally())) == 10_301


@pytest.mark.parametrize(
    "part",
    [
        "é a\nb\n\n",
        "é a\r\n",
        "= T =\né\n\n",
        '<doc id="1">\né\n</doc>\n',
        '{"text": "é"}\n',
        "1|t|é\n1|a|b\n\n",
    ],
)
def test_files_joined_with_their_byte_order_marks(file, part):
    expected = read(file(part * 3))[0]
    path = file(part.encode("utf-8-sig") * 3)
    whole = documents_of(path)[0]
    assert [document.text.lstrip("\ufeff") for document in whole] == expected and len(expected) == 3
    for cut in range(path.stat().st_size):
        assert documents_of(path, [cut])[0] == whole


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_an_id_is_the_byte_at_which_its_document_starts(file, encoding):
    content = "\r\né one\r\nmore\r\n\r\n\r\nné two\n \nthree".encode(encoding)
    documents = documents_of(file(content), [9, 20], encoding=encoding)[0]
    starts = [content.index(word.encode(encoding)) for word in ("é one", "né two", "three")]
    assert [(d.id, d.source) for d in documents] == [
        (f"{file(content)}@{at}", str(file(content))) for at in starts
    ]


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("change", ["grows", "shrinks", "goes"])
def test_a_file_that_changes_is_refused(file, when, change):
    path, options = file("a line\n" * 50_000), CorpusOptions(on_error="skip")
    documents = read_documents(plan_corpus([str(path)], options, 1).tasks[0], options, Tally())
    if when == "during":
        next(documents)
    if change == "goes":
        path.unlink()
    else:
        file("a line\n" * (60_000 if change == "grows" else 1))
    if (when, change) == ("during", "goes"):  # An open file can still be read to its end.
        assert len(list(documents)) == 49_999
        return
    with pytest.raises(InputError, match=f"{path} changed"):
        list(documents)


@pytest.mark.parametrize("seed", range(24))
def test_reading_in_runs_gives_what_reading_line_by_line_gives(file, monkeypatch, seed):
    """A compressed file is read line by line."""
    monkeypatch.setattr("maskmill.corpus.readers.running_text.LONGEST_LINE", 640)
    monkeypatch.setattr("maskmill.corpus.readers.wikiextractor.LONGEST_LINE", 640)
    rng = random.Random(seed)
    lines = [
        "",
        "",
        " ",
        "\xa0",
        "é a",
        "a doc",
        "b" * 50,
        " = T = ",
        '<doc id="1">',
        "</doc>",
        "a</doc> ",
    ] * 5
    lines += ["\0", "c " * 400, "d\r", '<doc id="2">a</doc>', "a <doc b"]
    content = "first\n" * 700 + "\n".join(rng.choices(lines, k=300))
    flags = {"format": ["text", "wikitext", "wikiextractor"][seed % 3], "on_error": "skip"}
    found, tally = documents_of(file(content), **flags)
    expected, expected_tally = documents_of(file(gzip.compress(content.encode())), **flags)
    assert found and found == expected and tally.counts == expected_tally.counts
