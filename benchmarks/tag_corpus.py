"""What an export's user waits for: python -m benchmarks.tag_corpus EXPORT CORPUS

First the wait for one answer. Then `maskmill-data tag` beside a `Tagger` with the text already in memory.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from itertools import accumulate, cycle, takewhile
from pathlib import Path

from benchmarks.corpus import read_texts
from benchmarks.measure import Measure, measure, median
from trainer import Tagger


def first_answer(python: str, export: str, folder: str) -> Measure:
    """Measure a process that tags one sentence. Its exit is counted, and its memory is the kernel's peak."""
    program = (
        f"from trainer import Tagger; Tagger({export!r}).tag('She has asthma.'); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    taken = median(measure([python, "-c", program], Path(folder)) for _ in range(5))
    return taken._replace(peak=taken.working * 1024)


def tag(export: str, texts: list[str], folder: str) -> Measure:
    Path(folder, "text").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    flags = "--model", export, "--input", f"{folder}/text", "--output", f"{folder}/out", "--overwrite"
    return measure([sys.executable, "-m", "pipeline", "tag", *flags])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=os.path.abspath)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--megabytes", type=float, default=3)
    parser.add_argument("--serve", default=sys.executable, help="a Python with only the serve extra")
    args = parser.parse_args()

    corpus = read_texts(args.corpus)

    def sample(megabytes: float) -> list[str]:
        sizes = takewhile(lambda size: size < megabytes * 1e6, accumulate(map(len, cycle(corpus))))
        return [text for _, text in zip(sizes, cycle(corpus))]

    with tempfile.TemporaryDirectory() as folder:
        first = first_answer(args.serve, args.export, folder)
        print(f"First answer in {first.whole:.2f} s, and {first.peak / 1e6:.0f} MB")
        tagger = Tagger(args.export)
        texts = sample(args.megabytes)
        started = time.perf_counter()
        sum(map(len, tagger.tag_all(texts)))
        alone = sum(map(len, texts)) / (time.perf_counter() - started)
        start = tag(args.export, ["She has asthma."], folder).whole
        print(f"Tagger: {alone / 1e3:,.0f} kB/s. tag starts in {start:.1f} s")
        for texts in map(sample, (args.megabytes, 10 * args.megabytes)):
            taken = tag(args.export, texts, folder)
            size = sum(map(len, texts))
            rate = size / (taken.whole - start)
            speed = f"{rate / 1e3:,.0f} kB/s ({rate / alone:.0%})"
            print(f"tag, {size / 1e6:.0f} MB: {speed}, peak {taken.peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
