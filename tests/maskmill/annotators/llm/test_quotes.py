import random
from itertools import combinations, pairwise, product

import pytest

from maskmill.annotators.llm.answers import parse_quotes
from maskmill.annotators.llm.pieces import cut_into_pieces, halves, size_of
from maskmill.annotators.llm.quotes import Quote, place_quotes


def marked(text, *quotes):
    """Returns the text with brackets around the quotes that are placed."""
    for span in reversed(place_quotes(text, [Quote(quote, "X") for quote in quotes])):
        text = f"{text[: span.start]}[{text[span.start : span.end]}]{text[span.end :]}"
    return text


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [
        (["Ann", "Ann"], "[Ann] met [Ann]."),
        (["Ann", "Ann", "Ann"], "[Ann] met [Ann]."),
        (["Bo", "Ann"], "Ann met [Bo], and [Ann] left."),
        (["Ann"], "Annual reports by Joanna and [Ann]"),
        (["Ann", "Zed", "", " ", "Bo"], "[Ann] met [Bo]."),
        (["US"], "Tell us."),
        (["Cy", "Ann", "Bo"], "[Ann], [Bo] and [Cy]"),
        (["Bo", "Cy", "Ann"], "Ann, Ann, [Bo] and [Cy]"),
        (["York", "Paris", "New York"], "[New York], [Paris], [York]"),
        (["New York", "New York"], "[New\r\nYork] or [New\u00a0York]"),
        (["the rapist"], "a therapist"),
        ([" Ann "], "It is [Ann]."),
        (["Parkinson's disease"], "In [Parkinson ’s disease] ."),
        (["José", "Jose"], "[Jose\u0301] and [Jose]"),
        (["fibrosis"], "😀 cystic [ﬁbro\u00adsis]"),
        (["李明", "北京", "北京大学", "北京"], "[李明]在[北京]的[北京大学]，他爱[北京]。"),
        (["北京 大学", "IBM"], "在[北京大学]和[ＩＢＭ]工作"),
        (["서울"], "[서울]에서 왔다"),
        (["राम"], "रामायण और [राम]"),
    ],
)
def test_quotes_are_placed(quotes, expected):
    assert marked(expected.replace("[", "").replace("]", ""), *quotes) == expected


def test_one_name_takes_its_types_in_order():
    spans = place_quotes("Jordan left Jordan.", [Quote("Jordan", "PER"), Quote("Jordan", "LOC")])
    assert spans == [("PER", 0, 6), ("LOC", 12, 18)]


def most_in_order(words, quotes):
    for count in range(len(quotes), 0, -1):
        for chosen in combinations(quotes, count):
            places = [[at for at, word in enumerate(words) if word == quote] for quote in chosen]
            if any(all(a < b for a, b in pairwise(each)) for each in product(*places)):
                return count
    return 0


def test_no_fewer_quotes_are_placed_than_by_brute_force():
    rng = random.Random(0)
    for _ in range(200):
        words = rng.choices("abcd", k=7)
        quotes = rng.choices("abcde", k=5)
        text = " ".join(words)
        spans = place_quotes(text, [Quote(quote, quote) for quote in quotes])
        assert len(spans) >= most_in_order(words, quotes)
        assert all(text[start:end] == type for type, start, end in spans)
        assert all(first.end <= second.start for first, second in pairwise(spans))


ANSWER = '{"entities": [{"text": "Ann", "type": "PER", "file": "x"}], "note": 1}'


@pytest.mark.parametrize(
    "content",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f"Sure! {ANSWER} Anything else?",
        f'<think>Perhaps {{"entities": []}}?</think>{ANSWER}',
        '[{"text": "Ann", "type": "PER"}]',
    ],
)
def test_an_answer_is_found(content):
    assert parse_quotes(content) == [("Ann", "PER")]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "None that I can see.",
        "{}",
        "null",
        ANSWER[:30],
        '{"entities": null}',
        '{"entities": ["Ann"]}',
        '{"entities": [{"text": 1, "type": "PER"}]}',
        f'Either {{"entities": []}} or {ANSWER}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_answer_is_not_an_empty_one(content):
    assert parse_quotes(content) is None


def test_pieces_are_small_and_lose_nothing():
    rng = random.Random(0)
    for _ in range(100):
        text = "".join(
            rng.choices(["word ", "End. The ", "北京", "。", "\n\n", "x" * 70, "e\u0301", ", "], k=60)
        )
        largest = rng.randrange(40, 400)
        pieces = [text[start:end] for start, end in cut_into_pieces(text, largest)]
        assert max(map(size_of, pieces)) <= largest
        assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "expected",
    [
        ["It rained all morning.", " Then Ada Lovelace King went off to London town"],
        ["They all went to see ", "the Royal Albert Hall Of Arts"],
        ["他们昨天去了，", "北京大学图书馆看书"],
    ],
)
def test_a_text_is_halved_outside_its_names(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in halves(text)] == expected
