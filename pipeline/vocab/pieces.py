"""From word counts to WordPiece pieces.

SentencePiece learns the merges. Its mark for the start of a word maps directly to WordPiece's mark for
a continuation. It is asked for more pieces than are wanted, because many merges are only steps towards
longer ones, which WordPiece's longest-first matching never uses.
"""

import io
from collections import Counter
from collections.abc import Mapping, Set
from functools import cache
from itertools import islice

import numpy as np
import sentencepiece

from maskmill.base.arithmetic import ceil_div
from maskmill.tokenizer.definitions import BERT_SPECIAL_TOKENS, bert_definition
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.vocab.privacy import PieceFilter
from pipeline.vocab.words import stands_alone

_WORD_START = "▁"
_SURPLUS = 1.2
_ASKED_FACTORS = (2, 8)  # The merges that only rare words have are thrown away.
_PRUNING_ROUNDS = 3


def _tokenizer_of(pieces: list[str], cased: bool) -> Tokenizer:
    # Stripping accents would also strip the vowel signs of Indic scripts and Thai.
    return Tokenizer(bert_definition(pieces, lowercase=not cased, strip_accents=False), "the new vocabulary")


def alphabet(words: Mapping[str, int]) -> list[str]:
    """Return each character as a first and as a later piece, the commonest first."""
    by_count: dict[int, list[str]] = {}
    for word, count in words.items():
        by_count.setdefault(count, []).append(word)
    characters: Counter[str] = Counter()
    for count, alike in by_count.items():
        characters.update({character: count * n for character, n in Counter("".join(alike)).items()})
    ranked = sorted(characters, key=lambda character: (-characters[character], character))
    return [piece for c in ranked for piece in ([c] if stands_alone(c) else [c, f"##{c}"])]


def _merges(words: Mapping[str, int], count: int) -> list[str]:
    """Return up to `count` pieces of several characters, in the order they were learned."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{n}" for word, n in words.items()),
        model_writer=model,
        input_format="tsv",
        model_type="bpe",
        vocab_size=count + 2 * len(set("".join(words))) + 8,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        split_by_unicode_script=False,
        split_by_number=False,
        max_sentencepiece_length=24,
        num_threads=1,
        minloglevel=2,
    )
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [
        learned.id_to_piece(i)
        for i in range(len(learned))
        if not (learned.is_control(i) or learned.is_unknown(i))
    ]
    pieces = [
        p[1:] if p.startswith(_WORD_START) else f"##{p}" for p in pieces if len(p.lstrip(_WORD_START)) > 1
    ]
    return pieces[:count]


def _allowed_merges(words: Mapping[str, int], count: int, piece_filter: PieceFilter) -> list[str]:
    """Return the first `count` merges that the filter allows, or as many as there are."""
    allows = cache(piece_filter.allows)
    for factor in _ASKED_FACTORS:
        asked = int(count * factor)
        merges = _merges(words, asked)
        allowed = list(islice(filter(allows, merges), count))
        if len(allowed) == count or len(merges) < asked:
            break
    return allowed


def uses_of_pieces(tokenizer: Tokenizer, words: Mapping[str, int]) -> np.ndarray:
    """Return (V,): how often each piece would stand in the corpus."""
    ids, lengths = tokenizer.encode(list(words))
    return np.bincount(ids, np.repeat(np.fromiter(words.values(), np.int64), lengths), len(tokenizer.pieces))


def learn_tokenizer(counts: Mapping[str, int], size: int, cased: bool, rare: Set[str]) -> Tokenizer:
    """Return a tokenizer of at most `size` pieces, none of which gives a `rare` word away.

    The special tokens come first. The same counts give the same pieces.
    """
    words = dict(sorted(counts.items()))
    fixed = [*BERT_SPECIAL_TOKENS, *alphabet(words)[: 2 * (size - len(BERT_SPECIAL_TOKENS)) // 3]]
    room = size - len(fixed)
    words = {word: n for word, n in words.items() if len(word) > 1 and _WORD_START not in word}
    merges = _allowed_merges(words, int(room * _SURPLUS), PieceFilter(words, rare)) if words else []
    for rounds_left in range(_PRUNING_ROUNDS, 0, -1):  # In rounds, as each removal changes the others' uses.
        if (surplus := len(merges) - room) > 0:
            uses = uses_of_pieces(_tokenizer_of(fixed + merges, cased), words)[len(fixed) :]
            kept = np.argsort(-uses, kind="stable")[: len(merges) - ceil_div(surplus, rounds_left)]
            merges = [merges[i] for i in np.sort(kept)]
    return _tokenizer_of(fixed + merges, cased)
