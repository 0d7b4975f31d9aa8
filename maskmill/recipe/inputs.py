"""Checking every input of `make` before any work, and measuring what the plan needs to know of each."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.gold import read_gold
from maskmill.annotations.passage import Passage
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.renaming import refuse_lookalikes
from maskmill.annotators.llm.endpoint import checked_endpoint
from maskmill.annotators.llm.instructions import read_instructions
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.outputs.origin import key_of
from maskmill.recipe.options import Settings
from maskmill.terms.files import read_terms, split_type
from maskmill.text.splitting import WORD

_SAMPLE_CHARACTERS = 500_000  # Of each path of --text.


class RawText(NamedTuple):
    path: str
    words: int  # An estimate, if it is longer than the sample.
    likeness: float  # To the labelled text, from 0 to 1.
    sample: list[str]


@dataclass(frozen=True)
class Inputs:
    gold: list[Passage]  # The rows of --labels that people labelled.
    held_out: list[Passage]  # Those of --dev and --test.
    texts: list[RawText]  # The most like the labelled text first.
    checksums: dict[str, str]  # For each path as it was given, a string that changes with its content.

    @property
    def gold_words(self) -> int:
        return _count_words(passage.text for passage in self.gold).total()

    @property
    def raw_words(self) -> int:
        return sum(text.words for text in self.texts)


def _count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in WORD.findall(text.lower()))


def _likeness(one: Counter[str], other: Counter[str]) -> float:
    """Returns the Bhattacharyya coefficient of two distributions of words."""
    overlap = sum(math.sqrt(count * other[word]) for word, count in one.items())
    return overlap / math.sqrt(max(1, one.total() * other.total()))


def _survey(path: str, options: CorpusOptions, output: str, labelled: Counter[str]) -> RawText:
    try:
        plan = plan_corpus([path], options, 1, output)
    except InputError as error:
        raise InputError(str(error).replace("--input", "--text")) from None
    sample = []
    characters = 0
    for document in read_documents((part for task in plan.tasks for part in task), options, Tally()):
        sample.append(document.text[:_SAMPLE_CHARACTERS])
        characters += len(sample[-1])
        if characters >= _SAMPLE_CHARACTERS:
            break
    words = _count_words(sample)
    if not words:
        raise InputError(f"--text {path} has no text. Check it, or leave it out.")
    scale = max(1, plan.text_bytes / len("".join(sample).encode(errors="replace")))
    estimate = words.total() * (scale if characters >= _SAMPLE_CHARACTERS else 1)
    return RawText(path, round(estimate), _likeness(labelled, words), sample)


def _checksum(path: str, output: str, exclude: Sequence[str] = ()) -> str:
    return key_of(sorted(storage.checksums(list(list_files([path], output, exclude).sizes)).values()))


def _check_types(files: Sequence[AnnotatedFile], settings: Settings) -> None:
    """Reads the term lists and the LLM's types too, and refuses two names for one type."""
    options, reading, _, term_options = settings
    renaming = reading.renaming
    if any(renaming(new) != new for new in renaming.new_names.values() if new):
        raise InputError("`make` renames types in several steps, so no new name may be an old one too.")
    types = {file.path: list(file.types) for file in files}
    if options.terms:
        types["--terms"] = read_terms(options.terms, reading.encoding, term_options, renaming).types
    if options.endpoint and options.types:
        checked_endpoint(options.endpoint)
        types[options.types] = read_instructions(options.types).renamed(renaming).types
    refuse_lookalikes(types, renaming)


def check_inputs(settings: Settings, output: str) -> Inputs:
    """Reads all the annotations and term lists, and the start of each raw text."""
    options = settings.make
    labels = [read_annotations(path, settings.annotations) for path in options.labels]
    held_out = [read_gold(path, settings.annotations) for path in (options.dev, options.test) if path]
    _check_types([*labels, *held_out], settings)
    gold = [passage for file in labels for passage in file.passages if not passage.labelled_by]
    labelled = _count_words(passage.text for passage in gold)
    texts = [_survey(path, settings.corpus, output, labelled) for path in options.text]

    checksums = {path: _checksum(path, output, settings.corpus.exclude) for path in options.text}
    checksums |= {
        file.path: key_of(ascii(file.documents), sorted(file.covers or ())) for file in [*labels, *held_out]
    }
    checksums |= {
        each: key_of(split_type(each), _checksum(split_type(each)[1], output)) for each in options.terms
    }
    for path in (options.types, options.model, options.teacher):
        if path and (storage.exists(path) or storage.names_in(path)):
            checksums[path] = _checksum(path, output)
    texts.sort(key=lambda text: -text.likeness)
    return Inputs(gold, [passage for file in held_out for passage in file.passages], texts, checksums)
