"""What linking costs: how much it slows tagging, and the time and memory of a million names.

    python -m benchmarks.linking_speed DATA EXPORT

EXPORT is of a tagger that was trained on spans/ncbi-pubtator/train.txt, with no --link.
"""

import argparse
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.linking import read_medic, read_ncbi
from benchmarks.measure import measure
from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble_export
from maskmill.linking.building import build_links
from maskmill.linking.linker import Linker
from maskmill.tagging.export import Export

_READ_LIST = """
from maskmill.annotations.options import AnnotationOptions
from maskmill.linking.sources import LinkSources
from maskmill.terms.options import TermOptions
links = LinkSources.read(["{folder}/list.csv"], AnnotationOptions(), TermOptions()).links(["Disease"])
open("{folder}/links.json", "wb").write(links.to_bytes())
"""
_OPEN_LINKS = """
from maskmill.linking.linker import Linker
from maskmill.tagging.entity import Entity
linker = Linker.from_bytes(open("{folder}/links.json", "rb").read(), "")
linker("a rare cancer", [Entity("Disease", "rare cancer", 2, 13, 1)])
"""


def seconds(recognizer: Recognizer, texts: list[str]) -> float:
    started = time.process_time()
    recognizer.annotate(texts)
    return time.process_time() - started


def slowdown(data: Path, export: str) -> None:
    """Each turn has a new linker, which remembers no mention."""
    texts = [passage.text for split in ("dev", "test") for passage in read_ncbi(data, split)]
    links = build_links(read_medic(data), read_ncbi(data, "train"))
    plain = assemble_export(Export.load(export, threads=1))
    seconds(plain, texts)
    turns = []
    for _ in range(5):
        started = time.process_time()
        linking = replace(plain, steps=[*plain.steps, Linker(links)])
        turns.append((time.process_time() - started, seconds(plain, texts), seconds(linking, texts)))
    loading, without, linked = map(median, zip(*turns, strict=True))
    print(f"{len(texts)} abstracts take {without:.2f} s, and {linked / without - 1:.0%} more with links.")
    print(f"Their index is built in {loading:.2f} s.")


def many_names(data: Path, count: int) -> None:
    """Each name is a concept of its own, of two to four of MEDIC's words."""
    rng = random.Random(0)
    words = sorted(
        {word for each in read_medic(data) for term in each.terms for word in term.split() if word.isalpha()}
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = (f"C{id},{' '.join(rng.choices(words, k=rng.randint(2, 4)))}\n" for id in range(count))
        Path(folder, "list.csv").write_text("id,name\n" + "".join(rows))
        for step, program in ("read from CSV", _READ_LIST), ("opened from an export", _OPEN_LINKS):
            took = measure([sys.executable, "-c", program.format(folder=folder)])
            print(
                f"{count:,} names are {step} in {took.whole:.1f} s ({took.cpu:.1f} of CPU) "
                f"and {took.peak / 1e9:.2f} GB."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("export")
    parser.add_argument("--names", type=int, default=1_000_000)
    args = parser.parse_args()
    slowdown(args.data, args.export)
    many_names(args.data, args.names)


if __name__ == "__main__":
    main()
