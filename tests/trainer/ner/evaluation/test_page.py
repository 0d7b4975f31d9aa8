"""The page of mistakes, as an HTML parser reads it."""

import random
import re
from collections import defaultdict
from html.parser import HTMLParser

import pytest

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.tags import Span
from tests.trainer.ner.evaluation.made_up import outcome, random_spans
from trainer.ner.evaluation.page.excerpts import Excerpt
from trainer.ner.evaluation.page.layout import mistakes_page
from trainer.ner.evaluation.scoring import score_outcomes
from trainer.ner.evaluation.threshold import precision_recall_curve
from trainer.ner.evaluation.verdicts import Clusters, judge


def page_of(found, name="name"):
    clusters = Clusters([found.passage])
    data = AnnotatedFile(name, "made up", [[found.passage]], {})
    curve = precision_recall_curve(judge([found], clusters))
    return mistakes_page(name, data, [found], score_outcomes([found], clusters, None), curve, 0)


class Parsed(HTMLParser):
    """Collects the tags and the text. A mark is shown as [text/type]."""

    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.text += {"mark": "[", "small": "/", "td": "|"}.get(tag, "")

    def handle_endtag(self, tag):
        self.text += "]" if tag == "mark" else ""

    def handle_data(self, data):
        self.text += data


def sentences(html):
    return [Parsed(cell).text.strip() for cell in re.findall(r"(?s)<dd.*?>(.*?)</dd>", html)]


def test_users_text_stays_text():
    markup = "</title></style>\"'><script>x</script><img src=x>&lt;"
    text = f"{markup}\u202e\ud800 end"
    found = outcome(text, [(markup, 0, len(markup))], [(markup * 2, 0, len(markup))], place=markup)
    html = page_of(found, markup)
    page = Parsed(html)
    assert not page.tags & {"script", "img"} and f"[{markup}/{markup}]\\u202e\\ud800" in page.text
    assert markup.encode() not in html.encode()


def test_mistakes_stand_in_their_sentences_with_all_its_entities_the_most_confident_first():
    text = "First came winter. Then came summer. Last came nothing."
    html = page_of(outcome(text, [("A", 11, 17), ("C", 19, 23)], [("C", 19, 23), ("B", 29, 35, 0.9)]))
    assert sentences(html) == [
        "[Then/C] came summer.",
        "[Then/C] came [summer/B].",
        "First came [winter/A].",
        "First came winter.",
    ]
    assert re.findall(r'<article class="(.*?)"', html) == ["spurious type1", "missed type0"]


def test_the_page_opens_with_the_commonest_mistakes_and_confusions():
    gold = [("TOWN", 0, 4), ("TOWN", 5, 9), ("TOWN", 10, 14)]
    text = Parsed(page_of(outcome("Orle Velm Velm", gold, [("NAME", 5, 9), ("NAME", 10, 14)]))).text
    rows = [
        "|2|wrong type|Velm/TOWN|Velm/NAME",
        "|1|missed|Orle/TOWN|",
        "|2|TOWN|NAME",
        "The dot",
        "labelledOrle",
    ]
    places = [text.replace("[", "").index(row) for row in rows]
    assert places == sorted(places)


def test_a_long_sentence_is_cut_between_words():
    text = "abcdefg " * 100 + "Velm" + " hijklmn" * 100
    labelled, _ = sentences(page_of(outcome(text, [("A", 800, 804)], [("B", 800, 804)])))
    assert set(labelled.split()) == {"…", "abcdefg", "[Velm/A]", "hijklmn"} and len(labelled) < 430


def test_nesting_is_drawn():
    html = page_of(outcome("Bank of Velm", [("ORG", 0, 12), ("LOC", 8, 12)], [("ORG", 0, 12)]))
    assert sentences(html) == ["[Bank of [Velm/LOC]/ORG]", "[Bank of Velm/ORG]"]


@pytest.mark.parametrize("seed", range(30))
def test_marks_cover_exactly_their_spans_however_they_cross(seed):
    text = "abcdefghijklmnopqrstuvwxyzABCD"
    spans = [
        span._replace(type=str(index)) for index, span in enumerate(random_spans(random.Random(seed), 8))
    ]
    drawn = Parsed(Excerpt(text, Span("", 0, 30)).marked(spans, [])).text
    covered = defaultdict(set)
    while innermost := re.search(r"\[([a-zA-D]*)/(\d)\]", drawn):
        covered[innermost[2]].update(innermost[1])
        drawn = drawn.replace(innermost[0], innermost[1])
    assert drawn == text and covered == {span.type: set(text[span.start : span.end]) for span in spans}
