"""Reading term lists in every form, and refusing those that aren't clear."""

import json
import re
import shlex

import openpyxl
import pytest

from maskmill import InputError
from maskmill.annotations.renaming import Renaming
from maskmill.terms.files import read_lists, read_terms
from maskmill.terms.options import TermOptions
from maskmill.terms.report import summarize
from maskmill.terms.term_list import TermList

TERMS = {"Drug": ["velmex", "orbicin b"], "Illness": ["marsh fever", "dry cough", "gout"]}
ROWS = [(type, term) for type, terms in TERMS.items() for term in terms]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content, name="list"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
        return name

    return write


def concepts(*sources, columns=(), rename=(), needs_types=True):
    lists = read_lists(sources, None, TermOptions(columns), Renaming.parse(rename), needs_types)
    return [(each.type, each.id, *each.terms) for found in lists for each in found.concepts]


def advised_columns(*sources):
    """Return the value of --term-columns that the refusal of these lists prints."""
    with pytest.raises(InputError) as refusal:
        concepts(*sources)
    return shlex.split(re.search(r"`--term-columns (.*?)`", str(refusal.value))[1])


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{type}\t{term}\n" for type, term in ROWS),
        "".join(f"{term},{type}\r\n" for type, term in ROWS),
        "".join(f"{term}, {type}\n" for type, term in ROWS),
        "".join(f"{type}\t{term}\tX{number}\n" for number, (type, term) in enumerate(ROWS)),
        "# Ours\n#2024\n" + "".join(f"{type}|{term}\n" for type, term in ROWS),
        "\ufeffMy list\nterm;type\n" + "".join(f'"{term}";{type}\n\n' for type, term in ROWS),
        "word,entity\n" + "".join(f"{term},{type}\n" for type, term in ROWS),
        "label,synonym\n" + "".join(f"{type},{term}\n" for type, term in ROWS),
        ",Name,Source,Label\n" + "".join(f"0,{term},ours,{type}\n" for type, term in ROWS),
        "".join(f'{{"label": "{type}", "pattern": "{term}"}}\n' for type, term in ROWS),
        json.dumps([{"label": type, "pattern": [{"lower": w} for w in term.split()]} for type, term in ROWS]),
        json.dumps(TERMS, indent=2),
        json.dumps({type: [{"name": term} for term in terms] for type, terms in TERMS.items()}),
        json.dumps({"version": 2, "entries": [{"term": term, "type": type} for type, term in ROWS]}),
        json.dumps(ROWS),
    ],
)
def test_every_form_gives_the_same_list(write, content):
    assert read_terms([write(content)]).to_bytes() == TermList.from_terms(TERMS).to_bytes()


@pytest.mark.parametrize(
    ("content", "types"),
    [
        ("Module,os\nModule,json\nClass,Counter\nClass,Pattern\nFunction,len", "Class Function Module"),
        ("Class,Pattern\nModule,json\nClass,Counter\nModule,os\nFunction,len", "Class Function Module"),
        ("Velmex,drug\nOrbicin,drug\nGout,illness\nAgue,illness\nBRC1,gene", "drug gene illness"),
        ("PER\tIna\nLOC\tOsk\nORG\tVMC\nLOC\tUlm\nMISC\tOskan", "LOC MISC ORG PER"),
        ("Bird\twren\nFish\tpike\nTree\tash\nStone\tflint\nHerb\tdill", "Bird Fish Herb Stone Tree"),
    ],
)
def test_a_short_list_keeps_all_its_rows_and_its_types(write, content, types):
    terms = read_terms([write(content)])
    assert terms.types == types.split()
    assert len(terms) == 5


