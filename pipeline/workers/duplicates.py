"""Dropping duplicates, with no process holding more than its partition of the corpus.

1. Documents are partitioned by a hash of their tokens, so exact duplicates meet. The smallest id stays.
2. For near duplicates, only hashes go to the MinHash buckets. A document's candidates are the two
   with the smallest hashes in each of its buckets.
3. Each partition fetches its candidates' tokens, and drops a document if one is in fact similar enough.
   The similar candidate with the smallest hash is that document's representative.
4. A representative may have been dropped too, so the report of drops follows the chain to a kept one.

The documents of earlier builds come from `history.py`. They are candidates too, and are never dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from maskmill.corpus.document import Document
from maskmill.sampling.chunks import document_hashes
from maskmill.sampling.random_stream import scramble
from pipeline.curation import minhash
from pipeline.curation.arrays import distinct, distinct_pairs, look_up, slices
from pipeline.curation.options import CurationOptions
from pipeline.curation.tokenized import TokenizedBatch
from pipeline.workers.dropping import DROPPED, OPENING, DroppedList
from pipeline.workers.history import BUCKET_PARTITIONS, History
from pipeline.workers.parcels import Group, Parcel
from pipeline.workers.route import Route

HOPS = 6  # How far a chain of representatives is followed. As hashes are random, longer ones are very rare.
_CANDIDATES = 2  # Of each bucket. A fixed number keeps the work on a huge cluster of copies linear.
_TOKENS_PER_CHUNK = 1 << 16
_TOKENS_PER_BATCH = 2 << 20
_NO_REPRESENTATIVE = np.iinfo(np.uint64).max
_DOCUMENT = np.dtype([("id", "O"), ("opening", "O"), ("tokens", "O"), ("length", "<i8"), ("hash", "<u8")])
_NO_PAIRS = np.zeros((0, 2), np.uint64)


@dataclass(frozen=True)
class DuplicateSearch:
    """Each property is the route to a stage. `pipeline.transforms.cleaning` pairs it with a method."""

    options: CurationOptions
    history: History
    token_type: np.dtype
    dropped: DroppedList

    @property
    def by_content_hash(self) -> Route:
        return Route("Drop exact duplicates", self.history.partitions)

    @property
    def by_bucket(self) -> Route:
        return Route("Find candidates", BUCKET_PARTITIONS * self.history.partitions)

    @property
    def candidate_pairs(self) -> Route:
        return Route("Request candidates", self.history.partitions)

    @property
    def candidate_requests(self) -> Route:
        return Route("Fetch candidates", self.history.partitions)

    @property
    def fetched_candidates(self) -> Route:
        return Route("Drop near duplicates", self.history.partitions)

    def by_representative(self, hop: int) -> Route:
        return Route(f"Resolve representatives {hop + 1}", self.history.partitions)

    def _tokens(self, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the documents' tokens end to end, and how many each has."""
        return np.frombuffer(b"".join(documents["tokens"]), self.token_type), documents["length"]

    def _batches(self, documents: np.ndarray) -> Iterator[TokenizedBatch]:
        for batch in slices(documents["length"], _TOKENS_PER_BATCH):
            named = list(map(Document, documents["id"][batch], documents["opening"][batch]))
            yield TokenizedBatch(named, *self._tokens(documents[batch]))

    def partition(self, batch: TokenizedBatch) -> Iterator[Parcel]:
        content = batch.tokens.tobytes()
        byte_bounds = [0, *(np.cumsum(batch.lengths) * batch.tokens.itemsize).tolist()]
        documents = np.empty(len(batch.documents), _DOCUMENT)
        documents["id"] = [document.id for document in batch.documents]
        documents["opening"] = [document.text[:OPENING] for document in batch.documents]
        documents["tokens"] = np.array([content[start:end] for start, end in pairwise(byte_bounds)], object)
        documents["length"] = batch.lengths
        # Small hashes go to validation. Unscrambled, the duplicate that is kept would tend to go there.
        documents["hash"] = scramble(document_hashes(batch.tokens, batch.lengths))
        return self.by_content_hash.send_by_hash(documents, documents["hash"])

    def drop_exact(self, group: Group) -> Iterator[TokenizedBatch | Parcel]:
        kept_by_tokens: dict[bytes, tuple] = {}
        count = 0
        for documents in self.by_content_hash.received(group):
            count += len(documents)
            for tokens, document in zip(documents["tokens"], documents.tolist(), strict=True):
                kept_by_tokens[tokens] = min(document, kept_by_tokens.get(tokens, document))
        kept = np.array(list(kept_by_tokens.values()), _DOCUMENT)
        kept = kept[np.argsort(kept["hash"])]
        is_new = np.ones(len(kept), bool)
        for index, earlier_id, _ in self.history.find_documents(group.part, kept["hash"]):
            kept_by_tokens[kept["tokens"][index]] = (earlier_id, None)
            is_new[index] = False
        kept = kept[is_new]
        if count > len(kept):
            yield from self._list_exact_duplicates(group, kept_by_tokens)

        is_exact = self.options.dedup == "exact"
        stored_tokens = [b""] * len(kept) if is_exact else kept["tokens"].tolist()
        yield from self.history.write_documents(group.part, kept["hash"], kept["id"].tolist(), stored_tokens)
        if is_exact:
            yield from self._batches(kept)
            return
        yield from self._send_to_buckets(kept)
        yield self.candidate_requests.hand_on(group, "documents", kept)
        yield self.fetched_candidates.hand_on(group, "documents", kept)

    def _list_exact_duplicates(self, group: Group, kept_by_tokens: dict[bytes, tuple]) -> Iterator[Parcel]:
        not_met_yet = set(kept_by_tokens)  # A duplicate may even have the kept document's id.
        first_hop = 0 if self.options.dedup == "near" else HOPS  # Otherwise the kept copy is final.
        for documents in self.by_content_hash.received(group):
            duplicates = []
            for id, opening, tokens, _, hash in documents.tolist():
                kept_id, kept_opening, *_ = kept_by_tokens[tokens]
                if tokens in not_met_yet and (id, opening) == (kept_id, kept_opening):
                    not_met_yet.remove(tokens)
                else:
                    duplicates.append((id, "exact_duplicate", kept_id, opening, hash))
            yield from self._send_to_representatives(first_hop, np.array(duplicates, DROPPED))

    def _send_to_buckets(self, documents: np.ndarray) -> Iterator[Parcel]:
        """Sends rows of (bucket, the document's hash)."""
        band_width = minhash.band_width(self.options.dedup_threshold)
        costs = documents["length"] + minhash.BINS
        for batch in slices(costs, 4 * _TOKENS_PER_BATCH):
            entries = []
            for chunk in slices(costs[batch], _TOKENS_PER_CHUNK):
                some = documents[batch][chunk]
                buckets, owners = minhash.buckets(minhash.sketch(*self._tokens(some)), band_width)
                entries.append(np.column_stack([buckets, some["hash"][owners]]))
            rows = np.concatenate(entries)
            yield from self.by_bucket.send_by_hash(rows, rows[:, 0])

    def _least_of_each_bucket(self, group: Group) -> np.ndarray:
        """Returns sorted rows of (bucket, hash): the first `_CANDIDATES` of each bucket."""
        least = _NO_PAIRS
        for entries in self.by_bucket.received(group):
            least = distinct_pairs(np.concatenate([least, entries]))
            is_surplus = least[_CANDIDATES:, 0] == least[:-_CANDIDATES, 0]
            least = np.delete(least, np.flatnonzero(is_surplus) + _CANDIDATES, axis=0)
        return least

    def _send_pairs(self, group: Group, candidates: np.ndarray, are_earlier: bool) -> Iterator[Parcel]:
        """Pairs each document with the `candidates`, sorted rows of (bucket, hash), in its buckets."""
        for entries in self.by_bucket.received(group) if len(candidates) else ():
            bucket_starts = np.searchsorted(candidates[:, 0], entries[:, 0])
            for rank in range(_CANDIDATES):
                found = candidates.take(bucket_starts + rank, axis=0, mode="clip")
                pairs = np.column_stack([found[:, 1], entries[:, 1]])[found[:, 0] == entries[:, 0]]
                pairs = pairs[are_earlier | (pairs[:, 0] < pairs[:, 1])]
                yield from self.candidate_pairs.send_by_hash(pairs, pairs[:, 1])

    def find_candidates(self, group: Group) -> Iterator[Parcel]:
        """Sends rows of (candidate, document), as hashes, to the document's partition."""
        least = self._least_of_each_bucket(group)
        yield from self.history.write("buckets", group.part, least)
        shares_with_next = least[1:, 0] == least[:-1, 0]
        is_shared = np.append(shares_with_next, False) | np.append(False, shares_with_next)
        yield from self._send_pairs(group, least[is_shared], are_earlier=False)
        for earlier in self.history.read("buckets", group.part):
            yield from self._send_pairs(group, earlier, are_earlier=True)

    def request_candidates(self, group: Group) -> Iterator[Parcel]:
        """Sends rows of (candidate, the partition that needs it) to the candidate's partition."""
        pairs = _NO_PAIRS
        for more in self.candidate_pairs.received(group):
            pairs = distinct_pairs(np.concatenate([pairs, more]))
        yield self.fetched_candidates.hand_on(group, "pairs", pairs)
        candidates = distinct(pairs[:, 0])
        requests = np.column_stack([candidates, np.full_like(candidates, group.part)])
        yield from self.candidate_requests.send_by_hash(requests, candidates)

    def fetch_candidates(self, group: Group) -> Iterator[Parcel]:
        """Sends each requested document to the partition that asked for it."""
        for requests in self.candidate_requests.received(group):
            documents = next(group["documents"], np.zeros(0, _DOCUMENT))
            indices, is_new = look_up(documents["hash"], requests[:, 0])
            yield from self.fetched_candidates.send(documents[indices[is_new]], requests[is_new, 1])
            wanted = requests[~is_new]
            earlier = np.zeros(len(wanted), _DOCUMENT)
            for index, id, tokens in (
                self.history.find_documents(group.part, wanted[:, 0]) if len(wanted) else ()
            ):
                earlier[index] = id, "", tokens, len(tokens) // self.token_type.itemsize, wanted[index, 0]
            yield from self.fetched_candidates.send(earlier, wanted[:, 1])

    def drop_near(self, group: Group) -> Iterator[TokenizedBatch | Parcel]:
        documents = next(group["documents"])
        pairs = next(group["pairs"], _NO_PAIRS)
        rows = np.empty(len(documents), DROPPED)  # What `dropped/` would say of each document.
        rows["id"] = documents["id"]
        rows["opening"] = documents["opening"]
        rows["reason"] = "near_duplicate"
        rows["kept_hash"] = _NO_REPRESENTATIVE
        for candidates in self.fetched_candidates.received(group):
            candidates = candidates[np.argsort(candidates["hash"])]
            candidate_indices, is_here = look_up(candidates["hash"], pairs[:, 0])
            document_indices, _ = look_up(documents["hash"], pairs[is_here, 1])
            self._compare(documents, document_indices, candidates, candidate_indices[is_here], rows)

        is_dropped = rows["kept_hash"] != _NO_REPRESENTATIVE
        if is_dropped.any():
            dropped_here = documents["hash"][is_dropped], rows[is_dropped]
            yield self.by_representative(0).hand_on(group, "dropped here", dropped_here)
            yield from self._send_to_representatives(0, rows[is_dropped])
        yield from self._batches(documents[~is_dropped])

    def _compare(
        self,
        documents: np.ndarray,
        document_indices: np.ndarray,
        candidates: np.ndarray,
        candidate_indices: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        """Compare pairs, which are sorted by candidate, and note in `rows` each document's best so far."""
        costs = documents["length"][document_indices] + candidates["length"][candidate_indices]
        for chunk in slices(costs, 2 * _TOKENS_PER_CHUNK):
            indices = document_indices[chunk]
            others = candidates[candidate_indices[chunk]]
            could_improve = others["hash"] < rows["kept_hash"][indices]
            indices = indices[could_improve]
            others = others[could_improve]

            similarity = minhash.jaccard(self._tokens(documents[indices]), self._tokens(others))
            similar = np.flatnonzero(similarity >= self.options.dedup_threshold)
            _, first_of_each_document = np.unique(indices[similar], return_index=True)
            best = similar[first_of_each_document]
            rows["kept"][indices[best]] = others["id"][best]
            rows["kept_hash"][indices[best]] = others["hash"][best]

    def _send_to_representatives(self, hop: int, rows: np.ndarray) -> Iterator[Parcel]:
        if hop == HOPS:
            return self.dropped.add_rows(rows)
        return self.by_representative(hop).send_by_hash(rows, rows["kept_hash"])

    def resolve_representatives(self, hop: int, group: Group) -> Iterator[Parcel]:
        """Runs in the partition of each row's representative, which knows whether that was dropped too."""
        nothing = np.zeros(0, np.uint64), np.zeros(0, DROPPED)
        dropped_hashes, dropped_rows = next(group["dropped here"], nothing)
        if len(dropped_hashes) and hop + 1 < HOPS:
            yield self.by_representative(hop + 1).hand_on(
                group, "dropped here", (dropped_hashes, dropped_rows)
            )
        for rows in self.by_representative(hop).received(group):
            indices, was_dropped = look_up(dropped_hashes, rows["kept_hash"])
            yield from self.dropped.add_rows(rows[~was_dropped])
            rows = rows[was_dropped]
            next_links = dropped_rows[indices[was_dropped]]
            rows["kept"] = next_links["kept"]
            rows["kept_hash"] = next_links["kept_hash"]
            yield from self._send_to_representatives(hop + 1, rows)
