"""Damaging each key of a JSON file in turn."""

import json
import random

WRONG = None, "text", -1, 0, 3, 1.5, True, [], {}, [[]], 10**30


def _places(value, path=()):
    """Of a long list or table, the first few entries stand for all."""
    keys = list(value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ())
    for key in keys if isinstance(value, dict) and len(keys) < 60 else keys[:2]:
        yield (*path, key)
        yield from _places(value[key], (*path, key))


def each_damage(path, tries=3):
    """While the loop runs, the file lacks a key, or has a wrong value there."""
    whole, rng = path.read_text(), random.Random(0)
    for *parents, key in _places(json.loads(whole)):
        for damage in ("gone", *rng.sample(WRONG, tries)):
            damaged = holder = json.loads(whole)
            for parent in parents:
                holder = holder[parent]
            holder[key] = damage
            if damage == "gone":
                del holder[key]
            path.write_text(json.dumps(damaged))
            yield *parents, key, damage
    for text in ("", "[]", whole[:-9], "[" * 100_000):
        path.write_text(text)
        yield (text[:20],)
    path.write_text(whole)
