"""Tagged sentences as training batches: grouped by length, in a few fixed shapes."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from pipeline.base.arithmetic import ceil_div
from pipeline.sampling.random_stream import RandomStream
from pipeline.sampling.vocabulary import SpecialTokens
from trainer.ner.conll import TaggedFile
from trainer.ner.model import TaggingModel
from trainer.ner.pieces import Pieces, as_arrays, to_pieces
from trainer.ner.tags import tags_of
from trainer.training.options import TrainingOptions

Example = tuple[Pieces, list[int]]

# The padding that one more shape has to save. On a CPU, compiling one takes as long as BERT-tiny needs for
# some 200,000 tokens, and a larger model for far fewer.
_TOKENS_PER_COMPILE = 50_000


def _cut_to_fit(pieces: Pieces, tags: list[str], room: int) -> Iterator[tuple[Pieces, list[str]]]:
    """A sentence that is too long is trained on in parts, cut between entities wherever that is possible."""
    edges, first = np.append(pieces.firsts, len(pieces.ids)), 0
    while first < len(tags):
        end = max(first + 1, int(np.searchsorted(edges, edges[first] + room, "right")) - 1)
        end = next((at for at in range(end, first, -1) if at == len(tags) or tags[at][0] != "I"), end)
        opening = f"B{tags[first][1:]}" if tags[first][0] == "I" else tags[first]
        part = pieces.part(edges[first], min(edges[end], edges[first] + room), first, end)
        yield part, [opening, *tags[first + 1 : end]]
        first = end


def make_examples(data: TaggedFile, model: TaggingModel) -> list[Example]:
    numbers = {label: number for number, label in enumerate(model.labels)}
    every = to_pieces([sentence.words for sentence in data.sentences], model.tokenizer)
    return [
        (part, [numbers[tag] for tag in tags])
        for sentence, pieces in zip(data.sentences, every, strict=True)
        for part, tags in _cut_to_fit(
            pieces, tags_of(sentence.spans, len(sentence.words)), model.max_length - 2
        )
    ]


def _padded_lengths(needed: list[int], rows_per_batch: int) -> np.ndarray:
    """The lengths to compile, at the least cost in padding and compiling, for batches that need these.

    `needed` is sorted.
    """
    best: dict[int, tuple[int, list[int]]] = {0: (0, [])}  # For the first n batches: a cost, and its lengths.
    for length in sorted(set(needed)):
        end = bisect_right(needed, length)
        best[end] = min(
            (cost + _TOKENS_PER_COMPILE + (end - start) * rows_per_batch * length, [*lengths, length])
            for start, (cost, lengths) in best.items()
        )
    return np.array(best[len(needed)][1])


class Batching:
    """Everything here follows from the seed. A device works on `part` rows of a batch at a time."""

    def __init__(
        self,
        examples: list[Example],
        special: SpecialTokens,
        epochs: int,
        options: TrainingOptions,
        part: int,
        one_shape: bool = False,
    ) -> None:
        self._examples, self._special, self._seed, self._size = (
            examples,
            special,
            options.seed,
            options.batch_size,
        )
        self.epochs, self.steps_in_epoch = epochs, ceil_div(len(examples), options.batch_size)
        # Row -1 stands for no example, which fills up the batch of the shortest sentences.
        lengths = np.array([*(len(pieces.ids) + 2 for pieces, _ in examples), 0])
        self._rows = np.append(np.full(-len(examples) % self._size, -1), np.arange(len(examples)))
        needed = np.sort(lengths[self._rows]).reshape(-1, self._size)[:, -1]
        shapes = needed[-1:] if one_shape else _padded_lengths(needed.tolist(), self._size * epochs)
        self._padded = shapes[np.searchsorted(shapes, lengths)]

        words = np.array([*(len(tags) for _, tags in examples), 0])
        self._room = np.zeros(shapes[-1] + 1, np.int64)  # By padded length: words a row, in the fullest part.
        for batches in map(self._epoch, range(epochs)):
            fullest = words[batches].reshape(len(batches), -1, part).sum(-1).max(-1)
            np.maximum.at(self._room, self._padded[batches].max(1), ceil_div(fullest, part))

    def _epoch(self, number: int) -> np.ndarray:
        """(steps, batch size): the examples of each step."""
        stream = RandomStream(self._seed, number)
        order = np.lexsort((stream.words(len(self._rows)), self._padded[self._rows], self._rows >= 0))
        return self._rows[order].reshape(-1, self._size)[stream.permutation(self.steps_in_epoch), ::-1]

    def widths(self) -> dict[str, int | None]:
        """Of each array, or None where it varies."""
        length = int(self._padded.max())
        widths = dict.fromkeys(("ids", "firsts", "tags"), length) | {"room": int(self._room[length])}
        return {name: width if self._padded.min() == length else None for name, width in widths.items()}

    def used_ids(self) -> np.ndarray:
        framing = [self._special.pad, self._special.cls, self._special.sep]
        return np.unique(np.concatenate([framing, *(pieces.ids for pieces, _ in self._examples)]))

    def arrays(self, start: int, first: int, count: int) -> Iterator[dict[str, np.ndarray]]:
        """Some rows of each batch after `start` steps. Only its shape matters of `room`: one cell a word."""
        epoch, skip = divmod(start, self.steps_in_epoch)
        for batch in islice(chain.from_iterable(map(self._epoch, range(epoch, self.epochs))), skip, None):
            examples = [self._examples[i] for i in batch[first : first + count] if i >= 0]
            length = self._padded[batch].max()
            arrays = as_arrays([pieces for pieces, _ in examples], count, length, self._special)
            tags = np.zeros_like(arrays["ids"])
            tags[arrays["firsts"] > 0] = [tag for _, some in examples for tag in some]
            yield arrays | {"tags": tags, "room": np.zeros((count, self._room[length]), np.int32)}
