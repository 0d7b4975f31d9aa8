"""Linking entities to concepts, reading the sources of links, and scoring them."""

import json
import math
import random
from collections import Counter

import pytest

from maskmill import InputError
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.linking.building import build_links
from maskmill.linking.linker import Linker
from maskmill.linking.scoring import score_links
from maskmill.linking.sources import LinkSources
from maskmill.linking.trigrams import TrigramIndex
from maskmill.tagging.entity import Abbreviation, Entity
from maskmill.terms.concepts import Concept
from maskmill.terms.options import TermOptions
from tests import toy

CONCEPTS = [
    Concept(["Marsh fever", "Fever, Fenland"], None, "I1", ("900",)),
    Concept(["Söderby palsy type 1"], None, "I2"),
    Concept(["Juvenile quillitis"], None, "I3"),
    Concept(["orbicin"], "Drug", "D1"),
    Concept(["Orbicin"], "Firm", "F1"),
    Concept(["Springvale"], "Town", "T1"),
    Concept(["Springvale"], "Town", "T2"),
    Concept(["C++"], "Skill", "S1"),
    Concept(["C#"], "Skill", "S2"),
    Concept(["東京都"], "Town", "T3"),
]


def linker_of(concepts=CONCEPTS, passages=()):
    return Linker.from_bytes(build_links(concepts, passages).to_bytes(), "it")


def entity(text, mention, type="Illness"):
    start = text.rindex(mention)
    return Entity(type, mention, start, start + len(mention), 0.9)


def concept_of(linker, mention, type="Illness", text=None):
    (linked,) = linker(text or mention, [entity(text or mention, mention, type)])
    return linked.concept


def annotated(text, **ids):
    concepts = {entity(text, mention.replace("_", " ")).span: id for mention, id in ids.items()}
    return Passage(text, tuple(concepts), concepts=concepts)


@pytest.mark.parametrize(
    ("mention", "type", "concept"),
    [
        ("MARSH-FEVER", "Illness", "I1"),
        ("marshfever", "Drug", "I1"),
        ("fenland fevers", "Illness", "I1"),
        ("bad marsh fever", "Illness", "I1"),
        ("Soderby palsy, type1", "Illness", "I2"),
        ("Söderby palsy type 2", "Illness", None),
        ("non-marsh fever", "Illness", None),
        ("quillitis", "Illness", None),
        ("broken arm", "Illness", None),
        ("?", "Illness", None),
        ("orbicin", "DRUG", "D1"),
        ("orbicin", "Firm", "F1"),
        ("orbicin", "Illness", None),
        ("Springvale", "Town", None),
        ("C#", "Skill", "S2"),
        ("東京都", "Town", "T3"),
    ],
)
def test_a_mention_gets_its_concept_or_none(mention, type, concept):
    assert concept_of(linker_of(), mention, type) == concept


def test_an_abbreviation_is_linked_by_its_long_form_and_keeps_it():
    text = "Marsh fever (MF) is rare, and bad MF rarer than MF."
    assert concept_of(linker_of(), "bad MF", text=text) == "I1"
    assert concept_of(linker_of(), "MF") is None
    short = Abbreviation(**vars(entity(text, "MF")), long_form="Marsh fever")
    (linked,) = linker_of()(text, [short])
    assert linked.to_dict() == short.to_dict() | {
        "concept": "I1",
        "concept_name": "Marsh fever",
        "concept_score": 1,
    }


def test_a_document_supports_a_shorter_mention_of_a_concept_that_it_names():
    text = "Juvenile quillitis, Söderby palsy type 1, palsy type 2: the quillitis"
    mentions = "Juvenile quillitis", "quillitis", "Söderby palsy type 1", "palsy type 2"
    linked = linker_of()(text, [entity(text, mention) for mention in mentions])
    assert [each.concept for each in linked] == ["I3", "I3", "I2", None]


def test_mentions_become_names_and_settle_ties():
    passages = [
        annotated("ague, Springvale and the shivers", ague="OMIM:900", Springvale="T2", the_shivers="N7|N8")
    ]
    linker = linker_of(passages=passages)
    assert concept_of(linker, "Ague") == "I1"
    assert concept_of(linker, "Springvale", "Town") == "T2"
    assert concept_of(linker, "the shivers") == "N7"
    assert concept_of(linker, "the shivers", "Drug") is None


