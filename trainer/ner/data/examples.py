"""Training examples: windows of tokens, with the encoder's inputs and the head's targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.tagging.features import encoder_inputs, word_features
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.windows import SPECIAL_TOKENS, Windows, make_windows
from maskmill.words.arrays import row_starts
from maskmill.words.tokenization import TokenizedText
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.supervision import Supervision
from trainer.ner.data.tokenized_files import TokenizedFiles

if TYPE_CHECKING:
    from trainer.ner.model.tagging_model import TaggingModel

_NEVER_CUT = 64  # Tokens.
_UNCUT_SHARE = 0.995  # Of the sentences.


@dataclass(frozen=True)
class Examples:
    """Some text, and the windows of it that are examples."""

    inputs: dict[str, np.ndarray]  # Each has a value for each token.
    targets: dict[str, np.ndarray]  # Each has a row for each word.
    first_token: np.ndarray  # (words + 1,): each word's first token, and then the number of tokens
    windows: Windows

    def __len__(self) -> int:
        return len(self.windows.token_start)

    def take(self, indices: np.ndarray) -> "Examples":
        return replace(self, windows=self.windows.take(indices))


def concatenate(parts: Sequence[Examples]) -> Examples:
    """Returns all the examples, with zeros for the targets that a part lacks."""
    if len(parts) == 1:
        return parts[0]
    token_counts = np.array([part.first_token[-1] for part in parts])
    word_counts = np.array([len(part.first_token) - 1 for part in parts])
    word_starts = row_starts(word_counts)

    targets: dict[str, np.ndarray] = {}
    first_tokens = []
    windows = []
    for part, token_start, word_start in zip(parts, row_starts(token_counts), word_starts, strict=True):
        for name, rows in part.targets.items():
            if name not in targets:
                targets[name] = np.zeros((word_counts.sum(), *rows.shape[1:]), rows.dtype)
            targets[name][word_start : word_start + len(rows)] = rows
        first_tokens.append(part.first_token[:-1] + token_start)
        windows.append(np.add(np.transpose(part.windows), [token_start, token_start, word_start, word_start]))
    return Examples(
        inputs={name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs},
        targets=targets,
        first_token=np.concatenate([*first_tokens, [token_counts.sum()]]),
        windows=Windows(*np.concatenate(windows).T),
    )


def _most_tokens(supervision: Supervision, settings: TaggerSettings) -> int:
    """Returns the length above which a sentence is cut. The longest few would slow down every step."""
    limit = settings.max_length - SPECIAL_TOKENS
    text = supervision.text
    usual = np.quantile(np.diff(text.first_token[text.sentence_bounds]), _UNCUT_SHARE, method="higher")
    return min(limit, max(_NEVER_CUT, int(usual)))


def _example_bounds(supervision: Supervision, most_tokens: int) -> np.ndarray:
    """Returns the sentence bounds, less those inside a span, plus cuts where a sentence is too long."""
    first_token = supervision.text.first_token
    sentence_bounds = supervision.text.sentence_bounds
    continues_span = supervision.continues_span()
    bounds = [0]
    for end in sentence_bounds[~continues_span[sentence_bounds]][1:].tolist():
        start = bounds[-1]
        while first_token[end] - first_token[start] > most_tokens and end - start > 1:
            last_that_fits = int(np.searchsorted(first_token, first_token[start] + most_tokens, "right")) - 1
            latest_cut = max(start + 1, last_that_fits)
            cuts_outside_spans = (word for word in range(latest_cut, start, -1) if not continues_span[word])
            start = next(cuts_outside_spans, latest_cut)
            bounds.append(start)
        bounds.append(end)
    return np.array(bounds)


@dataclass(frozen=True)
class Student:
    """The tagger that is being trained, and the one that it continues from, if any."""

    model: "TaggingModel"
    tokenized: TokenizedFiles
    old_tagger: OldTagger | None = None

    def tokenize(self, file: AnnotatedFile) -> TokenizedText:
        return self.tokenized(file, self.model.settings.units)

    def with_old_types(self, known: Supervision) -> Supervision:
        return self.old_tagger.fill_in(known, self.model.settings.types) if self.old_tagger else known

    def examples(self, supervision: Supervision) -> Examples:
        """Returns an example for each sentence, or several for a long one."""
        settings = self.model.settings
        features = word_features(supervision.text, settings, self.model.terms)
        bounds = _example_bounds(supervision, _most_tokens(supervision, settings))
        text = replace(supervision.text, sentence_bounds=bounds)
        return Examples(
            inputs=encoder_inputs(text, features),
            targets=self.model.head.targets(replace(supervision, text=text)),
            first_token=text.first_token,
            windows=make_windows(text, settings.max_length, settings.context),
        )
