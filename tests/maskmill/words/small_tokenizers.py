"""A small tokenizer of each kind, with a few pieces of Latin, kana, Thai and Hangul."""

import json
import string
import unicodedata

from maskmill.tokenizer.definitions import bert_definition
from maskmill.tokenizer.tokenizer import Tokenizer

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_LETTERS = (
    "きのうミナトさんがかソラマチへ行った。東京ไปกรุงเทพมา서울에é"
    + string.ascii_letters
    + string.digits
    + ".,'-"
)
_LONGER = ["きのう", "さん", "ミナト", "กรุง", "เทพ", "the", "에서"]


def _tokenizer(model, pre_tokenizer, normalizer=None):
    parts = {"model": model, "pre_tokenizer": pre_tokenizer, "normalizer": normalizer}
    return Tokenizer(json.dumps({"version": "1.0", "added_tokens": [], **parts}).encode(), model["type"])


def word_piece(lowercase):
    plain = [unicodedata.normalize("NFD", piece) if lowercase else piece for piece in [*_LETTERS, *_LONGER]]
    pieces = dict.fromkeys([*"".join(plain), *plain])
    return Tokenizer(
        bert_definition([*_SPECIAL, *pieces, *(f"##{p}" for p in pieces)], lowercase), "WordPiece"
    )


def byte_level():
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    letter = {byte: chr(byte) for byte in visible} | {byte: chr(256 + n) for n, byte in enumerate(hidden)}
    # One merge joins the end of a character to the start of the next.
    merges = [[letter[a], letter[b]] for a, b in (b" t", b"he", "ミナ".encode()[2:4])]
    pieces = [*_SPECIAL, *letter.values(), *map("".join, merges)]
    model = {"type": "BPE", "vocab": {piece: n for n, piece in enumerate(pieces)}, "merges": merges}
    return _tokenizer(model, {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True})


def sentence_piece():
    pieces = [*_SPECIAL, "▁", "▁the", "▁東京", *_LETTERS, *_LONGER]
    model = {"type": "Unigram", "unk_id": 1, "vocab": [[piece, -1.0] for piece in pieces]}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    return _tokenizer(model, metaspace, {"type": "NFKC"})


TOKENIZERS = {
    "cased": word_piece(False),
    "uncased": word_piece(True),
    "byte-level": byte_level(),
    "sentencepiece": sentence_piece(),
}