def test_words_that_alternate_in_a_list_stand_for_each_other():
    concepts = [Concept([f"{part} growth", f"{part} lump"], None, part) for part in ("ear", "toe", "rib")]
    concepts += [Concept(["jaw growth"], None, "jaw"), Concept(["lump"], None, "any")]
    assert concept_of(linker_of(concepts), "jaw lump") == "jaw"


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_all_that_brute_force_scores_well(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdeé語", k=rng.randint(1, 7))) for _ in range(40)]
    keys = [" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(200)]

    def trigrams(key):
        return [f" {word} "[start : start + 3] for word in key.split() for start in range(len(word))]

    counts = Counter(trigram for key in keys for trigram in trigrams(key))

    def weight(some):
        return sum((1 + math.log1p(len(keys) / (1 + counts[each]))) ** 2 for each in set(some))

    index = TrigramIndex(keys)
    for query in (f"{key}a {rng.choice(words)}" for key in keys[:20]):
        found = dict(zip(*index.search(query), strict=True))
        for row, key in enumerate(keys):
            shared = weight(set(trigrams(key)) & set(trigrams(query)))
            score = (shared / weight(trigrams(key))) ** 0.75 * (shared / weight(trigrams(query))) ** 0.25
            assert found.get(row, score if score < 0.64 else 0) == pytest.approx(score, abs=1e-4)


def test_scores_count_other_ids_and_keep_seen_mentions_apart():
    linker = linker_of(passages=[annotated("an ague", ague="I1")])
    text = "ague, marsh fever, a sprain, juvenile quillitis"
    gold = annotated(text, ague="MESH:I1", marsh_fever="X|900", sprain="I8", juvenile_quillitis="I3")
    predicted = linker(text, [entity(text, mention) for mention in ("ague", "marsh fever", "sprain")])
    scores = score_links([[gold]], [predicted], linker)
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert (scores["seen"], scores["unseen"]) == (1, 0.5)
    # The one predicted concept is right, and stands for two of the five gold ids.
    assert scores["document_f1"] == pytest.approx(2 * 0.4 / 1.4)


@pytest.fixture
def links(tmp_path):
    def read(*contents, types=("Illness",), rename=()):
        paths = [tmp_path / f"source-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        sources = LinkSources.read(list(map(str, paths)), AnnotationOptions(rename=rename), TermOptions())
        return sources.links(types)

    return read


def test_lists_and_annotations_are_told_apart_and_shipped_text_is_announced(links, caplog):
    pubtator = "1|t|An ague\n1|a|Nothing.\n1\t3\t7\tague\tIllness\tI1\n"
    row = {"text": "the chills", "entities": [{"start": 4, "end": 10, "type": "Illness", "concept": "I1"}]}
    (target,) = links("id,name\nI1,marsh fever\n", pubtator, json.dumps(row)).targets
    assert target.mentions == {"ague": 1, "chills": 1}
    assert "2 distinct mentions" in caplog.text


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (["gout\nague\n"], "no ids"),
        (['{"text": "gout", "label": [[0, 4, "Illness"]]}'], "has an id"),
        (["id,name\n1,gout\n2,ague\n", "id,name\n1,Osk\n2,Ulm\n"], "prefix"),
        (["id,name,type\nI1,gout,Malady\n"], "--rename Malady=Illness"),
    ],
)
def test_sources_that_cannot_serve_are_refused(links, contents, message):
    with pytest.raises(InputError, match=message):
        links(*contents)


def test_renaming_cures_a_type(links):
    assert links("id,name,type\nI1,gout,Malady\n", rename="Malady=Illness").targets[0].type == "Illness"


def test_the_stored_sample_opens_and_a_newer_one_is_refused():
    content = (toy.ROOT / "tests/format_4/links.json").read_bytes()
    assert concept_of(Linker.from_bytes(content, "it"), "an ague") == "I1"
    with pytest.raises(InputError, match="format version 2"):
        Linker.from_bytes(content.replace(b'"format_version":1', b'"format_version":2'), "it")
    with pytest.raises(InputError, match="damaged"):
        Linker.from_bytes(content[:-9], "it")
