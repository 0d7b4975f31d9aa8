"""Making the content of a tokenizer.json from older files, in the layout that 0.23 and 1.0 both read."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.stored_json import parse_json

Definition = dict[str, Any]

BERT_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_ROBERTA_SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
LONGEST_WORD = 100  # WordPiece reads a longer word as unknown.
_STRAY_CAPITALS = 0.02  # SciBERT's uncased vocabulary has 0.2%, and bert-base-cased 27%.
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def as_bytes(definition: Definition) -> bytes:
    return json.dumps(definition, ensure_ascii=False).encode()


def added_token(number: int, content: str, special: bool) -> dict[str, Any]:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip"), False)
    return {"id": number, "content": content, **flags, "normalized": not special, "special": special}


def _start(ids: dict[str, int], special_tokens: Sequence[str]) -> Definition:
    added = [added_token(ids[token], token, special=True) for token in special_tokens if token in ids]
    return {"version": "1.0", "truncation": None, "padding": None, "added_tokens": added}


def bert_normalizer(lowercase: bool, strip_accents: bool | None, chinese: bool) -> dict[str, Any]:
    return {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": chinese,
        "strip_accents": strip_accents,
        "lowercase": lowercase,
    }


def bert_definition(pieces: Sequence[str], lowercase: bool, strip_accents: bool | None = None) -> bytes:
    ids = {piece: number for number, piece in enumerate(pieces)}
    parts = {
        "normalizer": bert_normalizer(lowercase, strip_accents, chinese=True),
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
    return as_bytes(_start(ids, BERT_SPECIAL_TOKENS) | parts)


def _lines(content: bytes, where: str) -> list[str]:
    try:
        return [line.rstrip("\r\t ") for line in content.decode("utf-8-sig").rstrip("\r\n").split("\n")]
    except UnicodeDecodeError:
        raise InputError(f"{where} is not UTF-8 text. Save it as UTF-8.") from None


def _is_cased(pieces: Sequence[str]) -> bool:
    """Return whether more than a stray few of the pieces that could begin with a capital do."""
    initials = [piece[0] for piece in pieces if piece and piece[0].lower() != piece[0].upper()]
    return sum(initial != initial.lower() for initial in initials) > _STRAY_CAPITALS * len(initials)


def from_vocab(content: bytes, name: str) -> bytes:
    """Return the definition for a vocab.txt, whose pieces show whether it is cased."""
    pieces = _lines(content, f"The vocabulary of {name}")
    return bert_definition(pieces, lowercase=not _is_cased(pieces))


def from_merges(vocab: bytes, merges: bytes, name: str) -> bytes:
    """Return the definition for RoBERTa's vocab.json and merges.txt."""
    ids = parse_json(vocab, f"vocab.json of {name}")
    lines = _lines(merges, f"merges.txt of {name}")
    parts = {
        "normalizer": None,
        "pre_tokenizer": BYTE_LEVEL,
        "post_processor": BYTE_LEVEL
        | {
            "type": "RobertaProcessing",
            "sep": ["</s>", ids.get("</s>", 0)],
            "cls": ["<s>", ids.get("<s>", 0)],
        },
        "decoder": BYTE_LEVEL,
        "model": {
            "type": "BPE",
            "vocab": ids,
            "merges": [line for line in lines if line and not line.startswith("#version")],
        },
    }
    return as_bytes(_start(ids, _ROBERTA_SPECIAL_TOKENS) | parts)


def from_sentencepiece(content: bytes, name: str) -> bytes:
    """Return the definition for DeBERTa's spm.model. Its tokenizer class adds the rest."""
    from maskmill.tokenizer.sentencepiece_model import parse_model  # Its libraries are slow to import.

    try:
        model = parse_model(content)
    except RuntimeError:
        raise InputError(f"spm.model of {name} is not a SentencePiece model. Restore it.") from None
    ids = {piece.text: number for number, piece in enumerate(model.pieces)}
    definition = _start(ids, BERT_SPECIAL_TOKENS)
    definition["added_tokens"] += [
        added_token(number, piece.text, special=True) | {"normalized": False}
        for number, piece in enumerate(model.pieces)
        if piece.is_control and piece.text not in BERT_SPECIAL_TOKENS
    ]
    character_map = base64.b64encode(model.character_map).decode()
    parts = {
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": character_map}
        if character_map
        else None,
        "pre_tokenizer": None,
        "post_processor": {
            "type": "BertProcessing",
            "sep": ["[SEP]", ids.get("[SEP]", 0)],
            "cls": ["[CLS]", ids.get("[CLS]", 0)],
        },
        "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        "model": {
            "type": "Unigram",
            "unk_id": model.unknown_id,
            "vocab": [[piece.text, piece.score] for piece in model.pieces],
        },
    }
    return as_bytes(definition | parts)
