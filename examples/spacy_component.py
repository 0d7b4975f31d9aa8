"""An export as a spaCy pipeline component: python spacy_component.py EXPORT TEXT"""

import sys
from collections.abc import Callable

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from maskmill import Tagger


@Language.factory("maskmill")
def make_component(nlp: Language, name: str, model: str) -> Callable[[Doc], Doc]:
    tagger = Tagger(model)

    def set_entities(doc: Doc) -> Doc:
        # spaCy splits words in its own way, so an entity is widened to the tokens that it touches.
        spans = [
            doc.char_span(each.start, each.end, each.type, alignment_mode="expand")
            for each in tagger.tag(doc.text)
        ]
        doc.ents = spacy.util.filter_spans(span for span in spans if span)
        return doc

    return set_entities


nlp = spacy.blank("en")
nlp.add_pipe("maskmill", config={"model": sys.argv[1]})
for entity in nlp(sys.argv[2]).ents:
    print(entity.label_, entity.text)
