"""Files with a tag for each word."""

import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import Span, tags_of
from pipeline import InputError

WORDS = [["Ann", "Lee", "met", "Zoë"], ["#nyc"]]
SPANS = [[Span("PER", 0, 2), Span("PER", 3, 4)], [Span("geo.loc-x", 0, 1)]]
CLEAN = "Ann B-PER\nLee I-PER\nmet O\nZoë B-PER\n\n#nyc B-geo.loc-x"


@pytest.fixture
def read(tmp_path):
    def run(content, **flags):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_annotations(str(tmp_path / "file"), AnnotationOptions(**flags))

    return run


def tagged(data):
    return [list(p.words) for p in data.passages], [p.in_words(p.spans) for p in data.passages]


def in_columns(template):
    rows = [line.split() for line in CLEAN.split("\n")]
    return "\n".join(
        template.format(word=row[0], tag=row[1], n=n) if row else "" for n, row in enumerate(rows, 1)
    )


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN, {}),
        (CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\n \n") + "\n\n", {}),
        (CLEAN.replace(" ", "   ").replace("\n", " \r\n").encode("utf-8-sig"), {}),
        (CLEAN.encode("utf-16"), {}),
        (gzip.compress(CLEAN.encode()), {}),
        (CLEAN.encode("latin-1"), {"encoding": "latin-1"}),
        ("-DOCSTART- O\n\n" + CLEAN.replace("\n\n", "\n-DOCSTART- -X- O O\n"), {}),
        ("# comment\n#id=7\n# text = O\n" + CLEAN, {}),
        (in_columns("{word} NNP B-NP {tag}"), {}),
        ("# a b c d\n" + in_columns("{n}\t{word}\t{tag}\t-\t-"), {}),
        (in_columns("1-{n}\t{word}\t{tag}"), {}),
        (in_columns("doc {tag} {word}"), {}),
        (in_columns("{word} B-OTHER {tag}"), {"tag_column": 3}),
        (in_columns("x{n} {word} {tag}"), {"word_column": 2}),
        (
            "\n".join(
                json.dumps({"tokens": w, "tags": t}) for w, t in zip(WORDS, ([1, 2, 0, 1], [3]), strict=True)
            ),
            {"tag_names": "O,B-PER,I-PER,B-geo.loc-x"},
        ),
        (
            "\n".join(
                json.dumps({"tokens": w, "ner_tags": t.split()})
                for w, t in zip(WORDS, ("B-PER I-PER O B-PER", "B-geo.loc-x"), strict=True)
            ),
            {},
        ),
    ],
    ids=lambda _: "",
)
def test_files_as_they_come(read, content, flags):
    assert tagged(read(content, **flags)) == (WORDS, SPANS)


ROWS = [
    {"tokens": ["Ann", "Lee", ",", "left"], "ner_tags": ["B-PER", "I-PER", "O", "O"]},
    {"tokens": ["Oslo", "froze"], "ner_tags": ["B-LOC", "O"]},
]


def parquet(numbers, metadata):
    table = pyarrow.table({"tokens": [row["tokens"] for row in ROWS], "ner_tags": numbers})
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(metadata)}), sink)
    return sink.getvalue().to_pybytes()


