"""Offsets into a document that is read for tagging index the text as the user stores it."""

import csv
import gzip
import html
import io
import json
import random
import re

import pytest

from maskmill.corpus import input_file
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus, plan_tasks
from maskmill.corpus.reading import read_documents, read_whole_documents
from maskmill.corpus.tally import Tally
from tests.maskmill.corpus.samples import arrow, parquet, wet

WORDS = ["café", "e\u0301", "雪", "😀", "a,b", '"said"', "R&D", "x<y", "\u200bz", "w1", "w2"]
SPACES = [" ", " ", " ", "  ", "\xa0", "\u2028", "\x85", "\x0c"]
LINE_ENDS = ["\n", "\r\n", "\r"]


def random_texts(rng, breaks=LINE_ENDS):
    """Return texts with indentation and line ends of every kind, but no blank line."""
    return [
        rng.choice(["", " ", "   "])
        + "".join(rng.choice(WORDS) + rng.choice(SPACES + breaks) for _ in range(rng.randrange(20)))
        + "end"
        for _ in range(8)
    ]


def whole_documents(path, **flags):
    options = CorpusOptions(**flags)
    tasks = plan_tasks(list_files([str(path)]), options, workers=4, smallest=50).tasks
    return [document for task in tasks for document in read_whole_documents(task, options, Tally())]


def words_at_their_offsets(document, stored):
    """Return each word of a document, and the stored text at its offsets."""
    matches = list(re.finditer(r"\S+", document.text))
    return [match[0] for match in matches], [stored[slice(*document.stored_span(*m.span()))] for m in matches]


def assert_offsets_index(documents, stored_texts):
    for document, stored in zip(documents, stored_texts, strict=True):
        words, at_offsets = words_at_their_offsets(document, stored)
        assert words == at_offsets == stored.split()


def table(texts, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


ROWS = {
    "jsonl": lambda texts: "".join(json.dumps({"text": text}, ensure_ascii=False) + "\r\n" for text in texts),
    "json": lambda texts: json.dumps([{"text": text} for text in texts], indent=1),
    "csv": lambda texts: table(texts, ","),
    "tsv": lambda texts: table(texts, "\t"),
    "parquet": parquet,
    "arrow": lambda texts: arrow([{"text": text} for text in texts]),
    "wet": lambda texts: wet(texts).encode(),
}


def saved(rng, content, encodings=("utf-8", "utf-8-sig", "utf-16")):
    if isinstance(content, str):
        content = content.encode(rng.choice(encodings))
    return gzip.compress(content) if rng.random() < 0.3 else content


@pytest.mark.parametrize("format", ROWS)
def test_in_rows(file, format):
    for rng in map(random.Random, range(15)):
        texts = random_texts(rng)
        assert_offsets_index(whole_documents(file(saved(rng, ROWS[format](texts)))), texts)


@pytest.mark.parametrize("mode", ["file", "blank-line", "line", "wikitext"])
def test_in_running_text(file, mode):
    for rng in map(random.Random, range(30)):
        end = rng.choice(LINE_ENDS)
        texts = random_texts(rng, [] if mode == "line" else [end])
        if mode == "wikitext":
            texts = [f" = Title = {end}{text}" for text in texts]
        content = rng.choice(["", end, f" {end}{end}"]) + (end * 2).join(texts) + end
        flags = {} if mode == "wikitext" else {"documents": mode}
        documents = whole_documents(file(saved(rng, content)), **flags)
        assert_offsets_index(documents, [content] if mode == "file" else texts)

        stored = content.encode()
        for document in whole_documents(file(stored), **flags):
            assert stored[int(document.id.rpartition("@")[2]) :].decode().startswith(document.text)


def test_in_wikiextractor_and_pubtator(file):
    for rng in map(random.Random, range(15)):
        end = rng.choice(LINE_ENDS)
        texts = [text.lstrip() for text in random_texts(rng)]
        content = "".join(f'<doc id="1">{end}{text}{end}</doc>{end}' for text in texts)
        assert_offsets_index(whole_documents(file(saved(rng, content))), texts)

        abstracts = random_texts(rng, [])
        content = "".join(f"7|t|A title.{end}7|a|{abstract}{end}{end}" for abstract in abstracts)
        assert_offsets_index(whole_documents(file(saved(rng, content))), [f"A title. {a}" for a in abstracts])


def test_in_a_web_page(file):
    for rng in map(random.Random, range(15)):
        texts = random_texts(rng)
        blocks = "".join(f"<p class='a'>{html.escape(text)}</p>{rng.choice(LINE_ENDS)}" for text in texts)
        page = f"<html><title>w1</title><script>a<b</script>{blocks}".replace("w2", "<b>w</b>&#50;")
        (document,) = whole_documents(file(saved(rng, page)))
        words, at_offsets = words_at_their_offsets(document, page)
        visible = [html.unescape(markup.replace("</b>", "")) for markup in at_offsets]
        assert words == visible == " ".join(texts).split()


def test_a_document_too_long_to_tokenize_at_once_stays_whole(file):
    content = " " + "A line of some length, and a little more.\r\n" * 96_000 + "end"
    (document,) = whole_documents(file(content), documents="file")
    assert len(content) > 4_100_000 and document.text == content


def test_the_pieces_of_a_document_too_long_to_hold_count_from_its_start(file, monkeypatch):
    monkeypatch.setattr(input_file, "LONGEST_ROW", 100)
    monkeypatch.setattr("maskmill.corpus.readers.running_text.LONGEST_LINE", 70)
    content = "\r\n".join(random_texts(random.Random(0)) * 3)
    pieces = whole_documents(file(content), documents="file")
    found = [word for piece in pieces for word in words_at_their_offsets(piece, content)[1]]
    assert found == content.split() and len({piece.id for piece in pieces}) == len(pieces) > 5


def test_a_skipped_line_moves_no_offset(file):
    content = b"one\r\ncaf\xe9 bad\r\ntwo\r\n"
    (document,) = whole_documents(file(content), documents="file", on_error="skip")
    assert words_at_their_offsets(document, content.decode(errors="replace")) == (["one", "two"],) * 2


def test_each_empty_file_is_a_document_for_tagging_but_not_for_building(file, tmp_path):
    contents = {"a": "", "b": " \r\n", "c": "\ufeff", "d": gzip.compress(b""), "e": "Words."}
    for name, content in contents.items():
        file(content, name)
    documents = whole_documents(tmp_path, documents="file")
    assert sorted(document.id for document in documents) == [f"{tmp_path / name}@0" for name in contents]
    assert len(whole_documents(tmp_path / "a", documents="file")) == 1

    options, tally = CorpusOptions(documents="file"), Tally()
    (task,) = plan_corpus([str(tmp_path)], options, 1).tasks
    assert len(list(read_documents(task, options, tally))) == 1
    assert tally.counts["empty_documents"] == 1  # The file of whitespace. The others hold no document.
