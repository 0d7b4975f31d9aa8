"""A large CoNLL file, and a very long line: python -m benchmarks.large_inputs CONLL_FILE TAGGER"""

import argparse
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import measure
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from trainer import Tagger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("tagger")
    args = parser.parse_args()

    sentences = cycle(args.file.read_text().strip().split("\n\n"))
    with tempfile.NamedTemporaryFile("w") as file:
        size = file.write("\n\n".join(islice(sentences, 200_000)))
        file.flush()
        taken = measure([sys.executable, "-m", "trainer", "ner-check", file.name])
    print(f"ner-check, {size / 1e6:.0f} MB: {taken.whole:.1f} s, peak {taken.peak / 1e6:.0f} MB")

    passages = read_annotations(str(args.file), AnnotationOptions()).passages
    tagger = Tagger(args.tagger)
    lines = [passage.text for passage in islice(cycle(passages), 7_000)]
    for title, texts in (("warming up", lines), ("in lines", lines), ("as one line", [" ".join(lines)])):
        started = time.perf_counter()
        sum(map(len, tagger.tag_all(texts)))
        print(f"Tagging {sum(map(len, texts)) / 1e6:.1f} MB {title}: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
