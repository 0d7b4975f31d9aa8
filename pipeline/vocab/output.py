"""The folder that `vocab` writes: a tokenizer, and a report of what was read."""

from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import dump_json
from maskmill.tokenizer.saving import tokenizer_files
from maskmill.tokenizer.tokenizer import Tokenizer

CORPUS_STATS = "corpus_stats.json"


def check_vocabulary_folder(folder: str, overwrite: bool) -> None:
    names = set(storage.names_in(folder))
    if not names & {"tokenizer.json", "tokenizer_config.json", "vocab.txt"}:
        return
    if CORPUS_STATS not in names:
        raise InputError(f"{folder} holds a tokenizer from elsewhere. Choose another --output.")
    if not overwrite:
        raise InputError(f"{folder} already holds a vocabulary. Choose another --output, or add --overwrite.")


def write_vocabulary(folder: str, tokenizer: Tokenizer, stats: dict[str, Any]) -> None:
    # The report goes first: it marks the folder as one that --overwrite may write to again.
    files = {CORPUS_STATS: dump_json(stats | {"pieces": len(tokenizer.pieces)})} | tokenizer_files(tokenizer)
    for name, content in files.items():
        storage.write_bytes(storage.join(folder, name), content)
