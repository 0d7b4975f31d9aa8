"""What the formats with a tag for each word have in common: sentences in, a checked file out."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.annotations.spelling import normalize_tags
from maskmill.annotations.tags import find_scheme, label_types, spans_of, split_tag
from maskmill.annotations.wordpieces import are_wordpieces, as_words
from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

_SHOWN = 5
_LANGUAGE_PREFIX = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):(?=.)")


class TaggedWords(NamedTuple):
    words: Sequence[str]
    tags: Sequence[str]
    lines: Sequence[int]  # Of each word.
    document: object = None  # A change starts a new one.


Sentences = Iterable[TaggedWords | BadRow]


def _good_sentences(path: str, sentences: Sentences) -> Iterator[TaggedWords]:
    """Reads on past a bad row, so that one message can tell how much there is to fix."""
    shown = []
    count = 0
    for item in sentences:
        if isinstance(item, TaggedWords) and len(item.words) != len(item.tags):
            item = BadRow(item.lines[0], f"{len(item.words)} tokens but {len(item.tags)} tags. Fix the row")
        if isinstance(item, BadRow):
            count += 1
            if count <= _SHOWN:
                shown.append(item.describe(path))
        elif item.words:
            yield item
    if count:
        raise InputError("\n".join(shown) + (f"\n{count:,} rows are bad in all." if count > 1 else ""))


def _tag_names(options: AnnotationOptions) -> dict[str, str]:
    names = (options.tag_names or "").split(",")
    return {str(number): name.strip() for number, name in enumerate(names) if name}


def _usual_tags(first_lines: dict[str, int], options: AnnotationOptions) -> dict[str, str]:
    names = _tag_names(options)
    usual = normalize_tags({names.get(tag, tag) for tag in first_lines})
    for tag, line in first_lines.items():
        if tag.isdigit() and tag not in names and (names or all(map(str.isdigit, first_lines))):
            raise BadRow(line, "the tags are numbers. Name them all, as in `--tag-names O,B-PER,I-PER`")
        if names.get(tag, tag) not in usual:
            raise BadRow(line, f"{tag!r} is not a tag. Use O, or a prefix and a type, as in B-PER")
    return {tag: usual[names.get(tag, tag)] for tag in first_lines}


def _without_language_prefixes(sentences: list[TaggedWords]) -> list[TaggedWords]:
    """WikiANN writes every word after its language's code, as in `en:London`."""
    if not all(_LANGUAGE_PREFIX.match(word) for sentence in sentences for word in sentence.words):
        return sentences
    return [each._replace(words=[word.partition(":")[2] for word in each.words]) for each in sentences]


def _with_whole_words(sentences: list[TaggedWords]) -> list[TaggedWords]:
    whole = (TaggedWords(*as_words(each.words, each.tags), each.lines, each.document) for each in sentences)
    return [sentence for sentence in whole if sentence.words]


def _covered_types(options: AnnotationOptions, tags: Iterable[str]) -> frozenset[str] | None:
    """Numbered tags come with the names of all that the labellers could choose."""
    if not any(map(str.isdigit, tags)):
        return None
    return frozenset(label_types(normalize_tags(list(_tag_names(options).values())).values()))


def from_words(path: str, form: str, sentences: Sentences, options: AnnotationOptions) -> AnnotatedFile:
    kept: list[TaggedWords] = []
    first_lines: dict[str, int] = {}
    for words, tags, lines, document in _good_sentences(path, sentences):
        if not first_lines.keys() >= set(tags):
            for tag, line in zip(tags, lines, strict=True):
                first_lines.setdefault(tag, line)
        # A large file fits in memory because each distinct word is held once.
        kept.append(
            TaggedWords(tuple(map(sys.intern, words)), tuple(map(sys.intern, tags)), lines[:1], document)
        )
    if not kept:
        raise InputError(f"{path} holds no sentence. It needs a word and its tag on each line.")

    kept = _without_language_prefixes(kept)
    if are_wordpieces(sentence.words for sentence in kept):
        kept = _with_whole_words(kept)
        used_tags = {tag for sentence in kept for tag in sentence.tags}
        first_lines = {tag: line for tag, line in first_lines.items() if tag in used_tags}
    usual = _usual_tags(first_lines, options)
    if any(tag != spelling for tag, spelling in usual.items()):
        kept = [sentence._replace(tags=tuple(map(usual.__getitem__, sentence.tags))) for sentence in kept]
    documents = [
        [Passage.of_words(s.words, spans_of(s.tags), f"line {s.lines[0]}") for s in some]
        for _, some in groupby(kept, lambda sentence: sentence.document)
    ]
    first_uses = {
        split_tag(usual[tag])[1]: f"line {line}: the label {usual[tag] if tag.isdigit() else tag}"
        for tag, line in reversed(first_lines.items())
    }
    scheme = find_scheme([sentence.tags for sentence in kept])
    return AnnotatedFile(path, form, documents, first_uses, scheme, covers=_covered_types(options, usual))
