"""The folder that `vocab` writes: a tokenizer, and a report of what was read."""

from typing import Any

from maskmill.base import storage
from maskmill.base.stored_json import parse_json
from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.spec import Fingerprint, OutputSpec
from maskmill.outputs.summary import Summary
from maskmill.tokenizer.saving import tokenizer_files
from maskmill.tokenizer.tokenizer import Tokenizer

_KIND = "vocabulary"
_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt")


def _parse(content: bytes, where: str) -> Summary:
    parsed = parse_json(content, where)
    if "pieces" in parsed and "kind" not in parsed:  # Release 1.3 stored only the counts.
        return Summary(_KIND, dict.fromkeys(_FILES, Fingerprint()), parsed)
    return Summary.from_json(_KIND, content, where)


VOCABULARY = OutputSpec("a vocabulary", "corpus_stats.json", _parse, "|".join(_FILES))


def write_vocabulary(output: OutputFolder, tokenizer: Tokenizer, stats: dict[str, Any]) -> None:
    written = {}
    for name, content in tokenizer_files(tokenizer).items():
        storage.write_bytes(output.staged(name), content)
        written[name] = Fingerprint.of(output.staged(name))
    output.publish(Summary(_KIND, written, stats | {"pieces": len(tokenizer.pieces)}))
