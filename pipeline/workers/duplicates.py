"""Dropping duplicates, with no process holding more than its part of the corpus.

A document's home is the part that the hash of its tokens names, so equal documents meet there, and the one
with the least id stays. For near duplicates, the hash is also a rank. Only hashes go to the MinHash buckets,
where each document learns of the bucket's first few: its candidates. Its home borrows their tokens, once for
all its documents, and drops it if one is in fact similar enough. That twin may have been dropped too, so
the row for `dropped/` follows the twins to one that was kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from maskmill.corpus.document import Document
from maskmill.sampling.random_stream import scramble
from maskmill.sampling.windows import document_hashes
from pipeline.curation import minhash
from pipeline.curation.arrays import distinct, distinct_pairs, look_up, slices
from pipeline.curation.options import CurationOptions
from pipeline.curation.tokenized import TokenizedBatch
from pipeline.workers.dropping import DROPPED, OPENING, DroppedList
from pipeline.workers.parcels import Group, Parcel
from pipeline.workers.route import Route

HOPS = 6  # How far a row follows twins. As ranks are random, longer chains are very rare.
_CANDIDATES = 2  # Of each bucket. A fixed number keeps the work on a huge cluster linear.
_BUCKET_PARTS = 4  # For each home, as the buckets of short documents outweigh their tokens.
_TOKENS_AT_ONCE = 1 << 16
_TOKENS_A_BATCH = 2 << 20
_NO_TWIN = np.iinfo(np.uint64).max
_DOCUMENT = np.dtype([("id", "O"), ("opening", "O"), ("tokens", "O"), ("length", "<i8"), ("hash", "<u8")])
_NO_PAIRS = np.zeros((0, 2), np.uint64)


@dataclass(frozen=True)
class DuplicateSearch:
    options: CurationOptions
    parts: int
    token_type: np.dtype
    dropped: DroppedList

    @property
    def homes(self) -> Route:
        return Route("Drop exact duplicates", self.parts)

    @property
    def buckets(self) -> Route:
        return Route("Find candidates", _BUCKET_PARTS * self.parts)

    @property
    def asking(self) -> Route:
        return Route("Ask for candidates", self.parts)

    @property
    def lending(self) -> Route:
        return Route("Lend candidates", self.parts)

    @property
    def comparing(self) -> Route:
        return Route("Drop near duplicates", self.parts)

    def following(self, hop: int) -> Route:
        return Route(f"Follow twins {hop + 1}", self.parts)

    def _tokens(self, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.frombuffer(b"".join(documents["tokens"]), self.token_type), documents["length"]

    def _batches(self, documents: np.ndarray) -> Iterator[TokenizedBatch]:
        for part in slices(documents["length"], _TOKENS_A_BATCH):
            named = list(map(Document, documents["id"][part], documents["opening"][part]))
            yield TokenizedBatch(named, *self._tokens(documents[part]))

    def send_home(self, batch: TokenizedBatch) -> Iterator[Parcel]:
        documents = np.empty(len(batch.documents), _DOCUMENT)
        documents["id"] = [document.id for document in batch.documents]
        documents["opening"] = [document.text[:OPENING] for document in batch.documents]
        content, ends = batch.tokens.tobytes(), np.cumsum(batch.lengths) * batch.tokens.itemsize
        documents["tokens"] = np.array([content[a:b] for a, b in pairwise([0, *ends.tolist()])], object)
        documents["length"] = batch.lengths
        # Scrambled, or the twin of least hash, which is kept, would tend to be held out for validation.
        documents["hash"] = scramble(document_hashes(batch.tokens, batch.lengths))
        return self.homes.send(documents, documents["hash"])

    def drop_exact(self, group: Group) -> Iterator[TokenizedBatch | Parcel]:
        first: dict[bytes, tuple] = {}
        count = 0
        for documents in self.homes.received(group):
            count += len(documents)
            for document in documents.tolist():
                first[document[2]] = min(document, first.get(document[2], document))
        if count > len(first):
            yield from self._list_copies(group, first)
        kept = np.array(list(first.values()), _DOCUMENT)
        if self.options.dedup == "exact":
            yield from self._batches(kept)
            return
        kept = kept[np.argsort(kept["hash"])]
        yield from self._send_to_buckets(kept)
        yield self.lending.hand_on(group, "documents", kept)
        yield self.comparing.hand_on(group, "documents", kept)

    def _list_copies(self, group: Group, first: dict[bytes, tuple]) -> Iterator[Parcel]:
        unseen = set(first)  # A copy may even have the same id.
        for documents in self.homes.received(group):
            copies = []
            for id, opening, tokens, _, hash in documents.tolist():
                if tokens in unseen and (id, opening) == first[tokens][:2]:
                    unseen.remove(tokens)
                else:
                    copies.append((id, "exact_duplicate", first[tokens][0], opening, hash))
            yield from self._follow(0 if self.options.dedup == "near" else HOPS, np.array(copies, DROPPED))

    def _send_to_buckets(self, documents: np.ndarray) -> Iterator[Parcel]:
        width = minhash.band_width(self.options.dedup_threshold)
        weights = documents["length"] + minhash.BINS
        for batch in slices(weights, 4 * _TOKENS_A_BATCH):
            entries = []
            for part in (documents[batch][part] for part in slices(weights[batch], _TOKENS_AT_ONCE)):
                buckets, owners = minhash.buckets(minhash.sketch(*self._tokens(part)), width)
                entries.append(np.column_stack([buckets, part["hash"][owners]]))
            rows = np.concatenate(entries)
            yield from self.buckets.send(rows, rows[:, 0] >> 32)

    def find_candidates(self, group: Group) -> Iterator[Parcel]:
        """From rows of (bucket, document) to rows of (candidate, document)."""
        leaders = _NO_PAIRS
        for entries in self.buckets.received(group):
            leaders = distinct_pairs(np.concatenate([leaders, entries]))
            is_late = leaders[_CANDIDATES:, 0] == leaders[:-_CANDIDATES, 0]
            leaders = np.delete(leaders, np.flatnonzero(is_late) + _CANDIDATES, axis=0)
        is_shared = leaders[1:, 0] == leaders[:-1, 0]
        if not is_shared.any():
            return
        leaders = leaders[np.append(is_shared, False) | np.append(False, is_shared)]
        for entries in self.buckets.received(group):
            at, found = look_up(leaders[:, 0], entries[:, 0])
            for place in range(_CANDIDATES):
                pairs = np.column_stack([leaders[at[found] + place, 1], entries[found, 1]])
                pairs = pairs[pairs[:, 0] < pairs[:, 1]]
                yield from self.asking.send(pairs, pairs[:, 1])

    def ask(self, group: Group) -> Iterator[Parcel]:
        """Sends rows of (candidate, the home that wants it)."""
        pairs = _NO_PAIRS
        for more in self.asking.received(group):
            pairs = distinct_pairs(np.concatenate([pairs, more]))
        yield self.comparing.hand_on(group, "pairs", pairs)
        wanted = distinct(pairs[:, 0])
        yield from self.lending.send(np.column_stack([wanted, np.full_like(wanted, group.part)]), wanted)

    def lend(self, group: Group) -> Iterator[Parcel]:
        for requests in self.lending.received(group):
            documents = next(group["documents"])
            yield from self.comparing.send(
                documents[look_up(documents["hash"], requests[:, 0])[0]], requests[:, 1]
            )

    def drop_near(self, group: Group) -> Iterator[TokenizedBatch | Parcel]:
        documents, pairs = next(group["documents"]), next(group["pairs"], _NO_PAIRS)
        rows = np.empty(len(documents), DROPPED)
        rows["id"], rows["opening"] = documents["id"], documents["opening"]
        rows["reason"], rows["kept_hash"] = "near_duplicate", _NO_TWIN
        for lent in self.comparing.received(group):
            lent = lent[np.argsort(lent["hash"])]
            at, found = look_up(lent["hash"], pairs[:, 0])
            self._compare(documents, look_up(documents["hash"], pairs[found, 1])[0], lent, at[found], rows)
        has_twin = rows["kept_hash"] != _NO_TWIN
        if has_twin.any():
            yield self.following(0).hand_on(
                group, "dropped here", (documents["hash"][has_twin], rows[has_twin])
            )
            yield from self._follow(0, rows[has_twin])
        yield from self._batches(documents[~has_twin])

    def _compare(
        self, documents: np.ndarray, ours: np.ndarray, lent: np.ndarray, theirs: np.ndarray, rows: np.ndarray
    ) -> None:
        """Give each document's row its twin of least hash. `ours` and `theirs` index the pairs' two sides."""
        for part in slices(documents["length"][ours] + lent["length"][theirs], 2 * _TOKENS_AT_ONCE):
            is_open = lent["hash"][theirs[part]] < rows["kept_hash"][ours[part]]
            at, candidates = ours[part][is_open], lent[theirs[part][is_open]]
            similarity = minhash.jaccard(self._tokens(documents[at]), self._tokens(candidates))
            similar = np.flatnonzero(similarity >= self.options.dedup_threshold)
            best = similar[np.unique(at[similar], return_index=True)[1]]  # Pairs are sorted by candidate.
            rows["kept"][at[best]], rows["kept_hash"][at[best]] = (
                candidates["id"][best],
                candidates["hash"][best],
            )

    def _follow(self, hop: int, rows: np.ndarray) -> Iterator[Parcel]:
        return (
            self.dropped.add_rows(rows) if hop == HOPS else self.following(hop).send(rows, rows["kept_hash"])
        )

    def follow(self, hop: int, group: Group) -> Iterator[Parcel]:
        """At the home of each row's twin, which knows whether that was dropped too."""
        hashes, twins = next(group["dropped here"], (np.zeros(0, np.uint64), np.zeros(0, DROPPED)))
        if len(hashes) and hop + 1 < HOPS:
            yield self.following(hop + 1).hand_on(group, "dropped here", (hashes, twins))
        for rows in self.following(hop).received(group):
            at, goes_on = look_up(hashes, rows["kept_hash"])
            yield from self.dropped.add_rows(rows[~goes_on])
            rows, further = rows[goes_on], twins[at[goes_on]]
            rows["kept"], rows["kept_hash"] = further["kept"], further["kept_hash"]
            yield from self._follow(hop + 1, rows)
