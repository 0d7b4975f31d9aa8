import pytest

from maskmill import InputError
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.annotators.llm.examples import ExamplePool
from maskmill.annotators.llm.instructions import Instructions, read_instructions

NOTES = [
    ["Mara Lind had a fever for three days , and took aspirin .", "She is better now ."],
    ["Aspirin brought the fever down .", "He went home ."],
    ["The train to Oslo left late ."],
    ["李明在北京大学读书。"],
]


def shown(documents, text):
    pool = ExamplePool(
        [[Passage(each) if isinstance(each, str) else each for each in own] for own in documents]
    )
    return [example.text for example in pool.choose(text, pool.allowed_for(text))]


def test_the_most_similar_example_comes_last():
    assert shown(NOTES, "A late TRAIN from Bergen")[-1] == NOTES[2][0]
    assert shown(NOTES, "王芳去了北京")[-1] == NOTES[3][0]


@pytest.mark.parametrize(
    "text",
    [
        NOTES[0][0],
        NOTES[0][1],
        "had a fever for three days",
        "Seen today.\n\nMara Lind had a fever for three days, and took aspirin. Discharged.",
    ],
)
def test_no_example_is_from_the_texts_own_document(text):
    assert set(shown(NOTES, text)) == {*NOTES[1], *NOTES[2], *NOTES[3]}


def test_an_example_that_the_text_holds_is_not_shown():
    assert "He went home ." not in shown(NOTES, "It was late, so he went home.")


def test_an_example_from_another_piece_of_the_document_is_not_shown():
    pool = ExamplePool([[Passage("He went home .")], [Passage("She went out .")]])
    allowed = pool.allowed_for("It went well. He went home.")
    assert [example.text for example in pool.choose("It went well.", allowed)] == ["She went out ."]


def test_boilerplate_does_not_make_two_documents_one():
    notes = [
        f"This letter is private and for its addressee alone. Dear {name}." for name in ("Al", "Bo", "Cy")
    ]
    assert set(shown([[note] for note in notes], notes[0])) == set(notes[1:])


def test_without_document_marks_the_neighbours_are_left_out():
    sentences = [f"Line {number} of the file" for number in range(100)]
    numbers = [int(text.split()[1]) for text in shown([sentences], sentences[3])]
    assert len(numbers) == 5
    assert min(numbers) > 13


def test_an_example_shows_all_its_entities_and_nothing_unknown():
    text = " ".join(f"Sentence {number} is about Ada." for number in range(60))
    spans = [Span("PER", at, at + 3) for at in range(len(text)) if text.startswith("Ada", at)]
    pool = ExamplePool([[Passage(text, spans[1:], unknown=[spans[0][1:]])]])
    examples = pool.choose("Sentence 0 or 30", pool.allowed_for("Sentence 0 or 30"))
    assert examples
    for example in examples:
        assert example.quotes == [("Ada", "PER")] * example.text.count("Ada")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ('guidelines = "Be brief."\n[types]\n"Straße" = "A street"\n', "utf-8"),
        ('guidelines = """\r\nBe brief.\r\n"""\r\n[types]\r\n"Straße " = "A street"', "utf-8-sig"),
        ('[types]\n"Straße" = "A street"\n\nguidelines = "Be brief."\n', "utf-16"),
    ],
)
def test_types_are_read_as_people_save_them(tmp_path, content, encoding):
    (tmp_path / "types.toml").write_bytes(content.encode(encoding))
    assert read_instructions(str(tmp_path / "types.toml")) == Instructions(
        {"Straße": "A street"}, "Be brief."
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("PER: a person", "line 1"),
        ('PER = "A person"', r"no \[types\] table"),
        ("[types]", "empty"),
        ('guideline = "x"\n[types]\nPER = ""', "guideline is unknown"),
        ('[types]\nPER = ""\nPer = ""', "twice"),
        ('[types.PER]\nmeans = "A person"', "description of PER"),
    ],
)
def test_a_bad_types_file_is_refused_with_a_sample_that_works(tmp_path, content, cause):
    path = tmp_path / "types.toml"
    path.write_text(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_instructions(str(path))
    path.write_text(str(refusal.value).partition("\n")[2])
    assert read_instructions(str(path)).types == ["PERSON"]
