"""How tagging's cost grows: with the size of a term list, the number of types, and a sentence's length.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.scaling DATA CRF_EXPORT SPAN_EXPORT
"""

import argparse
import random
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.bc5cdr import Bc5cdr
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import iob2_labels
from maskmill.tagging.decoding import TagDecoder
from maskmill.tagging.export import Export
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import CrfScores
from maskmill.terms.files import read_terms
from maskmill.terms.term_list import TermList


def seconds(function: Callable[[], object], turns: int = 3) -> float:
    """Returns the least CPU time of several calls."""
    times = []
    for _ in range(turns):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def tagging_seconds(predictor: Predictor, texts: list[str], turns: int = 3) -> float:
    return seconds(lambda: list(predictor.predict([Passage(text)] for text in texts)), turns)


def time_ratio(one: Predictor, other: Predictor, texts: list[str]) -> float:
    """Returns the median of five turns, as the machine's speed drifts."""
    return median(tagging_seconds(one, texts, 1) / tagging_seconds(other, texts, 1) for _ in range(5))


def million_terms(predictor: Predictor, texts: list[str]) -> None:
    """The terms are made of the text's own words, so that nearly every word starts some."""
    rng = random.Random(0)
    words = sorted({word for text in texts for word in text.split() if word.isalpha()})
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f"T{n % 2}\t{' '.join(rng.choices(words, k=rng.randint(2, 4)))}\n" for n in range(10**6)
        )
        file.flush()
        started = time.process_time()
        terms = read_terms([file.name])
        len(terms)  # It builds its table when that is first used.
    print(f"A million terms load in {time.process_time() - started:.1f} s", end="")
    stored = terms.to_bytes()
    print(f", and in {seconds(lambda: len(TermList.from_bytes(stored, '')), 1):.1f} s from a model.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB.")

    # A graph ignores an input that it lacks, so any export will do to time the matching.
    features = tuple(feature for feature in predictor.settings.features if feature != "term_ids")
    with_terms = replace(
        predictor, terms=terms, settings=replace(predictor.settings, features=(*features, "term_ids"))
    )
    print(f"They slow tagging by {time_ratio(with_terms, predictor, texts) - 1:.0%}.")


def decoding_seconds(type_count: int) -> float:
    labels = iob2_labels(map(str, range(type_count)))
    rng = np.random.default_rng(0)
    crf = CrfScores(rng.normal(0, 0.3, (len(labels),) * 2), *np.zeros((2, len(labels))))
    scores = rng.normal(0, 2, (20_000, len(labels)))
    scores[:, 0] += 8
    decoder = TagDecoder(TaggerSettings(labels, 256, calibration=(1, 0)), crf)
    return seconds(lambda: decoder.decode(scores, np.arange(0, 20_001, 25)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("crf_export", help="one with no term list")
    parser.add_argument("span_export")
    args = parser.parse_args()
    texts = [sentence.text for sentence in Bc5cdr(args.data).train[:3000]]
    crf, span = (Export.load(folder, threads=1).predictor() for folder in (args.crf_export, args.span_export))

    million_terms(crf, texts)
    print(f"Decoding 200 types takes {decoding_seconds(200) / decoding_seconds(1):.0f} times as long as one.")
    print(f"The span head tags at {time_ratio(crf, span, texts):.0%} of the CRF's speed.")
    words = [word for text in texts for word in text.split() if word.isalpha()]
    short, long = (tagging_seconds(span, [" ".join(words[:size])]) for size in (1000, 10_000))
    print(f"A sentence of 10,000 words takes it {long / short:.1f} times as long as one of 1,000.")


if __name__ == "__main__":
    main()
