"""Checking every input of `make` before any work, and measuring what the plan needs to know of each."""

import glob
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.gold import read_gold, rows_by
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
from maskmill.recipe.options import MakeOptions, Settings
from maskmill.terms.files import read_terms, split_type
from maskmill.text.splitting import UNSPACED, WORD
from maskmill.tokenizer.files import load_tokenizer

_SAMPLE_CHARACTERS = 500_000  # Of each path of --text.


class RawText(NamedTuple):
    path: str
    words: int  # An estimate, if it is longer than the sample.
    likeness: float  # To the labelled text, from 0 to 1.
    sample: list[str]


@dataclass(frozen=True)
class Inputs:
    gold: list[Passage]  # The rows of --labels that people labelled.
    complete: list[Passage]  # Those of them whose file lacks no type of a wider one.
    has_one_scheme: bool  # Whether all those files label the same types.
    held_out: list[Passage]  # Those of --dev and --test.
    texts: list[RawText]  # The most like the labelled text first.
    checksums: dict[str, str]  # For each path as it was given, a string that changes with its content.
    sample: list[str]  # Some text, to time the taggers on.
    scored_types: list[str]  # Those that people labelled, if other sources have more.
    own_files: list[str]  # Globs for the output, where --text would reach it.

    def examples(self, dev: Sequence[Passage]) -> list[Passage]:
        """Returns the gold rows for an LLM to see: all but the held-out ones and their corrections."""
        held_out = {passage.text for passage in [*self.held_out, *dev]}
        joined = "\n".join(held_out)
        rows = (row for row in self.complete if row.text not in held_out)
        return [row for row in rows if not (row.is_correction and row.text in joined)]

    @property
    def gold_words(self) -> int:
        return _count_words(passage.text for passage in self.gold).total()

    @property
    def raw_words(self) -> int:
        return sum(text.words for text in self.texts)


def _count_words(texts: Iterable[str]) -> Counter[str]:
    """In a script with no spaces, each character is a word, as it takes as long to tag."""
    spaced = (text if text.isascii() else UNSPACED.sub(r" \g<0> ", text) for text in texts)
    return Counter(word for text in spaced for word in WORD.findall(text.lower()))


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
    files = list(list_files([path], output, exclude).sizes)
    return key_of(sorted(storage.checksums(files).values()))


def _own_files(paths: Sequence[str], output: str) -> list[str]:
    """Returns a glob for the output, as each path that reaches it spells it. A step skips only its own."""
    inside = storage.real_path(output)
    globs = []
    for path in paths:
        folder = storage.absolute(re.sub(r"[^/]*[*?].*", "", path) or ".").rstrip("/")
        is_shallow_glob = re.fullmatch(r"[^*?]*[*?][^*/]*\.\w+", path)  # Such as *.txt.
        if not is_shallow_glob and inside.startswith(f"{(real := storage.real_path(folder))}/"):
            globs.append(glob.escape(folder + inside.removeprefix(real)))
    return list(dict.fromkeys(globs))


def _scheme(file: AnnotatedFile) -> frozenset[str]:
    return file.covers or frozenset(file.types)


def _scored_types(files: Sequence[AnnotatedFile], all_types: set[str]) -> list[str]:
    """Nobody looked for a type that only a list or a model has, so its entities are not false alarms."""
    by_people = {type for file in files for type in _scheme(rows_by(file, people=True))}
    occurring = {type for file in files for type in file.types}
    return sorted(by_people & occurring) if all_types - by_people else []


def _check_types(files: Sequence[AnnotatedFile], settings: Settings) -> set[str]:
    """Returns the types of all the sources, the lists and the LLM too. Refuses two names for one type."""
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
    return set().union(*types.values())


def check_inputs(settings: Settings, output: str) -> Inputs:
    """Reads all the annotations and term lists, and the start of each raw text."""
    options = settings.make
    labels = [read_annotations(path, settings.annotations) for path in options.labels]
    held_out = [read_gold(path, settings.annotations) for path in (options.dev, options.test) if path]
    types = _check_types([*labels, *held_out], settings)
    gold_files = [rows for file in labels if (rows := rows_by(file, people=True)).passages]
    gold = [passage for file in gold_files for passage in file.passages]
    schemes = set(map(_scheme, gold_files))
    widest = (file for file in gold_files if not any(_scheme(file) < scheme for scheme in schemes))
    labelled = _count_words(passage.text for passage in gold)
    texts = [_survey(path, settings.corpus, output, labelled) for path in options.text]

    checksums = {path: _checksum(path, output, settings.corpus.exclude) for path in options.text}
    for file in [*labels, *held_out]:
        checksums[file.path] = key_of(ascii(file.documents), sorted(file.covers or ()))
    for term_list in options.terms:
        type, path = split_type(term_list)
        checksums[term_list] = key_of((type, path), _checksum(path, output))
    for path in filter(None, (options.types, options.model, options.teacher)):
        if storage.exists(path) or storage.names_in(path):
            checksums[path] = _checksum(path, output)
    for model in {options.model, options.teacher} - {MakeOptions.model, MakeOptions.teacher}:
        load_tokenizer(model)
    texts.sort(key=lambda text: -text.likeness)
    return Inputs(
        gold=gold,
        complete=[passage for file in widest for passage in file.passages],
        has_one_scheme=len(schemes) == 1,
        held_out=[passage for file in held_out for passage in file.passages],
        texts=texts,
        checksums=checksums,
        sample=texts[0].sample if texts else [passage.text for file in labels for passage in file.passages],
        scored_types=[] if held_out and held_out[-1].covers else _scored_types([*labels, *held_out], types),
        own_files=_own_files(options.text, output),
    )
