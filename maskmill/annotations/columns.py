"""Finding the word and tag columns of a file that has a word in each row."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.other_formats import AS_SPANS
from maskmill.annotations.spelling import OUTSIDE, is_affixed, is_typed
from maskmill.base.errors import InputError

SAMPLE_ROWS = 100_000
_OR_ELSE = f"If it marks entities in another way: {AS_SPANS}"
_NUMBER = re.compile(r"\d[\d.:_-]*")
_PHRASE_TYPES = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT"}  # CoNLL-2003 has a chunk column too.


def _share(values: Counter[str], test: Callable[[str], object]) -> float:
    return sum(count for value, count in values.items() if test(value)) / values.total()


def _describe(columns: Sequence[Counter[str]], which: Sequence[int]) -> str:
    return "; ".join(
        f"column {i + 1} has {', '.join(v for v, _ in columns[i].most_common(3))}" for i in which
    )


def _commonest(column: Counter[str]) -> str:
    return column.most_common(1)[0][0]


def _has_tags(column: Counter[str]) -> bool:
    return _commonest(column) == "O" or _share(column, lambda cell: cell == "O" or is_affixed(cell)) >= 0.5


def _could_be_tags(column: Counter[str]) -> bool:
    return _commonest(column) == "0" or ("O" in column and len(column) < column.total())


def _tag_candidates(columns: Sequence[Counter[str]], free: Sequence[int]) -> list[int]:
    found = [i for i in free if _has_tags(columns[i])]
    if not found:
        found = [i for i in free if _commonest(columns[i]) in OUTSIDE and any(map(is_typed, columns[i]))]
    typed = [i for i in found if any(map(is_typed, columns[i]))] or found
    filled = [i for i in typed if set(columns[i]) != {"O"}] or typed[-1:]
    chunks = [i for i in typed if _share(columns[i], lambda value: value[2:] in _PHRASE_TYPES) > 0.4]
    return [i for i in filled if i not in chunks] or [i for i in found if i not in chunks][-1:] or filled


def _unclear_tags(path: str, columns: Sequence[Counter[str]], candidates: Sequence[int]) -> InputError:
    """Advises --tag-column only for a column that could be read as tags."""
    trouble = "several columns hold" if candidates else "no column holds"
    found = _describe(columns, candidates or range(len(columns)))
    usable = candidates or [i for i, column in enumerate(columns) if _could_be_tags(column)]
    flags = " or ".join(f"`--tag-column {i + 1}`" for i in usable)
    cure = f"Add {flags}." if usable else _OR_ELSE
    return InputError(f"{path}: {trouble} tags such as O and B-PER: {found}. {cure}")


def find_columns(path: str, rows: Sequence[Sequence[str]], options: AnnotationOptions) -> tuple[int, int]:
    """Returns the word column and the tag column, from 0, for rows of equal width."""
    columns = [Counter(column) for column in zip(*rows, strict=True)]
    everything = range(len(columns))
    word, tag = (number and number - 1 for number in (options.word_column, options.tag_column))
    if len(columns) < 2:
        raise InputError(
            f"{path} has one column. Separate each word from its tag with a tab or a space. {_OR_ELSE}"
        )
    if max(word or 0, tag or 0) >= len(columns) or (word is not None and word == tag):
        raise InputError(
            f"{path} has {len(columns)} columns: {_describe(columns, everything)}. "
            "Name two of them with --word-column and --tag-column."
        )
    if tag is None:
        candidates = _tag_candidates(columns, [i for i in everything if i != word])
        if len(candidates) != 1:
            raise _unclear_tags(path, columns, candidates)
        tag = candidates[0]
    if word is None:
        others = [i for i in everything if i != tag]
        texts = [i for i in others if _share(columns[i], _NUMBER.fullmatch) < 0.9] or others
        # Words come before lemmas, and vary more than document names or parts of speech.
        most_values = max(len(columns[i]) for i in texts)
        word = next(i for i in texts if len(columns[i]) >= most_values / 2)
    return word, tag
