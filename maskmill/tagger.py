"""The public `Tagger`: entities in raw text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from numbers import Integral, Real
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble_export
from maskmill.base import storage
from maskmill.base.cores import usable_cores
from maskmill.base.errors import InputError
from maskmill.tagging.entity import Entity
from maskmill.tagging.export import Export
from maskmill.tagging.export_index import is_export
from maskmill.tagging.pieces import read_ahead


def _checked(text: object, where: str) -> str:
    if not isinstance(text, str):
        raise TypeError(
            f"{where} must be a string, but is {text!r:.40} ({type(text).__name__}). "
            'Replace missing values with "", and decode bytes.'
        )
    return text


class Tagger:
    """Finds entities with a folder from `maskmill-train export`. Threads may share one.

    Entities with a score below `min_score` are left out. `threads` is how many cores a call may use: by
    default, all that the process has. A pickle holds the model's path, from which it is loaded again.

        tagger = Tagger("export")
        for entity in tagger.tag("Ada Lovelace lived in London."):
            print(entity.type, entity.text, entity.start, entity.end, entity.score)
    """

    def __init__(
        self, model: str | os.PathLike[str], *, min_score: float | None = None, threads: int | None = None
    ) -> None:
        if min_score is not None and not (isinstance(min_score, Real) and 0 <= min_score <= 1):
            raise InputError(f"min_score must be a number from 0 to 1, but is {min_score!r}.")
        if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
            raise InputError(f"threads must be a whole number, 1 or more, but is {threads!r}.")
        model = os.fspath(model)
        self._recognizer = replace(self._load(model, threads), min_score=min_score or 0)
        self._model = os.path.abspath(model) if os.path.exists(model) else model
        self._keywords: dict[str, Any] = {"min_score": min_score, "threads": threads}

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._keywords), (self._model,)

    def _load(self, model: str, threads: int | None) -> Recognizer:
        if not is_export(model):
            trouble = "is not an export" if storage.names_in(model) else "is not a folder with an export"
            raise InputError(
                f"{model} {trouble}. Make one with `maskmill-train export --model MODEL --output DIR`, or "
                "open a Keras model or a hub name with trainer.Tagger."
            )
        return assemble_export(Export.load(model, int(threads or usable_cores())))

    def tag(self, text: str) -> list[Entity]:
        """Returns the entities of one document, in order of their start."""
        return self._recognizer.annotate([_checked(text, "The text")])[0]

    def tag_all(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        """Yields the entities of each document in turn. Reads ahead, and is much faster than `tag`."""
        if isinstance(texts, str):
            raise TypeError("tag_all takes several texts. For one, call tag.")
        documents = (
            [Passage(_checked(text, f"The text at index {index}"))] for index, text in enumerate(texts)
        )
        groups = ([passage.text for (passage,) in group] for group in read_ahead(documents))
        return chain.from_iterable(map(self._recognizer.annotate, groups))
