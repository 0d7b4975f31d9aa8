"""What `redact` leaks, and its speed and memory: python -m benchmarks.redaction CORPORA WORK PART...

Taggers are trained into WORK, unless they are there already.
"""

import argparse
import gzip
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pipeline
from benchmarks.measure import Measure, measure
from benchmarks.race import ROOT, contender
from benchmarks.redacted_text import count_leaks, surviving_offsets
from maskmill.redaction.options import MIN_PROBABILITY

TINY = "google/bert_uncased_L-2_H-128_A-2"
# Where ours masked no more than Presidio, on a quarter of the training templates that a tagger had not seen.
_SPARING_PROBABILITY = 0.5
_PRESIDIO_ARTICLES = 90  # Presidio gets one in so many of Wikipedia's.


def _export(work: Path, name: str, training_file: str, seed: int) -> Path:
    """Returns an int8 export of BERT-tiny, trained with the defaults on a file with this content."""
    export = work / f"{name}-{seed}-export"
    if not export.exists():
        import trainer

        (work / f"{name}.json").write_text(training_file)
        trainer.train_tagger(work / f"{name}.json", TINY, work / f"{name}-{seed}", seed=seed)
        trainer.export(work / f"{name}-{seed}", export, int8=True)
    return export


def _survivors(texts: Sequence[str], export: Path, work: Path, **flags: float) -> list[set[int]]:
    """Redact the texts as a corpus. Returns what is left of each."""
    (work / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    pipeline.redact_corpus(
        work / "texts.jsonl", work / "redacted", model=export, overwrite=True, workers=1, **flags
    )
    with open(work / "redacted/texts.jsonl") as rows:
        return [
            surviving_offsets(text, json.loads(row)["text"]) for text, row in zip(texts, rows, strict=True)
        ]


def _presidio(texts: Sequence[str], args: argparse.Namespace) -> dict[str, Any]:
    paths = args.work / "presidio-in.json", args.work / "presidio-out.json"
    paths[0].write_text(json.dumps(texts))
    subprocess.run(contender(args.presidio, "redact_presidio", *paths), cwd=ROOT, check=True)
    return json.loads(paths[1].read_text())


def meddocan(args: argparse.Namespace) -> None:
    folder = args.corpora / "privacy/meddocan"
    with open(folder / "train.jsonl") as train, open(folder / "test.jsonl") as test:
        tenth = "".join(list(train)[::10])
        rows = [json.loads(line) for line in test]
    texts = [row["text"] for row in rows]
    for seed in range(args.seeds):
        left = _survivors(texts, _export(args.work, "meddocan", tenth, seed), args.work)
        print(f"MEDDOCAN, seed {seed}: {count_leaks(texts, (row['label'] for row in rows), left, 'NOMBRE')}")


def _synthetic(args: argparse.Namespace, seed: int) -> tuple[Path, list[dict[str, Any]]]:
    """Returns a tagger of two in three templates, and the rows of the others."""
    rows = json.loads((args.corpora / "privacy/presidio-synth.json").read_text())
    train = json.dumps([row for row in rows if row["template_id"] % 3])
    return _export(args.work, "synthetic", train, seed), [row for row in rows if not row["template_id"] % 3]


def presidio(args: argparse.Namespace) -> None:
    for seed in range(args.seeds):
        export, rows = _synthetic(args, seed)
        texts = [row["full_text"] for row in rows]
        labels = [
            [(span["start_position"], span["end_position"], span["entity_type"]) for span in row["spans"]]
            for row in rows
        ]
        for threshold in (_SPARING_PROBABILITY, MIN_PROBABILITY):
            left = _survivors(texts, export, args.work, min_probability=threshold)
            print(f"maskmill at {threshold}, seed {seed}: {count_leaks(texts, labels, left, 'PERSON')}")
    left = [
        set(range(len(text))).difference(*(range(start, end) for start, end in spans))
        for text, spans in zip(texts, _presidio(texts, args)["spans"], strict=True)
    ]
    print(f"Presidio: {count_leaks(texts, labels, left, 'PERSON')}")


def _articles(args: argparse.Namespace) -> list[str]:
    files = sorted(path for path in (args.corpora / "wikipedia").rglob("*") if path.is_file())
    return [text for path in files for text in re.findall(r"(?s)<doc .*?>\n(.*?)</doc>", path.read_text())]


def _run_command(corpus: Path, args: argparse.Namespace) -> Measure:
    output = args.work / "timed"
    shutil.rmtree(output, ignore_errors=True)
    flags = ["--model", _synthetic(args, 0)[0], "--input", corpus, "--output", output, "--workers", 1]
    return measure([sys.executable, "-m", "pipeline", "redact", *map(str, flags)])


def speed(args: argparse.Namespace) -> None:
    articles = _articles(args)
    sample = articles[::_PRESIDIO_ARTICLES]
    sample_words = sum(len(text.split()) for text in sample)
    peer = sample_words / _presidio(sample, args)["seconds"]
    print(f"Presidio, start-up aside, {sample_words:,} words: {peer:,.0f} words a CPU second")
    words = sum(len(text.split()) for text in articles)
    ours = words / _run_command(args.corpora / "wikipedia", args).cpu
    print(f"maskmill, the whole command, {words:,} words: {ours:,.0f} words a CPU second, {ours / peer:.1f}x")


def memory(args: argparse.Namespace) -> None:
    """A compressed file can't be split, so one task reads all of it."""
    rows = "".join(json.dumps({"text": text}) + "\n" for text in _articles(args)[::40]).encode()
    for copies in (1, 10):
        corpus = args.work / "articles.jsonl.gz"
        corpus.write_bytes(gzip.compress(rows * copies, 1))
        peak = _run_command(corpus, args).peak
        print(f"{len(rows) * copies / 1e6:.1f} MB of text: {peak / 1e6:.0f} MB at the peak")


def main() -> None:
    parts = {part.__name__: part for part in (meddocan, presidio, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--presidio", default=".venv-presidio/bin/python", help="a Python that has it")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        parts[part](args)


if __name__ == "__main__":
    main()
