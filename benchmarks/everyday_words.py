"""How many matches of a list of places in Wikipedia are in lower case, and so no places.

    python -m benchmarks.everyday_words DATA LIST TOKENIZER

Everyday words are judged from the first articles, and matches are counted in the last.
"""

import argparse
from pathlib import Path

from maskmill.annotations.passage import Passage
from maskmill.terms.capitals import spellings_of
from maskmill.terms.everyday import with_everyday_words
from maskmill.terms.files import read_terms
from maskmill.tokenizer.files import load_tokenizer
from maskmill.words.tokenization import tokenize

_COUNTED_ARTICLES = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("list")
    parser.add_argument("tokenizer")
    args = parser.parse_args()
    tokenizer = load_tokenizer(args.tokenizer)
    files = sorted(path for path in (args.data / "wikipedia").rglob("*") if path.is_file())
    articles = [article for path in files for article in path.read_text().split("</doc>")]
    text = tokenize([[Passage(article)] for article in articles[-_COUNTED_ARTICLES:]], tokenizer, "words")
    terms = read_terms([args.list])
    judged = with_everyday_words(terms, articles[:-_COUNTED_ARTICLES], tokenizer)
    for each in terms, judged:
        spellings = spellings_of(each.match(text), text)
        print(
            f"With {len(each.everyday):,} of {len(each):,} terms as everyday words: "
            f"{len(spellings):,} matches, {sum(map(str.islower, spellings)):,} in lower case."
        )


if __name__ == "__main__":
    main()
