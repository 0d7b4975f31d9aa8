"""A `Tagger`'s memory on one very long text, and on many texts whose long words never repeat.

python -m benchmarks.tagging_memory EXPORT CORPUS
"""

import argparse
import random
import resource
from collections.abc import Iterator

from maskmill import Tagger
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally

STEPS = 5


def first_documents(corpus: str, characters: int) -> list[str]:
    """Returns a corpus's first documents, which have about this many characters."""
    options = CorpusOptions()
    texts = []
    for task in plan_corpus([corpus], options, 1).tasks:
        for document in read_whole_documents(task, options, Tally()):
            texts.append(document.text)
            characters -= len(document.text)
            if characters <= 0:
                return texts
    return texts


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def texts_of_new_words(count: int, rng: random.Random) -> Iterator[str]:
    """Yields texts with one word that is short enough to be remembered, and one of 2,000 letters."""
    for _ in range(count):
        yield f"See {rng.randbytes(6).hex()} and {rng.randbytes(1000).hex()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("corpus")
    parser.add_argument("--characters", type=int, default=10_000_000)
    parser.add_argument("--texts", type=int, default=100_000)
    args = parser.parse_args()
    tagger = Tagger(args.export)

    rng = random.Random(0)
    for step in range(1, STEPS + 1):
        sum(map(len, tagger.tag_all(texts_of_new_words(args.texts // STEPS, rng))))
        print(f"After {step * args.texts // STEPS:,} texts of new words: peak {peak_megabytes():.0f} MB")

    text = "\n\n".join(first_documents(args.corpus, args.characters))[: args.characters]
    entities = tagger.tag(text)
    print(f"One text of {len(text):,} characters, {len(entities):,} entities: peak {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
