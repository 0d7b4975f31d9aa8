"""The same documents in every format."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.ranges import Range
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from tests import toy

# Each opens with a WikiText title, so that every format can hold the very same text.
TEXTS = [
    f'= w{n} =\n{text}, "w1" café\n\tw2; w3|w4.' for n, text in enumerate(toy.documents(25, lengths=(5, 60)))
]
COMPRESSORS = {
    "plain": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
}


def table(texts, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


def parquet(texts):
    out = io.BytesIO()
    pq.write_table(pa.table({"id": range(len(texts)), "body": texts}), out, row_group_size=4)
    return out.getvalue()


FORMATS = {
    "text": lambda texts: "\n \n".join(texts).replace("=", "\u200b=", 1) + "\n",
    "wikitext": lambda texts: "".join(" \n " + text.replace("=\n", "= \n", 1) + "\n" for text in texts),
    "wikiextractor": lambda texts: "".join(f'<doc id="1" title="a">\n{text}\n</doc>\n' for text in texts),
    "jsonl": lambda texts: "".join(
        json.dumps({"id": "a b", "text": t}, ensure_ascii=False) + "\n" for t in texts
    ),
    "json": lambda texts: json.dumps([{"url": "x", "content": text} for text in texts], indent=1),
    "json strings": json.dumps,
    "tsv": lambda texts: table(texts, "\t"),
    **{f"csv{delimiter}": lambda texts, d=delimiter: table(texts, d) for delimiter in ",;|"},
}


def arrow(rows, writer=pa.ipc.new_stream):
    out, rows = io.BytesIO(), pa.Table.from_pylist(rows)
    with writer(out, rows.schema) as stream:
        stream.write_table(rows, max_chunksize=4)
    return out.getvalue()


def wet(texts, kind="conversion"):
    def record(kind, text, number):
        head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: page{number}\r\n"
        return f"{head}Content-Length: {len(text.encode())}\r\n\r\n{text}\r\n\r\n"

    return record("warcinfo", "software: none", "") + "".join(record(kind, t, n) for n, t in enumerate(texts))


def documents_of(path, cuts=(), **flags):
    size, tally = path.stat().st_size, Tally()
    ranges = [Range(str(path), size, *edges) for edges in itertools.pairwise(sorted({0, *cuts, size}))]
    return list(read_documents(ranges, CorpusOptions(**flags), tally)), tally


def read(path, cuts=(), **flags):
    documents, tally = documents_of(path, cuts, **flags)
    return [document.text for document in documents], tally
