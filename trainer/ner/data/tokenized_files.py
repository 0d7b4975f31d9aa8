"""Tokenizing each annotation file once, for the plan and for the examples."""

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.text.sentences import SentenceRules
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.subwords import Splitting
from maskmill.words.tokenization import TokenizedText, tokenize


class TokenizedFiles:
    def __init__(self, tokenizer: Tokenizer, rules: SentenceRules) -> None:
        self._tokenizer = tokenizer
        self._rules = rules
        self._done: list[tuple[AnnotatedFile, Splitting, TokenizedText]] = []

    def __call__(self, file: AnnotatedFile, splitting: Splitting) -> TokenizedText:
        for known_file, known_splitting, text in self._done:
            if known_file is file and known_splitting == splitting:
                return text
        text = tokenize(file.documents, self._tokenizer, splitting, self._rules)
        self._done.append((file, splitting, text))
        return text