def conllu(*rows):
    return "".join(f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{misc}\n" for n, word, misc in rows) + "\n"


def ontonotes(*rows):
    lines = (f"d/1  0  {n}  {word}  X  *  -  -  -  -  {entity}  -\n" for n, (word, entity) in enumerate(rows))
    return "".join(lines) + "\n"


CLASSES = {"feature": {"names": ["O", "B-LOC", "B-PER", "I-PER"]}}
CONLLU = conllu(
    ("1-2", "AnnLee", "_"),
    (1, "Ann", "NE=B-PER"),
    (2, "Lee", "NE=L-PER|SpaceAfter=No"),
    (3, ",", "_"),
    (4, "left", "SpaceAfter=No"),
) + conllu((1, "Oslo", "Gloss=x|NE=U-LOC"), (2, "froze", "_"))
FORMS = {
    "id first": "\n".join(json.dumps({"doc-id": 3} | row) for row in ROWS),
    "array": json.dumps(ROWS, indent=1),
    "parquet": parquet([[2, 3, 0, 0], [1, 0]], {"info": {"features": {"ner_tags": CLASSES}}}),
    "suffix": "Ann PER-B\nLee PER-I\n, O\nleft O\n\nOslo LOC-B\nfroze O",
    "underscore": "Ann B_PER\nLee I_PER\n, _\nleft _\n\nOslo B_LOC\nfroze _",
    "sentence column": "Sentence #,Word,POS,Tag\n"
    's1,Ann,N,B-PER\n,Lee,N,I-PER\n,",",",",O\n,left,V,O\ns2,Oslo,N,B-LOC\n,froze,V,O\n',
    "pandas": ",sentence_idx,word,tag\n"
    '0,1.0,Ann,B-PER\n1,1.0,Lee,I-PER\n2,1.0,",",O\n3,1.0,left,O\n4,2.0,Oslo,B-LOC\n5,2.0,froze,O\n',
    "like names": "sentence_id,sentence_length,word,tag\n"
    '1,4,Ann,B-PER\n1,4,Lee,I-PER\n1,4,",",O\n1,4,left,O\n2,2,Oslo,B-LOC\n2,2,froze,O\n',
    "docstart": 'word,tag\n-DOCSTART-,O\nAnn,B-PER\nLee,I-PER\n",",O\nleft,O\n\nOslo,B-LOC\nfroze,O\n',
    "parts of speech": json.dumps(
        [{"tokens": r["tokens"], "tags": ["NN"] * len(r["tokens"]), "ner": r["ner_tags"]} for r in ROWS]
    ),
    "spans beside": json.dumps(
        [{"tokens": r["tokens"], "ner": [[0, 1]], "tags": r["ner_tags"]} for r in ROWS]
    ),
    "spreadsheet": "My labels;\nToken;Label\nAnn;B-PER\nLee;I-PER\n,;O\nleft;O\n;\nOslo;B-LOC\nfroze;O\n",
    "no header": 'Ann,B-PER\nLee,I-PER\n",",O\nleft,O\n\nOslo,B-LOC\nfroze,O\n',
    "header and tabs": "word\ttag\nAnn\tB-PER\nLee\tI-PER\n,\tO\nleft\tO\n\nOslo\tB-LOC\nfroze\tO\n",
    "sentence a line": "Ann Lee , left\tB-PER I-PER O O\nOslo froze\tB-LOC O\n",
    "dashes": "Ann Lee , left\tPER_B PER_I - -\nOslo froze\tLOC_B -\n",
    "sentence a row": 'id,text,labels\n1,"Ann Lee , left",B-PER I-PER O O\n2,Oslo froze,B-LOC O\n',
    "python lists": "tokens,tags\n" + "".join(f'"{r["tokens"]}","{r["ner_tags"]}"\n' for r in ROWS),
    "conllu": "# text = Ann Lee, left\n" + CONLLU,
    "ontonotes": "#begin document (d/1); part 000\n"
    + ontonotes(("Ann", "(PER*"), ("Lee", "*)"), (",", "*"), ("left", "*"))
    + ontonotes(("Oslo", "(LOC)"), ("froze", "*"))
    + "#end document\n",
}


@pytest.mark.parametrize(("form", "flags"), [*((form, {}) for form in FORMS), ("conllu", {"tag_column": 10})])
def test_every_form_gives_the_same_sentences(read, form, flags):
    data = read(FORMS[form], **flags)
    assert tagged(data) == ([row["tokens"] for row in ROWS], [[("PER", 0, 2)], [("LOC", 0, 1)]])


@pytest.mark.parametrize(
    "content",
    [
        "-DOCSTART- O\n\na B-X\n\nb O\n\n-DOCSTART- O\n\nc O\n",
        "# newdoc id = 1\na B-X\n\nb O\n\n# newdoc id = 2\nc O\n",
        "doc_id,sentence,word,tag\n7,1,a,B-X\n7,2,b,O\n8,2,c,O\n",
        "\n".join(json.dumps({"doc_id": n, "tokens": ["a"], "tags": ["B-X"]}) for n in (7, 7, 8)),
    ],
)
def test_documents(read, content):
    assert list(map(len, read(content).documents)) == [2, 1]


def test_many_ragged_rows_are_counted_and_the_first_few_named(read):
    with pytest.raises(InputError) as error:
        read("a O\nb O\nNew York B-LOC\n\n" * 147)
    *shown, count = str(error.value).splitlines()
    assert (
        len(shown) == 5 and "line 3 " in shown[0] and "line 19 " in shown[4] and count.startswith("147 rows")
    )


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("IOB1", "I-A I-A I-A B-A O I-B"),
        ("IOB2", "B-A I-A I-A B-A O B-B"),
        ("IOBES", "B-A I-A E-A S-A O S-B"),
        ("BILOU", "B-A I-A L-A U-A O U-B"),
        ("BMES", "B-A M-A E-A S-A O S-B"),
    ],
)
def test_schemes(read, scheme, tags):
    data = read("\n".join(f"word {tag}" for tag in tags.split()))
    assert (data.scheme, tagged(data)[1][0]) == (scheme, [("A", 0, 3), ("A", 3, 4), ("B", 5, 6)])
    assert tags_of(tagged(data)[1][0], 6, scheme) == tags.split()