@pytest.mark.parametrize(
    "content",
    [
        "id,label,synonyms\nR1,tarn,Mere|Pool\nR2,beck,\n",
        "Water Name\tAliases\tWaterID\ntarn\tMere; Pool\tR1\nbeck\tN/A\tR2\n",
        'code,water,aka,note\nR1,tarn,Mere|Pool,"small, high"\nR2,beck,,\n',
        'name,id,synonyms\ntarn,R1,"Mere, Pool"\nbeck,R2\n',
        "id,name,synonyms\nR1,tarn,Mere,Pool\nR2,beck\n",
        "id,name,synonyms\nR1,tarn,\"['Mere', 'Pool']\"\nR2,beck,[]\n",
        "id,name,Synonym 1,Synonym 2\nR1,tarn,Mere,Pool\nR2,beck,,\n",
        "R1\ttarn\nR1\tMere\nR2\tbeck\nR1\tPool\n",
        '{"R1": ["tarn", "Mere", "Pool"], "R2": ["beck"]}',
        '{"R1": {"name": "tarn", "aliases": ["Mere", "Pool"]}, "R2": {"name": "beck"}}',
        '{"concept_id": "R1", "canonical_name": "tarn", "aliases": ["Mere", "Pool"]}\n'
        '{"concept_id": "R2", "canonical_name": "beck", "aliases": []}\n',
    ],
)
def test_names_keep_their_synonyms_and_ids(write, content):
    write(content)
    assert concepts("Water=list") == [("Water", "R1", "tarn", "Mere", "Pool"), ("Water", "R2", "beck")]
    assert concepts("list", needs_types=False)[1] == (None, "R2", "beck")
    with pytest.raises(InputError, match="`TYPE=list`"):
        concepts("list")


def test_a_type_column_and_synonyms(write):
    write("id,name,synonyms,type\n1,tarn,Mere|Pool,Lake\n2,beck,Burn,Stream\n")
    assert concepts("list") == [("Lake", "1", "tarn", "Mere", "Pool"), ("Stream", "2", "beck", "Burn")]
    assert {type for type, *_ in concepts("Water=list")} == {"Water"}


def test_codes_and_surnames_are_no_types(write):
    write("Country,Code\nOsk,OS\nNorth Ulm,NA\n", "lands.csv")
    write("Marsh, Ina\nMarsh, Tom\nReed, Al\n", "staff.txt")
    assert concepts("LOC=lands.csv") == [("LOC", "OS", "Osk"), ("LOC", "NA", "North Ulm")]
    assert [name for *_, name in concepts("PER=staff.txt")] == ["Marsh, Ina", "Marsh, Tom", "Reed, Al"]
    for name in ("lands.csv", "staff.txt"):
        with pytest.raises(InputError, match=f"`TYPE={name}`"):
            concepts(name)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("Osk,OS\nNorth Ulm,NU\nWend,WE\n", ("X", "OS", "Osk")),
        ("Land,Kürzel\nOsk,OS\nNorth Ulm,NU\nWend,WE\n", ("X", "OS", "Osk")),
        ("tarn\tmere\nbeck\tburn\n", ("X", None, "tarn", "mere")),
        ("tarn|mere\nbeck|burn|gill\nfell|hill\n", ("X", None, "tarn", "mere")),
        ("name,also called\ntarn,mere|pool\nbeck,\n", ("X", None, "tarn", "mere", "pool")),
        ("id,Latin name,English name\n1,Parus,tit\n2,Pica,magpie\n", ("X", "1", "Parus")),
        ("Wort,Art\n" + "".join(f"w{n}a b,Tier\n" for n in range(12)), ("X", None, "w0a b")),
        ('{"tarn": ["mere"], "beck": ["burn"], "fell": ["hill"]}', ("X", None, "tarn", "mere")),
    ],
)
def test_unclear_columns_are_refused_with_a_flag_that_works(write, content, first):
    write(content)
    assert concepts("X=list", columns=advised_columns("X=list"))[0] == first


def test_columns_by_header_or_number_and_whole_lines(write):
    write("Nr,Deutsch,Kurz,Art\nA1,Eiche,Ei,Baum\nA2,Hecht,He,Fisch\n")
    expected = [("Baum", "A1", "Eiche", "Ei"), ("Fisch", "A2", "Hecht", "He")]
    assert concepts("list", columns="name=deutsch,synonyms=Kurz,id=Nr,type=Art") == expected
    assert concepts("list", columns=["name=2,synonyms=3", "id=1", "type=4"]) == expected
    write("fever, marsh\ncough, dry\n")
    assert concepts("X=list", columns="name=line") == [("X", None, "fever, marsh"), ("X", None, "cough, dry")]


