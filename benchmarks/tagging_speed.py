"""F1 against speed, for exports and for spaCy's default tagger trained on the tenth of BC5CDR.

Each tags BC5CDR's test split and some Wikipedia articles, from raw text to entities, with empty caches.

python -m benchmarks.tagging_speed DATA WORK_FOLDER NAME=EXPORT... --spacy PYTHON [--picture FILE]
"""

import argparse
import json
import subprocess
import time
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.bc5cdr import Bc5cdr, Sentence, read_sentences
from benchmarks.corpus import read_texts
from benchmarks.graph_clock import time_with_graph
from benchmarks.race import ROOT
from maskmill import Tagger
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.text.splitting import WORD

SENTENCES_IN_DOCUMENT = 10  # The file marks no documents, and an abstract has about this many.
TIMED_SENTENCES = 300
WIKIPEDIA_CHARACTERS = 400_000


def as_passage(sentences: Sequence[Sentence]) -> Passage:
    words: list[str] = []
    spans = []
    for sentence in sentences:
        spans += [Span(type, len(words) + start, len(words) + end) for type, start, end in sentence.spans]
        words += sentence.words
    return Passage.of_words(words, spans)


def triples(passage: Passage) -> list[tuple[int, int, str]]:
    return [(start, end, type) for type, start, end in passage.spans]


def time_corpus(folder: str, documents: list[str]) -> tuple[list[Any], float, float]:
    """Returns a new tagger's entities, its CPU seconds, and the share of them that is ONNX Runtime's."""
    tagger = Tagger(folder, threads=1)
    found, seconds, graph_seconds = time_with_graph(
        lambda: [[(each.start, each.end, each.type) for each in row] for row in tagger.tag_all(documents)]
    )
    return found, seconds, graph_seconds / seconds


def run_export(folder: str, texts: dict[str, Any]) -> dict[str, Any]:
    """Returns what `ner_spacy` prints, and the graph's share of the time."""
    result: dict[str, Any] = {"found": {}, "seconds": {}, "graph_share": {}}
    for name, documents in texts["corpora"].items():
        for key, value in zip(result, time_corpus(folder, documents), strict=True):
            result[key][name] = value

    tagger = Tagger(folder, threads=1)
    started = time.process_time()
    for sentence in texts["sentences"]:
        tagger.tag(sentence)
    return result | {"latency": (time.process_time() - started) / len(texts["sentences"])}


def spacy_command(python: str, folder: Path, data: Bc5cdr, texts: dict[str, Any]) -> list[Any]:
    """Returns the command that times spaCy. The first run in a folder trains it."""
    train = [as_passage([sentence]) for sentence in data.tenth]
    folder.mkdir(exist_ok=True)
    (folder / "train.json").write_text(json.dumps([(each.text, triples(each)) for each in train]))
    (folder / "test.json").write_text(json.dumps(texts))
    script = ROOT / "benchmarks/contenders/ner_spacy.py"
    return [python, script, *(folder / name for name in ("train.json", "test.json", "spacy"))]


def first_articles(folder: Path) -> list[str]:
    articles = read_texts([str(min(folder.iterdir()))])
    sizes = accumulate(map(len, articles))
    return [article for article, size in zip(articles, sizes, strict=True) if size <= WIKIPEDIA_CHARACTERS]


def report(name: str, runs: list[dict[str, Any]], peer: list[dict[str, Any]], words: dict[str, int]) -> None:
    for corpus, count in words.items():
        seconds, of_peer = (median(run["seconds"][corpus] for run in each) for each in (runs, peer))
        line = f"{name}, {corpus}: {count / seconds:,.0f} words a CPU second, {of_peer / seconds:.1f} x spaCy"
        if runs is not peer:
            line += f", {median(run['graph_share'][corpus] for run in runs):.0%} in the graph"
        print(line)
    latency, of_peer = (median(run["latency"] for run in each) for each in (runs, peer))
    print(f"{name}, one sentence: {1000 * latency:.2f} ms, {latency / of_peer:.2f} of spaCy's")


def f1(found: list[list[Any]], documents: Sequence[Passage]) -> float:
    right = sum(
        len(set(map(tuple, each)) & set(triples(gold))) for each, gold in zip(found, documents, strict=True)
    )
    return 2 * right / (sum(map(len, found)) + sum(len(document.spans) for document in documents))


def draw(points: dict[str, tuple[float, float]], path: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Words a CPU second", ylabel="F1 on BC5CDR")
    axes.set_title("Taggers made from 456 labelled sentences")
    for name, point in points.items():
        axes.plot(*point, "o", color="tab:blue" if "student" in name else "tab:gray", markersize=8)
        is_fast = point[0] > 40_000
        offset = (-9 if is_fast else 9, 0)
        axes.annotate(
            name, point, offset, textcoords="offset points", va="center", ha="right" if is_fast else "left"
        )
    axes.margins(0.1)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="where spaCy's model is kept")
    parser.add_argument("exports", nargs="+", metavar="NAME=EXPORT")
    parser.add_argument("--spacy", required=True, help="a Python that has it")
    parser.add_argument("--picture")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    data = Bc5cdr(args.data)
    sentences = read_sentences(data.path("test"))
    starts = range(0, len(sentences), SENTENCES_IN_DOCUMENT)
    documents = [as_passage(sentences[start : start + SENTENCES_IN_DOCUMENT]) for start in starts]
    corpora = {
        "abstracts": [each.text for each in documents],
        "Wikipedia": first_articles(args.data / "wikipedia"),
    }
    texts = {"corpora": corpora, "sentences": [each.text for each in sentences[:TIMED_SENTENCES]]}

    exports = dict(each.split("=") for each in args.exports)
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in ["spaCy", *exports]}
    command = spacy_command(args.spacy, args.folder, data, texts)
    for _ in range(args.turns):
        results["spaCy"].append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
        for name, export in exports.items():
            if not any(
                run["seconds"]["abstracts"] > 15 for run in results[name]
            ):  # A slow one is timed once.
                results[name].append(run_export(export, texts))

    words = {name: sum(len(WORD.findall(text)) for text in corpus) for name, corpus in corpora.items()}
    print("Words:", words)
    points = {}
    for name, runs in results.items():
        seconds = median(run["seconds"]["abstracts"] for run in runs)
        points[name] = (words["abstracts"] / seconds, f1(runs[0]["found"]["abstracts"], documents))
        print(f"{name}: F1 {points[name][1]:.3f}")
        report(name, runs, results["spaCy"], words)
    if args.picture:
        draw(points, args.picture)


if __name__ == "__main__":
    main()
