"""F1 against speed on BC5CDR's test split, for exports and for spaCy's default tagger trained on the tenth.

python -m benchmarks.tagging_speed DATA NAME=EXPORT... --spacy PYTHON [--picture FILE]
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.bc5cdr import Bc5cdr, Sentence, read_sentences
from benchmarks.race import ROOT
from maskmill import Tagger
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.tagging.export import Export

SENTENCES_IN_DOCUMENT = 10  # The file marks no documents, and an abstract has about this many.
TIMED_SENTENCES = 300


def as_passage(sentences: Sequence[Sentence]) -> Passage:
    words: list[str] = []
    spans = []
    for sentence in sentences:
        spans += [Span(type, len(words) + start, len(words) + end) for type, start, end in sentence.spans]
        words += sentence.words
    return Passage.of_words(words, spans)


def triples(passage: Passage) -> list[tuple[int, int, str]]:
    return [(start, end, type) for type, start, end in passage.spans]


def run_export(folder: str, texts: dict[str, list[str]]) -> dict[str, Any]:
    """Returns what `ner_spacy` prints, and the share of the time that is ONNX Runtime's."""
    graph_seconds = 0.0
    score_tokens = Export.score_tokens

    def timed(*arguments: Any) -> Any:
        nonlocal graph_seconds
        started = time.process_time()
        scores = score_tokens(*arguments)
        graph_seconds += time.process_time() - started
        return scores

    with patch.object(Export, "score_tokens", timed), patch("maskmill.tagger.usable_cores", lambda: 1):
        tagger = Tagger(folder)
    started = time.process_time()
    found = [
        [(each.start, each.end, each.type) for each in entities]
        for entities in tagger.tag_all(texts["documents"])
    ]
    seconds = time.process_time() - started
    graph_share = graph_seconds / seconds

    tagger = Tagger(folder)
    started = time.process_time()
    for sentence in texts["sentences"]:
        tagger.tag(sentence)
    latency = (time.process_time() - started) / len(texts["sentences"])
    return {"found": found, "seconds": seconds, "latency": latency, "graph_share": graph_share}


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
        is_fast = point[0] > 5000
        offset = (-9 if is_fast else 9, 0)
        axes.annotate(
            name, point, offset, textcoords="offset points", va="center", ha="right" if is_fast else "left"
        )
    axes.margins(0.1)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("exports", nargs="+", metavar="NAME=EXPORT")
    parser.add_argument("--spacy", required=True, help="a Python that has it")
    parser.add_argument("--picture")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    data = Bc5cdr(args.data)
    sentences = read_sentences(data.path("test"))
    starts = range(0, len(sentences), SENTENCES_IN_DOCUMENT)
    documents = [as_passage(sentences[start : start + SENTENCES_IN_DOCUMENT]) for start in starts]
    texts = {
        "documents": [each.text for each in documents],
        "sentences": [each.text for each in sentences[:TIMED_SENTENCES]],
    }

    exports = dict(each.split("=") for each in args.exports)
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in ["spaCy", *exports]}
    with tempfile.TemporaryDirectory() as folder:
        train = [as_passage([sentence]) for sentence in data.tenth]
        Path(folder, "train").write_text(json.dumps([(each.text, triples(each)) for each in train]))
        Path(folder, "test").write_text(json.dumps(texts))
        script = ROOT / "benchmarks/contenders/ner_spacy.py"
        command = [args.spacy, script, *(Path(folder, name) for name in ("train", "test", "model"))]
        for _ in range(args.turns):
            results["spaCy"].append(
                json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
            )
            for name, export in exports.items():
                if sum(run["seconds"] for run in results[name]) < 30:  # A slow tagger is timed once.
                    results[name].append(run_export(export, texts))

    words = sum(len(sentence.words) for sentence in sentences)
    points = {}
    for name, runs in results.items():
        points[name] = (words / median(run["seconds"] for run in runs), f1(runs[0]["found"], documents))
        latency = 1000 * median(run["latency"] for run in runs)
        share = f", {runs[0]['graph_share']:.0%} in the graph" if name in exports else ""
        print(
            f"{name}: F1 {points[name][1]:.3f}, {points[name][0]:,.0f} words a CPU second{share}; "
            f"{latency:.2f} ms a sentence"
        )
    if args.picture:
        draw(points, args.picture)


if __name__ == "__main__":
    main()
