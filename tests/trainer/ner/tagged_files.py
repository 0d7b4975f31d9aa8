"""Made-up annotation files, in the words of the toy vocabulary."""

import random


def write_tagged(path, lengths, seed):
    """w0 starts a person, which w1 may continue, and w2 is a place."""
    rng, lines = random.Random(seed), []
    for length in lengths:
        rows = []
        while len(rows) < length:
            other = [f"w{rng.randint(3, 9)}{rng.choice(['', 'ab'])}\tO"]
            rows += rng.choice(
                [["w0\tB-PER"], ["w0x\tB-PER", "w1\tI-PER"], ["w2\tB-LOC"], other, other, other]
            )
        lines += [*rows[:length], ""]
    path.write_text("\n".join(lines))
    return path
