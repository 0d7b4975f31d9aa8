"""Windows: the stretches of tokens that the encoder sees, and the words that it tags in each."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tagging.settings import Pooling
from maskmill.words.arrays import concat_ranges
from maskmill.words.tokenization import TokenizedText

SPECIAL_TOKENS = 2  # Each window is encoded as `[CLS] tokens [SEP]`.


class Windows(NamedTuple):
    """Each field is (windows,). A window may hold more tokens than its words have, as context."""

    token_start: np.ndarray
    token_end: np.ndarray
    word_start: np.ndarray
    word_end: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        """The encoded length of each window, special tokens included."""
        return self.token_end - self.token_start + SPECIAL_TOKENS

    @property
    def word_counts(self) -> np.ndarray:
        return self.word_end - self.word_start

    def take(self, indices: np.ndarray | slice) -> "Windows":
        return Windows(*(field[indices] for field in self))


class WordTokens(NamedTuple):
    """The tokens whose scores are averaged for each word of some windows."""

    words: np.ndarray  # (words,): indices into the text's words
    token_counts: np.ndarray  # (words,)
    token_positions: np.ndarray  # (sum of token_counts,): indices into the flattened batch


def _slide(first_token: np.ndarray, sentence: list[int], max_tokens: int) -> Iterator[list[int]]:
    """Cover a long sentence with windows that overlap by half. Each tags the words nearest its middle."""
    token_start, token_end, word_start, word_end = sentence
    last_start = token_end - max_tokens
    starts = np.append(np.arange(token_start, last_start, max(1, max_tokens // 2)), last_start)
    overlap_middles = (starts[:-1] + starts[1:] + max_tokens) // 2
    word_bounds = [word_start, *np.searchsorted(first_token, overlap_middles).tolist(), word_end]
    for start, first_word, end_word in zip(starts.tolist(), word_bounds, word_bounds[1:], strict=False):
        if first_word < end_word:
            yield [start, start + max_tokens, first_word, end_word]


def _context_tokens(text: TokenizedText, context: int, max_tokens: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns how many tokens of its document's other sentences each sentence sees before it, and after."""
    token_bounds = text.first_token[text.sentence_bounds]
    sentences = np.arange(len(token_bounds) - 1)
    document_bounds = np.searchsorted(text.sentence_bounds, text.document_bounds)  # In sentences.
    document = np.searchsorted(document_bounds, sentences, "right") - 1
    first_seen = np.maximum(sentences - context, document_bounds[document])
    end_seen = np.minimum(sentences + 1 + context, document_bounds[document + 1])
    before = token_bounds[:-1] - token_bounds[first_seen]
    after = token_bounds[end_seen] - token_bounds[1:]

    # The two sides share the spare tokens equally, unless one needs less than half.
    spare = np.maximum(max_tokens - np.diff(token_bounds), 0)
    before = np.minimum(before, np.maximum(spare // 2, spare - after))
    after = np.minimum(after, spare - before)
    return before, after


def make_windows(text: TokenizedText, max_length: int, context: int) -> Windows:
    """Returns a window for each sentence, with as much as fits of `context` sentences on either side.

    A sentence that is too long gets several windows. Every word is tagged once, and in order.
    """
    max_tokens = max_length - SPECIAL_TOKENS
    word_bounds = text.sentence_bounds
    token_bounds = text.first_token[word_bounds]
    before, after = _context_tokens(text, context, max_tokens) if context else (0, 0)
    sentences = Windows(
        token_bounds[:-1] - before, token_bounds[1:] + after, word_bounds[:-1], word_bounds[1:]
    )
    is_too_long = sentences.lengths > max_length
    if not is_too_long.any():
        return sentences

    rows: list[list[int]] = []
    for sentence, too_long in zip(np.transpose(sentences).tolist(), is_too_long, strict=True):
        rows += _slide(text.first_token, sentence, max_tokens) if too_long else [sentence]
    return Windows(*np.transpose(rows))


def write_windows(
    batch: Mapping[str, np.ndarray],
    inputs: Mapping[str, np.ndarray],
    windows: Windows,
    offsets: np.ndarray,
    special: SpecialTokens,
) -> None:
    """Copy each window of the per-token `inputs` into the flat arrays of `batch`, from its offset on."""
    token_counts = windows.token_end - windows.token_start
    source = concat_ranges(windows.token_start, token_counts)
    target = concat_ranges(offsets + 1, token_counts)
    for name, values in inputs.items():
        batch[name][target] = values[source]
    batch["input_ids"][offsets] = special.cls
    batch["input_ids"][offsets + 1 + token_counts] = special.sep


def locate_words(
    first_token: np.ndarray, windows: Windows, offsets: np.ndarray, pooling: Pooling
) -> WordTokens:
    """Returns where the words of these windows are in a batch that `write_windows` filled."""
    word_counts = windows.word_counts
    words = concat_ranges(windows.word_start, word_counts)
    token_start = first_token[words]
    if pooling == "mean":
        token_end = np.minimum(first_token[words + 1], np.repeat(windows.token_end, word_counts))
    else:
        token_end = token_start + 1
    token_counts = token_end - token_start
    text_to_batch = np.repeat(offsets + 1 - windows.token_start, word_counts)
    return WordTokens(words, token_counts, concat_ranges(token_start + text_to_batch, token_counts))