def test_among_several_lists_the_columns_are_for_the_unclear_one(write):
    sources = write("Drug\tvelmex\nDrug\torbicin\n", "clear"), "X=" + write("tarn\tmere\nbeck\tburn\n")
    found = concepts(*sources, columns=advised_columns(*sources))
    assert found[1:3] == [("Drug", None, "orbicin"), ("X", None, "tarn", "mere")]


def test_a_folder_has_a_list_for_each_type(write):
    write("Osk\nWashington, D.C.\n#1 Street\n", "lists/town.lst")
    write("Firms\nReed & Co\n", "lists/firm.csv")
    write("What these are, and where they came from.", "lists/README.md")
    terms = read_terms(["lists"])
    assert {type: len(keys) for type, keys in terms.keys_by_type.items()} == {"firm": 1, "town": 3}
    assert read_terms(["lists/town.lst"]).types == ["town"]
    assert read_terms(["NAME=lists"]).types == ["NAME"]


def test_character_references_are_read(write):
    assert concepts(write("Reed&apos;s\nR&D\nA&not B\n", "X")) == [
        ("X", None, each) for each in ("Reed's", "R&D", "A&not B")
    ]


def test_a_path_may_hold_an_equals_sign(write):
    assert read_terms([write("Osk\n", "year=2024/town.txt")]).types == ["town"]


def test_a_workbook_has_a_list_on_each_sheet(write):
    book = openpyxl.Workbook()
    book.active.title = "Lake"
    for row in [["Our lakes"], [], [None, "ID", "Name", "Synonyms"], [None, 7, "tarn", "mere\npool"]]:
        book.active.append(row)
    book.create_sheet("Stream").append(["beck"])
    book.create_sheet("Empty")
    book.create_sheet("Read me").append(["Made in May"])
    book.save("waters.xlsx")
    assert concepts("waters.xlsx") == [("Lake", "7", "tarn", "mere", "pool"), ("Stream", None, "beck")]


OBO = r"""format-version: 1.4
! A comment

[Term]
id: W:1
name: tarn ! in the hills
alt_id: W:9
synonym: "\"high\" mere" EXACT [ref:1]
synonym: "lake" BROAD []
[Term]
id: W:2
name: old pond
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""


def test_an_ontology_gives_its_current_terms(write):
    assert concepts(write(OBO, "water.obo")) == [("water", "W:1", "tarn", '"high" mere')]
    summary = summarize(read_lists(["water.obo"]))
    assert summary["skipped"] == {"obsolete": 1, "a synonym that is broader or narrower": 1}
    assert (summary["terms"], summary["concepts"]) == (2, 1)


def test_spellings_of_a_type_are_one_type_and_can_be_renamed(write):
    write("type,term\nDrug,a1\nDRUG,b1\nＤｒｕｇ,c1\nDrug.,d1\nDrug,f1\nNoise,e1\n")
    assert [type for type, *_ in concepts("list")] == ["Drug"] * 5 + ["Noise"]
    assert [type for type, *_ in concepts("list", rename=["DRUG=Chem", "Noise="])] == ["Chem"] * 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no terms"),
        ("[]", "no terms"),
        ("A\t\u2060\u00ad\n", "no terms"),
        ("A\tx\nA\ty\nz\n", "line 3"),
        ("type,term\nA,x\n,y\n", "line 3"),
        ("type,term\nA,x\nA,y,z\n", "line 3"),
        ("x\ny\nA\tz\n", "line 3"),
        ("LOC Osk\nPER Ina Marsh\n", "start with a type"),
        ('{"A": ["x",\n]}', "line 2"),
        ('{"label": "A", "pattern": "x"}\n{"pattern": "y"}', "line 2"),
        ('// Ours\n{"A": ["x"]}', "line 2.*markup"),
        ("Drug:\n  - velmex\n", "line 2.*markup"),
        ("[Term]\nid W\n", "not valid OBO"),
        ("PK\x03\x04", "no Excel workbook"),
    ],
)
def test_a_bad_list_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        read_terms([write(content)])
