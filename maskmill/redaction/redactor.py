"""The public `Redactor`: a text without its personal details."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.annotators.patterns.annotator import Patterns
from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble_export
from maskmill.base.cores import usable_cores
from maskmill.base.options import Path, from_keywords
from maskmill.redaction.masking import Masker
from maskmill.redaction.options import RedactOptions
from maskmill.redaction.replacing import apply_edits, make_edits, replacers
from maskmill.redaction.values import Value
from maskmill.tagging.export import Export
from maskmill.tagging.pieces import read_ahead


def _as_document(text: object) -> list[Passage]:
    if not isinstance(text, str):  # The message doesn't show it, as it may be private.
        raise TypeError(f"A text must be a string, not {type(text).__name__}. Decode bytes, and skip None.")
    return [Passage(text)]


class TextRedactor:
    """Redacts with a tagger that is already loaded, or with patterns alone."""

    def __init__(self, recognizer: Recognizer | None, options: RedactOptions) -> None:
        self._masker = Masker(recognizer, Patterns.load(options.patterns), options.types, options.renaming)
        self._min_probability = options.min_probability
        self._new_replacer = replacers(options)

    def redact(self, text: str) -> str:
        """Returns one document, with a placeholder or a surrogate for all that is masked."""
        (redacted,) = self.redact_all([text])
        return redacted

    def redact_all(self, texts: Iterable[str]) -> Iterator[str]:
        """Yields what `redact` returns for each document in turn. Reads ahead, and is much faster."""
        if isinstance(texts, str):
            raise TypeError("redact_all takes several texts. For one, call redact.")
        return self._redacted(texts)

    def _redacted(self, texts: Iterable[str]) -> Iterator[str]:
        for documents in read_ahead(map(_as_document, texts)):
            for row in self._masker.examine([[Value(passage.text)] for (passage,) in documents]):
                text = row[0].value.text
                (masks,) = self._masker.masks(row, self._min_probability)
                yield apply_edits(text, make_edits(text, masks, self._new_replacer()))


class Redactor(TextRedactor):
    """Masks what a tagger and the patterns find, as `maskmill-data redact` does. Threads may share one.

    `model` is a folder from `maskmill-train export`. Keyword arguments are the command's flags, with
    underscores: `patterns`, `types`, `rename`, `min_probability`, `replace` and `key_file`.

        print(Redactor("export").redact("Ada Lovelace, ada@example.org"))  # [PER_1], [EMAIL_1]
    """

    def __init__(self, model: Path | None = None, *, threads: int | None = None, **flags: Any) -> None:
        (options,) = from_keywords(flags, RedactOptions)
        options.check_source(model)
        recognizer = (
            assemble_export(Export.load(os.fspath(model), threads or usable_cores())) if model else None
        )
        super().__init__(recognizer, options)
        self._reopen = partial(Redactor, model, threads=threads, **flags)

    def __reduce__(self) -> tuple[Any, tuple[()]]:
        """A pickle holds the paths, and neither the model nor the key."""
        return self._reopen, ()
