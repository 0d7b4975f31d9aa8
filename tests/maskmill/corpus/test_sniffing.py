"""The table sniffer that corpora, annotations and term lists share."""

import csv
import io
import random

import pytest

from maskmill import InputError
from maskmill.corpus.input_file import open_input
from maskmill.corpus.problems import good_rows
from maskmill.corpus.tables.sniffing import sniff_table


def sniff(path, **flags):
    with open_input(str(path)) as opened:
        table = sniff_table(opened, lambda cells: "term" in cells, **flags)
        return table, [row.cells for row in good_rows(table.rows(opened, ragged=True))]


@pytest.mark.parametrize("seed", range(40))
def test_what_the_csv_module_writes_is_read_back(file, seed):
    rng = random.Random(seed)
    pieces = ["ash", "Elm tree", "1,5", "a;b", "x|y", 'a 6" nail', "two\nlines", ", "]
    header = ["term", "kind", "code"][: rng.randint(1, 3)]
    rows = [["".join(rng.choices(pieces, k=2)) for _ in header] for _ in range(rng.randint(1, 20))]
    titles = [["Trees of the park"], []] * (len(header) > 1 and rng.random() < 0.5)
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=rng.choice("\t,;|"), quoting=quoting).writerows([*titles, header, *rows])
    table, found = sniff(file(out.getvalue()))
    assert table.names == header
    assert found == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("elm\tash, oak\nfir\tyew, box\n", [["elm", "ash, oak"], ["fir", "yew, box"]]),
        ("elm;ash, oak\nfir;yew, box\n", [["elm", "ash, oak"], ["fir", "yew, box"]]),
        ("sep=;\nelm;1,5,2\n", [["elm", "1,5,2"]]),
        ("elm\nash, common\nfir\n", [["elm"], ["ash, common"], ["fir"]]),
        ('"\tO\nHi\tO\n\n"\tO\n', [['"', "O"], ["Hi", "O"], [], ['"', "O"]]),
        ('a\tO\n"\tO\n\nHi\tO\n"\tO\n', [["a", "O"], ['"', "O"], [], ["Hi", "O"], ['"', "O"]]),
        ('" Hi "\tO O O\n', [['" Hi "', "O O O"]]),
        ("a,b\nc,d\ne,term\nf,g\n", [["a", "b"], ["c", "d"], ["e", "term"], ["f", "g"]]),
    ],
)
def test_a_table_with_no_header_keeps_every_row(file, content, expected):
    table, found = sniff(file(content))
    assert table.header == []
    assert found == expected


def test_comments_and_spaces(file):
    table, found = sniff(file('# a, b, c\nkind, term\n# d\ntree , "ash, common"\n'), strip=True, comment="# ")
    assert table.names == ["kind", "term"]
    assert found == [["tree", "ash, common"]]


def test_a_column_by_name_or_number(file):
    table, _ = sniff(file("Kind,term\ntree,ash\n"))
    assert table.column("kind", "--flag") == 0
    assert table.column("2", "--flag") == 1
    with pytest.raises(InputError, match=r"(?s)no column '3'.*--flag.*Kind='tree', term='ash'"):
        table.column("3", "--flag")