@pytest.mark.parametrize("prefix", ["I-", ""])
def test_the_io_scheme(read, prefix):
    data = read(f"Ann {prefix}PER\nLee {prefix}PER\nran O\nfar O\naway O\n")
    assert (data.scheme, tagged(data)[1][0]) == ("IO", [("PER", 0, 2)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("met O", "met"), "file, line 3.*1 columns"),
        (CLEAN.replace("met O", "New York O"), "file, line 3.*3 columns"),
        (CLEAN.replace("I-PER", "I_PER"), "file, line 2.*'I_PER' is not a tag"),
        ("a B-X\nb I-X\nAnn PER-B\n", "line 3.*'PER-B' is not a tag"),
        ("a O\n\n#Old Town B-LOC\nb O\n", "line 3.*3 columns"),
        ("a b\tB-X O\nc d e\tO O\n", "line 2: 3 tokens but 2 tags"),
        ("word,tag\na,O\n,,O\nb,B-X\n", "line 3: 3 columns"),
        (ontonotes(("Ann", "(PER*"), ("Lee", "*")), "line 2.*never closed"),
        (CONLLU.replace("left\t_", "left"), "line 5: 9 columns"),
        (parquet([[2, 3, 0, 0], [1, 0]], {}), "--tag-names"),
        ('{"text": "no labels"}', "no row has entities"),
        ("a DT O\n# O\nb DT O\n", "line 2.*2 columns"),
        (CLEAN + "\n#tag", "file, line 7"),
        (CLEAN.encode("latin-1"), "file, line 4.*--encoding"),
        (in_columns("{word} {tag} B-OTHER"), "column 2 has B-PER.*column 3 has B-OTHER.*--tag-column"),
        ("just some words\nwith no tags\n", "no column holds tags"),
        ('{"tokens": ["a"], "tags": ["O"]}\n{"tokens": ["a"], "tags": []}', "line 2: 1 tokens but 0 tags"),
        ('{"tokens": ["a"], "ner_tags": [0]}', "--tag-names"),
        ("\n", "no sentence"),
    ],
    ids=lambda _: "",
)
def test_malformed_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ncbi-disease/train.tsv", (5432, 136086, 5145, "IOB2")),
        ("ncbi-disease/devel.tsv", (923, 23969, 787, "IOB2")),
        ("ncbi-disease/test.tsv", (940, 24497, 960, "IOB2")),
        ("wikigold.conll.txt", (1696, 39007, 3558, "IO")),
        ("bionlp13pc-devel.iobes.tsv", (857, 23646, 2734, "IOBES")),
        ("wnut17train.conll", (3394, 62730, 1975, "IOB2")),
        ("ja-gsd/dev.bio", (507, 12287, 795, "IOB2")),
        ("en_ewt-ud-dev.iob2", (2001, 25149, 966, "IOB2")),
    ],
)
def test_real_files(real_data, name, expected):
    found = read_annotations(str(real_data / "ner" / name), AnnotationOptions()).counts()
    assert (found["sentences"], found["words"], found["entities"], found["scheme"]) == expected
