"""How many planted mistakes `ner-review` finds, and what labelling the texts of `ner-suggest` gains.

python -m benchmarks.label_review DATA [--seeds 3]
"""

import argparse
import json
import random
import tempfile
from itertools import accumulate
from pathlib import Path
from statistics import mean

import trainer
from benchmarks.bc5cdr import TINY, Bc5cdr, Sentence, write_conll, write_text
from maskmill.annotations.tags import Span
from trainer.process import keep_freed_memory

PLANTED_SHARE = 0.05
SUGGESTED = 456  # Sentences: as many as the tenth has.


def with_mistake(sentence: Sentence, victim: Span, rng: random.Random) -> Sentence:
    """Returns the sentence with this span dropped, retyped or shifted."""
    spans = [span for span in sentence.spans if span != victim]
    type, start, end = victim
    taken = {word for span in spans for word in range(span.start, span.end)}
    shifts = [(start - 1, end), (start, end + 1), (start + 1, end), (start, end - 1)]
    shifts = [
        (a, b) for a, b in shifts if 0 <= a < b <= len(sentence.words) and taken.isdisjoint(range(a, b))
    ]
    kind = rng.choice(["dropped", "retyped", "shifted"])
    if kind == "retyped":
        spans.append(Span("Disease" if type == "Chemical" else "Chemical", start, end))
    elif kind == "shifted" and shifts:
        spans.append(Span(type, *rng.choice(shifts)))
    return Sentence(sentence.words, spans)


def places(sentences: list[Sentence]) -> list[str]:
    """Returns where each sentence begins in the file that `write_conll` makes."""
    first_lines = accumulate((len(sentence.words) + 1 for sentence in sentences[:-1]), initial=1)
    return [f"line {line}" for line in first_lines]


def planted_found(data: Bc5cdr, model: str, folder: Path, seed: int) -> int:
    """Returns how many of the first 100 suspects are planted mistakes."""
    rng = random.Random(seed)
    with_spans = [number for number, sentence in enumerate(data.train) if sentence.spans]
    planted = set(rng.sample(with_spans, round(PLANTED_SHARE * len(data.train))))
    noisy = [
        with_mistake(each, rng.choice(each.spans), rng) if number in planted else each
        for number, each in enumerate(data.train)
    ]
    planted_places = {place for number, place in enumerate(places(noisy)) if number in planted}
    review = trainer.review_labels(
        write_conll(folder / "noisy", noisy), model, folder / "review.json", seed=seed
    )
    return len(planted_places & {suspect["place"] for suspect in review["suspects"]})


def suggestion_gain(data: Bc5cdr, model: str, folder: Path, seed: int, split: str) -> dict[str, float]:
    """Returns the F1 with the suggested sentences added to the tenth, and with as many random words."""

    def train(name: str, added: list[Sentence]) -> float:
        labels = write_conll(folder / f"{name}.conll", data.tenth + added)
        trainer.train_tagger(
            labels, model, folder / name, dev=write_conll(folder / "dev", data.small_dev), seed=seed
        )
        return trainer.evaluate_tagger(data.path(split), folder / name)["f1"]

    pool = data.train[len(data.tenth) :]
    train("tenth", [])
    trainer.suggest_texts(
        write_text(folder / "pool.txt", pool), folder / "tenth", folder / "next.json", count=SUGGESTED
    )
    by_text = {sentence.text: sentence for sentence in pool}
    suggested = [
        by_text[task["data"]["text"].strip()] for task in json.loads((folder / "next.json").read_text())
    ]

    words_left = sum(len(sentence.words) for sentence in suggested)
    at_random = []
    for sentence in random.Random(seed).sample(pool, len(pool)):
        if words_left > 0:
            at_random.append(sentence)
            words_left -= len(sentence.words)
    return {"suggested": train("suggested", suggested), "random": train("random", at_random)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    keep_freed_memory()
    data = Bc5cdr(args.data)
    gains = []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"seed {seed}: {planted_found(data, TINY, Path(folder), seed)} of 100 suspects were planted"
            )
            gains.append(suggestion_gain(data, TINY, Path(folder), seed, "test"))
    for name in gains[0]:
        print(f"F1 with {name} sentences: {mean(gain[name] for gain in gains):.3f}")


if __name__ == "__main__":
    main()
