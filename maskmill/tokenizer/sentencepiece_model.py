"""Reading a SentencePiece model file.

sentencepiece's own generated classes need a newer protobuf than Beam allows, so one field is read by number.
"""

from typing import NamedTuple

import sentencepiece
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

# From sentencepiece_model.proto.
_NORMALIZER_FIELD = 3
_CHARACTER_MAP_FIELD = 2


class Piece(NamedTuple):
    text: str
    score: float
    is_control: bool


class SentencePieceModel(NamedTuple):
    pieces: list[Piece]
    unknown_id: int
    character_map: bytes  # The compiled normalization rules.


def _field(message: bytes, number: int) -> bytes:
    """Returns a field of a serialized message, or no bytes if it has none."""
    fields = UnknownFieldSet(Empty.FromString(message))
    return next((field.data for field in fields if field.field_number == number), b"")


def parse_model(content: bytes) -> SentencePieceModel:
    """Raises RuntimeError if `content` is no such model."""
    model = sentencepiece.SentencePieceProcessor(model_proto=content)
    pieces = [
        Piece(model.id_to_piece(id), model.get_score(id), model.is_control(id)) for id in range(len(model))
    ]
    character_map = _field(_field(content, _NORMALIZER_FIELD), _CHARACTER_MAP_FIELD)
    return SentencePieceModel(pieces, model.unk_id(), character_map)
