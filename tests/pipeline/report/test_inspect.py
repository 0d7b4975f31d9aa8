"""`inspect`, as text, as JSON and as a page."""

import json
import re

import pytest

from tests import toy


def test_inspect(data_command, build, tmp_path, vocab):
    hostile = tmp_path / "vocab.txt"
    hostile.write_text(vocab.read_text() + "<script>alert(1)</script>\n" * 1)
    folder = build(toy.documents(), tokenizer=hostile, mask_rate=0.5)
    found = json.loads(
        data_command("inspect", folder, "--json", "--examples", 2000, "--html", tmp_path / "page.html").out
    )
    rows = toy.rows(folder)
    assert found["records"]["train"] == len(rows.masked) and found["has_next_share"] == pytest.approx(
        rows.has_next.mean()
    )
    assert found["selection_rate"] == pytest.approx(rows.selected.sum() / (rows.original > toy.MASK).sum())
    assert found["padding_share"] == pytest.approx((rows.original == toy.PAD).mean(), abs=0.005)
    assert found["examples"][0]["text"].count("⟦") == rows.selected[0].sum()
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page and page.count("<svg") == 3 and not re.search("<script|src=|href=", page)
    assert "→[MASK]⟧" in data_command("inspect", folder).out


def test_the_page_shows_dropped_documents_as_text(data_command, build, tmp_path):
    folder = build([*toy.documents(20), *["<img src=x> w1 w2"] * 2], dedup="exact")
    assert "1 exact_duplicate" in data_command("inspect", folder, "--html", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert "exact_duplicate of " in page and "&lt;img src=x&gt; w1 w2" in page and "<img" not in page
