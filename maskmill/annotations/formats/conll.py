"""CoNLL: a word and its tag in each line, and a blank line between sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.columns import SAMPLE_ROWS, find_columns
from maskmill.annotations.numbered_rows import NEW_DOCUMENT, cells_of, numbered_lines
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.provenance import UNNAMED_MODEL
from maskmill.annotations.spelling import is_affixed, is_typed
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow

_LABEL_STUDIO_FILLERS = " -X- _ "


def _cells(line: str) -> list[str]:
    """Label Studio puts two fillers between a word and its tag, whose type may have spaces in it."""
    word, fillers, tag = line.partition(_LABEL_STUDIO_FILLERS)
    return [word, *fillers.split(), tag.strip()] if fillers else cells_of(line)


def _is_comment(line: str, cells: list[str], width: int, tags: set[str], in_sentence: bool) -> bool:
    """Of a line that starts with #. So may a word, and its row then has a tag."""
    if re.match(r"# ?[\w. ]+ = ", line):
        return True
    if len(cells) == width or in_sentence:
        return line.startswith("# ") and not any(cell in tags or is_affixed(cell) for cell in cells)
    is_prose = line.startswith("# ") and len(cells) > width + 1
    return is_prose or not any(cell in tags or is_typed(cell) for cell in cells[1:])


def _sentences(
    lines: Iterable[tuple[int, str]], width: int, word: int, tag: int, known_tags: set[str]
) -> Iterator[TaggedWords | BadRow]:
    words: list[str] = []
    tags: list[str] = []
    numbers: list[int] = []
    document = 0
    for number, line in chain(lines, [(0, "\n")]):
        cells = _cells(line)
        is_odd = line.startswith(("#", "-"))
        if not cells or line.isspace() or (is_odd and NEW_DOCUMENT.match(line)):
            yield TaggedWords(words, tags, numbers, document)
            words = []
            tags = []
            numbers = []
            document = document + is_odd
        elif is_odd and line[0] == "#" and _is_comment(line, cells, width, known_tags, bool(words)):
            continue
        elif len(cells) == width:
            words.append(cells[word])
            tags.append(cells[tag])
            numbers.append(number)
        else:
            yield BadRow(number, f"{len(cells)} columns where the other rows have {width}. Fix the row", line)


def _are_predictions(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the rows are conlleval's, as --predictions writes them: a word, its gold tag, and a model's.

    Any other mark would break the programs that read that layout.
    """
    gold_tags = {gold for _, gold, _ in rows}
    are_tags = all(tag == "O" or is_affixed(tag) for tag in gold_tags)
    return are_tags and not (gold_tags - {"O"}).isdisjoint(predicted for *_, predicted in rows)


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    lines = numbered_lines(file)
    first_lines = list(islice(lines, SAMPLE_ROWS))
    rows = [_cells(line) for _, line in first_lines if line.strip() and not NEW_DOCUMENT.match(line)]
    uncommented = [cells for cells in rows if not cells[0].startswith("#")]
    rows = uncommented or [cells for cells in rows if is_affixed(cells[-1]) or cells[-1] == "O"]
    if not rows:
        return from_words(file.path, "CoNLL", [], options)
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda count: (widths[count], count > 1))
    rows = [cells for cells in rows if len(cells) == width]
    word, tag = find_columns(file.path, rows, options)
    sentences = _sentences(chain(first_lines, lines), width, word, tag, {cells[tag] for cells in rows})
    form = f"CoNLL, words in column {word + 1} and tags in column {tag + 1} of {width}"
    data = from_words(file.path, form, sentences, options)
    if width == 3 and tag == 2 and _are_predictions(rows) and not options.is_reviewed(file.path):
        marked = [[each._replace(labelled_by=UNNAMED_MODEL) for each in some] for some in data.documents]
        return replace(data, documents=marked)
    return data
