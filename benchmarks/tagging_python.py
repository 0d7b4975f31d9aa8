"""The time of tagging, and of the Python around the graph, beside that of another tree of maskmill.

python -m benchmarks.tagging_python CORPUS EXPORT... --baseline TREE [--new EXPORT...]
"""

import argparse
import json
import sys
import tempfile
from itertools import islice

from benchmarks.race import ROOT, contender, race
from benchmarks.tagging_memory import first_documents
from maskmill.text.sentences import split_sentences
from maskmill.text.splitting import WORD

SENTENCES = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("exports", nargs="+", help="exports that both trees can run")
    parser.add_argument("--baseline", required=True, help="a checkout of another version")
    parser.add_argument("--new", nargs="*", default=[], help="exports that only this tree can run")
    parser.add_argument("--characters", type=int, default=500_000)
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    documents = first_documents(args.corpus, args.characters)
    sentences = list(
        islice((each for text in documents for each in split_sentences(text) if each.strip()), SENTENCES)
    )
    words = sum(len(WORD.findall(document)) for document in documents)

    runs = [("baseline", args.baseline, export) for export in args.exports]
    runs += [("this tree", str(ROOT), export) for export in args.exports + args.new]
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump({"documents": documents, "sentences": sentences}, file)
        file.flush()
        commands = {
            f"{export}, {name}": contender(sys.executable, "tag_export", tree, export, file.name)
            for name, tree, export in runs
        }
        _, results = race(commands, args.turns)
    for name, result in sorted(results.items()):
        per_word = 1e6 / words
        per_sentence = 1e3 / len(sentences)
        print(
            f"{name}: {result['seconds'] * per_word:.2f} µs a word, "
            f"{result['in_python'] * per_word:.2f} in Python; "
            f"{result['latency'] * per_sentence:.2f} ms a sentence, "
            f"{result['latency_in_python'] * per_sentence:.2f} in Python; "
            f"{result['entities']:,.0f} entities with checksum {int(result['checksum']):08x}"
        )


if __name__ == "__main__":
    main()
