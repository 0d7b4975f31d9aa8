"""Tokenizers in and out of Hugging Face folders."""

import json
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.hub import ReadFile, is_hub_name, read_hub_file
from pipeline.base.stored_json import dump_json, parse_json
from pipeline.tokenizer.tokenizer import Tokenizer

BERT_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
LONGEST_WORD = 100  # WordPiece reads a longer word as unknown.


def bert_definition(
    pieces: Sequence[str], lowercase: bool, strip_accents: bool | None = None, chinese: bool = True
) -> bytes:
    """The tokenizer.json of a BERT WordPiece vocabulary, in the layout that 0.23 and 1.0 both read."""
    ids = {piece: number for number, piece in enumerate(pieces)}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    definition = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": ids[t], "content": t, **flags} for t in BERT_SPECIAL_TOKENS if t in ids],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": chinese,
            "strip_accents": strip_accents,
            "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "sep": ["[SEP]", ids.get("[SEP]", 0)],
            "cls": ["[CLS]", ids.get("[CLS]", 0)],
        },
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": LONGEST_WORD,
            "vocab": ids,
        },
    }
    return json.dumps(definition, ensure_ascii=False).encode()


def _from_vocab(content: bytes, read: ReadFile, name: str) -> Tokenizer:
    try:
        lines = content.decode("utf-8-sig").rstrip("\r\n").split("\n")
    except UnicodeDecodeError:
        raise InputError(f"The vocabulary of {name} is not UTF-8 text. Save it as UTF-8.") from None
    pieces = [line.rstrip("\r\t ") for line in lines]
    config = parse_json(read("tokenizer_config.json") or b"{}", f"tokenizer_config.json of {name}")
    # With no config to say so, capitals in the vocabulary show that it is cased.
    cased = any("A" <= piece[:1] <= "Z" for piece in pieces)
    definition = bert_definition(
        pieces,
        config.get("do_lower_case", not cased),
        config.get("strip_accents"),
        config.get("tokenize_chinese_chars", True),
    )
    return Tokenizer(definition, name)


def find_tokenizer(read: ReadFile, name: str) -> Tokenizer | None:
    """The tokenizer among a folder's files."""
    if definition := read("tokenizer.json"):
        return Tokenizer(definition, name)
    if vocab := read("vocab.txt"):
        return _from_vocab(vocab, read, name)
    return None


def _read_in(folder: str, name: str) -> bytes | None:
    path = storage.join(folder, name)
    return storage.read_bytes(path) if storage.exists(path) else None


def load_tokenizer(source: str) -> Tokenizer:
    """From a hub name, a folder, a tokenizer.json or a vocab.txt."""
    names_file = source.endswith((".json", ".txt"))
    if os.path.isfile(source) or (names_file and storage.exists(source)):
        content = storage.read_bytes(source)
        if source.endswith(".json") or content.lstrip().startswith(b"{"):
            return Tokenizer(content, source)
        return _from_vocab(content, partial(_read_in, os.path.dirname(source) or "."), source)
    read = read_hub_file if is_hub_name(source) and not names_file else _read_in
    if tokenizer := find_tokenizer(partial(read, source), source):
        return tokenizer
    raise InputError(
        f"Found no tokenizer at {source}. Give a tokenizer.json, a vocab.txt, a folder with one of them, or "
        "the name of a hub model that this machine can reach, such as google-bert/bert-base-uncased."
    )


def tokenizer_files(tokenizer: Tokenizer, max_length: int = 512) -> dict[str, bytes]:
    """The files, by name, from which both maskmill and transformers load this tokenizer."""
    files = {"tokenizer.json": tokenizer.definition}
    config: dict[str, Any] = {
        f"{role}_token": tokenizer.pieces[i] for role, i in vars(tokenizer.special).items()
    }
    config |= {"tokenizer_class": "PreTrainedTokenizerFast", "model_max_length": max_length}
    normalizer = tokenizer.parsed.get("normalizer") or {}
    if normalizer.get("type") == "BertNormalizer" and tokenizer.continuation_prefix == "##":
        config |= {
            "tokenizer_class": "BertTokenizer",
            "do_lower_case": normalizer["lowercase"],
            "strip_accents": normalizer.get("strip_accents"),
            "tokenize_chinese_chars": normalizer["handle_chinese_chars"],
        }
        files["vocab.txt"] = "".join(f"{piece}\n" for piece in tokenizer.pieces).encode()
    return files | {"tokenizer_config.json": dump_json(config)}
