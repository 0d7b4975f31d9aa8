"""From words to the token ids that the encoder sees, in windows that it has room for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.sampling.vocabulary import SpecialTokens
from pipeline.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Pieces:
    """Some words as tokens. A word is tagged at its first."""

    ids: np.ndarray  # (tokens,)
    firsts: np.ndarray  # (words,)

    def part(self, start: int, end: int, first_word: int, end_word: int) -> "Pieces":
        return Pieces(self.ids[start:end], self.firsts[first_word:end_word] - start)


def to_pieces(sentences: Sequence[Sequence[str]], tokenizer: Tokenizer) -> list[Pieces]:
    """A word with no tokens, such as a lone control character, is given the unknown token."""
    distinct = list({word: None for words in sentences for word in words})
    before = "" if tokenizer.continuation_prefix else " "  # Other tokenizers mark a word by its space.
    encoded = tokenizer.encode_each([before + word.encode(errors="replace").decode() for word in distinct])
    ids_of = {
        word: ids.tolist() or [tokenizer.special.unk] for word, ids in zip(distinct, encoded, strict=True)
    }
    result = []
    for words in sentences:
        ids: list[int] = []
        firsts = []
        for word in words:
            firsts.append(len(ids))
            ids += ids_of[word]
        result.append(Pieces(np.array(ids, np.int32), np.array(firsts, np.int32)))
    return result


def overlapping_windows(pieces: Pieces, room: int) -> list[Pieces]:
    """Windows of up to `room` tokens that overlap by half. Each tags the words nearest to its middle."""
    if len(pieces.ids) <= room:
        return [pieces]
    starts = np.append(np.arange(0, len(pieces.ids) - room, max(1, room // 2)), len(pieces.ids) - room)
    handovers = np.searchsorted(pieces.firsts, (starts[:-1] + starts[1:] + room) // 2)
    edges = [0, *handovers, len(pieces.firsts)]
    return [pieces.part(start, start + room, edges[i], edges[i + 1]) for i, start in enumerate(starts)]


def as_arrays(
    windows: Sequence[Pieces], rows: int, length: int, special: SpecialTokens
) -> dict[str, np.ndarray]:
    """`[CLS] tokens [SEP]` and padding, with where each word's first token stands, all (rows, length)."""
    ids, firsts = np.full((rows, length), special.pad, np.int32), np.zeros((rows, length), np.int32)
    ids[:, 0] = special.cls
    for row, window in enumerate(windows):
        ids[row, 1 : len(window.ids) + 1] = window.ids
        ids[row, len(window.ids) + 1] = special.sep
        firsts[row, : len(window.firsts)] = window.firsts + 1
    return {"ids": ids, "firsts": firsts}
