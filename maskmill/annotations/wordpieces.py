"""Files that were saved after BERT's tokenizer, with a tag for each piece of a word."""

import re
from collections.abc import Iterable, Sequence

_CONTINUATION = re.compile(r"##\w+")
_SPECIAL_TOKENS = ("[CLS]", "[SEP]", "[PAD]")
_LEAST_SHARE = 0.005  # Of the tokens. Fewer are hashtags or Markdown.


def are_wordpieces(sentences: Iterable[Sequence[str]]) -> bool:
    """Returns whether many tokens continue a word with ##, and none begins a sentence."""
    tokens = continuations = 0
    for words in sentences:
        if _CONTINUATION.fullmatch(words[0]):
            return False
        tokens += len(words)
        continuations += sum(1 for word in words if word[:2] == "##" and _CONTINUATION.fullmatch(word))
    return continuations > _LEAST_SHARE * tokens


def as_words(tokens: Sequence[str], tags: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the words, each with the tag of its first piece."""
    words: list[str] = []
    first_tags = []
    for token, tag in zip(tokens, tags, strict=True):
        if words and _CONTINUATION.fullmatch(token):
            words[-1] += token[2:]
        elif token not in _SPECIAL_TOKENS:
            words.append(token)
            first_tags.append(tag)
    return words, first_tags
