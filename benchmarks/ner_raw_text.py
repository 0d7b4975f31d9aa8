"""A tagger's `ner-eval` F1 on a file of words, beside its F1 on the same sentences as raw text.

python -m benchmarks.ner_raw_text MODEL ANNOTATED_FILE [--no-spaces]
"""

import argparse
import re

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import Span
from trainer import Tagger, evaluate_tagger

_CLOSING = re.compile(r"[.,;:!?%)\]]+|'s?|n't")
_OPENING = re.compile(r"[(\[$]")


def as_typed(passage: Passage, has_spaces: bool) -> tuple[str, list[Span]]:
    """Return the sentence as it would be typed, with no space before a comma, and its entities in it."""
    text = ""
    starts = []
    ends = []
    in_quotes = False
    after_opening = True
    for word in passage.words:
        closes = _CLOSING.fullmatch(word) or (word == '"' and in_quotes)
        text += " " if has_spaces and not after_opening and not closes else ""
        starts.append(len(text))
        text += word
        ends.append(len(text))
        in_quotes ^= word == '"'
        after_opening = bool(_OPENING.fullmatch(word)) or (word == '"' and in_quotes)
    spans = passage.in_words(passage.spans)
    return text, [Span(kind, starts[first], ends[after - 1]) for kind, first, after in spans]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--no-spaces", action="store_true", help="join the words with nothing between")
    args = parser.parse_args()

    typed = [
        as_typed(p, not args.no_spaces) for p in read_annotations(args.file, AnnotationOptions()).passages
    ]
    tagged = Tagger(args.model).tag_all(text for text, _ in typed)
    gold = {(index, span) for index, (_, spans) in enumerate(typed) for span in spans}
    found = {(index, entity.span) for index, entities in enumerate(tagged) for entity in entities}
    print(f"raw text  {2 * len(gold & found) / (len(gold) + len(found)):.4f}")
    print(f"ner-eval  {evaluate_tagger(args.file, args.model)['f1']:.4f}")


if __name__ == "__main__":
    main()
