"""The page of mistakes."""

import re
from html.parser import HTMLParser

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.mistakes import Mistake
from trainer.ner.mistakes_page import mistakes_page
from trainer.ner.scoring import score_entities


class Page(HTMLParser):
    def __init__(self, mistakes, name="name"):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(mistakes_page(name, name, score_entities([m.gold for m in mistakes[:1]], [[]]), mistakes))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text():
    markup = "</title><script>x</script><img src=x>&lt;"
    span = Span(markup, 3, 14)
    page = Page([Mistake("missed", Passage(f"{markup}\u202e\ud800", place=markup), [span], [], 0.5)], markup)
    assert not page.tags & {"script", "img"} and f"{markup}\\u202e\\ud800" in page.text


def test_mistakes_stand_in_their_own_sentences_the_most_confident_first():
    passage = Passage("First came winter. Then came summer. Last came nothing.")
    mistakes = [
        Mistake("missed", passage, [Span("A", 11, 17)], [], 0.6),
        Mistake("spurious", passage, [], [Span("B", 29, 35)], 0.9),
    ]
    shown = re.findall(r"(?m)^(?:labelled|predicted) ?(.*)", Page(mistakes).text)
    assert shown == ["Then came summer.", "Then came summerB.", "First came winterA.", "First came winter."]
