"""Puts together what a model or an export holds: its tagger, and the annotators and steps around it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from maskmill.annotators.abbreviations import apply_abbreviations
from maskmill.annotators.base import Annotator, Step
from maskmill.annotators.patterns.annotator import PATTERNS_FILE, Patterns
from maskmill.annotators.recognizer import Recognizer
from maskmill.base import storage
from maskmill.linking.linker import Linker
from maskmill.linking.links import LINKS
from maskmill.tagging.export import Export
from maskmill.tagging.predictor import Predictor

Part = TypeVar("Part")
Opener = Callable[[bytes, str], Part]
"""Takes a file's content, and its path for messages."""

# The optional files of an export, by name. Annotators are in order of trust, and steps in order of running.
ANNOTATOR_FILES: dict[str, Opener[Annotator]] = {PATTERNS_FILE: Patterns.from_bytes}
STEP_FILES: dict[str, Opener[Step]] = {LINKS: Linker.from_bytes}


def assemble(predictor: Predictor) -> Recognizer:
    """Returns a tagger with the steps that its settings ask for."""
    return Recognizer(predictor, steps=[apply_abbreviations] if predictor.settings.abbreviations else [])


def assemble_export(export: Export) -> Recognizer:
    """Returns an export's tagger, with all that its optional files add."""
    recognizer = assemble(export.predictor())
    steps = [*recognizer.steps, *_open_parts(export, STEP_FILES)]
    return replace(recognizer, annotators=_open_parts(export, ANNOTATOR_FILES), steps=steps)


def _open_parts(export: Export, openers: dict[str, Opener[Part]]) -> list[Part]:
    paths = {name: storage.join(export.folder, name) for name in openers if name in export.index.checksums}
    return [openers[name](storage.read_bytes(path), path) for name, path in paths.items()]
