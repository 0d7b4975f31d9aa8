"""An export's files, and export.json, which lists them with their checksums and the tagger's settings."""

import json
import os
import zlib
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import msgspec

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.settings import TaggerSettings

FORMAT_VERSION = 3  # A tagger's. A plain encoder needs only 1.
INDEX = "export.json"
GRAPH = "model.onnx"
WORD_GRAPH = "words.onnx"  # Only for a CNN: its first half.
WEIGHTS = "model.onnx.data"  # Only for a graph over 2 GB.
TOKENIZER = "tokenizer.json"
TERMS = "terms.json"  # Only for a tagger with a term list. A model's folder has it too.
# Hashes of training text, in models of formats 2 and 3 and in their exports. The owner may have deleted it.
RELEASED_DIGEST = "training_digest.json"
_SETTINGS_OF_FORMAT_2 = """labels max_length units context pooling head longest_span features
    non_final_words abbreviations calibration"""
_OWN_CHECKSUM = "checksum"  # The key under which export.json has the CRC-32 of its other keys.
CURE = "Copy the export again, or make it anew with `maskmill-train export`."


class StoredCrf(msgspec.Struct):
    transitions: list[list[float]]
    start: list[float]
    end: list[float]


class ExportIndex(msgspec.Struct):
    """The schema of export.json. A plain encoder has no `tagger`."""

    format_version: int
    model_type: str
    precision: Literal["float32", "int8"]
    checksums: dict[Annotated[str, msgspec.Meta(pattern=r"^\w[\w.]*$")], str]  # The CRC-32 of each file.
    tagger: TaggerSettings | None
    crf: StoredCrf | None

    @property
    def files(self) -> list[str]:
        """The names of the files that running it needs, beside export.json."""
        return [name for name in self.checksums if name != RELEASED_DIGEST]

    def __post_init__(self) -> None:
        needed = [GRAPH, TOKENIZER]
        if self.tagger and "term_ids" in self.tagger.features:
            needed.append(TERMS)
        if self.is_convolutional:
            needed.append(WORD_GRAPH)
        if not self.checksums.keys() >= set(needed):
            raise ValueError(f"checksums must name {' and '.join(needed)}")
        if crf := self.crf:
            sizes = {len(crf.transitions), *map(len, [crf.start, crf.end, *crf.transitions])}
            if not self.tagger or sizes != {len(self.tagger.labels)}:
                raise ValueError("crf doesn't have a score for each of tagger.labels")
            self.tagger = replace(self.tagger, head="crf")  # The first exports don't name their head.

    @property
    def is_convolutional(self) -> bool:
        return bool(self.tagger and self.tagger.convolutions)

    @property
    def checksum(self) -> str:
        """A string that changes with any of the export's files. Tagged corpora store it."""
        content = msgspec.to_builtins(self)
        if self.tagger and self.format_version <= 2:
            content["tagger"] = {name: content["tagger"][name] for name in _SETTINGS_OF_FORMAT_2.split()}
        return _json_checksum(content)


def file_checksum(path: str) -> str:
    """Returns a file's CRC-32, as export.json has it."""
    crc = 0
    with storage.open_file(path) as file:
        for chunk in iter(partial(file.read, 1 << 20), b""):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


def _json_checksum(value: dict[str, Any]) -> str:
    """Returns a checksum that doesn't depend on the JSON's whitespace or the order of its keys."""
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def write_index(folder: str, model_type: str, is_int8: bool, predictor: Predictor | None) -> None:
    """Write export.json into a local folder that has the export's other files."""
    crf = predictor.crf if predictor else None
    index = ExportIndex(
        format_version=FORMAT_VERSION if predictor else 1,
        model_type=model_type,
        precision="int8" if is_int8 else "float32",
        checksums={name: file_checksum(os.path.join(folder, name)) for name in storage.names_in(folder)},
        tagger=predictor.settings if predictor else None,
        crf=StoredCrf(*(scores.tolist() for scores in crf)) if crf else None,
    )
    content = msgspec.to_builtins(index)
    content[_OWN_CHECKSUM] = _json_checksum(content)
    storage.write_bytes(storage.join(folder, INDEX), dump_json(content))


def is_export(folder: str) -> bool:
    """Also true of an export that has lost its index. A graph beside a config.json is not an export."""
    names = storage.names_in(folder)
    return INDEX in names or (GRAPH in names and "config.json" not in names)


def read_index(folder: str) -> ExportIndex:
    """Returns an export's export.json."""
    content = storage.read_in(folder, INDEX)
    if content is None:
        raise InputError(
            f"{folder} is not an export: it has no {INDEX}. Make one with "
            "`maskmill-train export --model MODEL --output DIR`."
        )
    return parse_index(content, storage.join(folder, INDEX))


def parse_index(content: bytes, where: str) -> ExportIndex:
    """Returns the content of an export.json, after checking its version, schema and checksum."""
    stored = parse_json(content, where)
    check_format_version(stored.get("format_version"), FORMAT_VERSION, where)
    index = as_schema(stored, ExportIndex, where)
    checksum = stored.pop(_OWN_CHECKSUM, None)
    may_lack_checksum = index.format_version == 1
    if checksum != _json_checksum(stored) and not (checksum is None and may_lack_checksum):
        raise InputError(f"{where} is damaged: it doesn't match its own checksum. {CURE}")
    return index
