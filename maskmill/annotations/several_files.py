"""JSON Lines that come as several files: doccano's ZIP, and the folder that `annotate` writes."""

import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO, cast

from maskmill.annotations.marks import MarkedFile, MarkedText
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import located

ZIP_MAGIC = b"PK\x03\x04"

ReadJson = Callable[[InputFile], MarkedFile]


def _is_json(path: str, extensions: tuple[str, ...]) -> bool:
    return path.lower().endswith(extensions) and not os.path.basename(path).startswith(".")


def _read_part(file: InputFile, read: ReadJson) -> list[MarkedText]:
    """Returns the texts of one of the files, with its name in their places. It may be empty."""
    with located(file.path):
        texts = read(file).texts if file.head_text.strip() else []
    return [text._replace(place=f"{os.path.basename(file.path)}, {text.place}") for text in texts]


def _one_opinion(copies: list[MarkedText]) -> MarkedText:
    """Each member's file has every text, with no spans if that member never opened it."""
    best, *others = sorted(copies, key=lambda copy: (not copy.marks, copy.labelled_by is not None))
    seconds = [mark._replace(dropped="second opinion") for copy in others for mark in copy.marks]
    return best._replace(marks=[*best.marks, *seconds])


def read_zip(file: InputFile, encoding: str | None, read: ReadJson) -> MarkedFile:
    """Reads doccano's download, which has a file for each member of the project."""
    copies: dict[tuple[str, str, int], list[MarkedText]] = {}
    try:
        with zipfile.ZipFile(file.stored) as archive:
            for name in sorted(name for name in archive.namelist() if _is_json(name, (".jsonl", ".json"))):
                member = InputFile(
                    storage.join(file.path, name), cast(BinaryIO, archive.open(name)), encoding
                )
                repeats = Counter[tuple[str, str]]()
                for text in _read_part(member, read):
                    key = str(text.id), text.text
                    repeats[key] += 1
                    copies.setdefault((*key, repeats[key]), []).append(text)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # The last is for a password.
        raise InputError(f"{file.path} is a ZIP that can't be read ({error}). Download it again.") from None
    if not copies:
        raise InputError(
            f"{file.path} is a ZIP with no JSON Lines of doccano. Unpack it, and name the file or the "
            "folder. Save a spreadsheet as CSV."
        )
    return MarkedFile("doccano", list(map(_one_opinion, copies.values())))


def read_parts(folder: str, read: ReadJson) -> MarkedFile | None:
    """Reads a folder of model-labelled JSON Lines. Returns None for another, which may hold a test file."""
    texts = []
    for name in storage.names_in(folder):
        if _is_json(name, (".jsonl",)):
            with open_input(storage.join(folder, name), "utf-8") as file:  # Whatever --encoding says.
                texts += _read_part(file, read)
    return MarkedFile("model-labelled JSON Lines", texts) if any(text.labelled_by for text in texts) else None
