"""What maskmill writes for its own later steps reads back whole, whatever `--encoding` is."""

import json

import pytest

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.annotations.writing import as_json_lines
from tests.maskmill.annotations.files import read_path

PASSAGE = Passage("😀 Zoë left Århus for Köln", [Span("PER", 2, 5), Span("LOC", 21, 25)], unknown=((11, 16),))


@pytest.mark.parametrize("encoding", [None, "cp1252", "shift_jis"])
def test_passages_read_back_with_their_unknown_ranges(tmp_path, encoding):
    (tmp_path / "rows.jsonl").write_bytes(as_json_lines([PASSAGE]))
    (read,) = read_path(tmp_path / "rows.jsonl", encoding=encoding).passages
    assert (read.text, read.spans, read.unknown) == (PASSAGE.text, PASSAGE.spans, PASSAGE.unknown)


def test_an_llms_folder_is_utf8(tmp_path):
    row = {"text": PASSAGE.text, "entities": [span._asdict() for span in PASSAGE.spans], "labelled_by": "llm"}
    (tmp_path / "part.jsonl").write_bytes(json.dumps(row, ensure_ascii=False).encode())
    (read,) = read_path(tmp_path, encoding="cp1252").passages
    assert (read.text, read.spans) == (PASSAGE.text, PASSAGE.spans)
