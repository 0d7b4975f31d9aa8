"""Abbreviations that a document defines."""

from maskmill import Entity
from maskmill.annotators.abbreviations import apply_abbreviations


def tagged(text, **mentions):
    entities = [
        Entity(type, each, text.index(each), text.index(each) + len(each), 0.9)
        for type, each in mentions.items()
    ]
    return apply_abbreviations(text, sorted(entities, key=lambda entity: entity.start))


def test_an_abbreviation_takes_its_long_forms_type_everywhere():
    found = tagged("MF is rare. Marsh fever (MF) spreads, but MFX doesn't.", Illness="Marsh fever", Drug="MF")
    assert [(entity.type, entity.text, entity.long_form) for entity in found] == [
        ("Illness", "MF", "Marsh fever"),
        ("Illness", "Marsh fever", None),
        ("Illness", "MF", "Marsh fever"),
    ]
    assert ["long_form" in entity.to_dict() for entity in found] == [True, False, True]


def test_an_abbreviation_of_no_entity_is_none():
    assert tagged("The heart rate (HR) rose.", Illness="HR") == []


def test_a_longer_entity_and_a_plain_parenthesis_stay():
    found = tagged(
        "Marsh fever (MF), or late MF rash (see below)", Illness="Marsh fever", Sign="late MF rash"
    )
    assert [entity.text for entity in found] == ["Marsh fever", "MF", "late MF rash"]


def test_an_abbreviation_that_was_found_inside_a_longer_entity_stays():
    found = tagged("Marsh fever (MF) rash", Sign="Marsh fever (MF) rash", Illness="Marsh fever", Drug="MF")
    assert [(entity.type, entity.text) for entity in found][1:] == [
        ("Illness", "Marsh fever"),
        ("Illness", "MF"),
    ]


def test_a_name_in_parentheses_is_no_abbreviation():
    found = tagged("Sales fell for a second consecutive year (France).", LOC="France")
    assert [entity.text for entity in found] == ["France"]


def test_the_tail_of_a_long_form_does_not_give_its_type():
    found = tagged("University of California, Los Angeles (UCLA)", LOC="Los Angeles", ORG="UCLA")
    assert [entity.type for entity in found] == ["LOC", "ORG"]
