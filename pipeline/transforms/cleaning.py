"""The stages of cleaning that have to see the whole corpus."""

import apache_beam as beam

from pipeline.transforms.primitives import Receive, Step
from pipeline.workers.duplicates import HOPS, DuplicateSearch
from pipeline.workers.repeated_lines import LineSearch


@beam.ptransform_fn
def DropRepeatedLines(batches: beam.PCollection, search: LineSearch) -> beam.PCollection:
    return (
        batches
        | Step("Hash lines", search.hash_lines)
        | Receive(search.counting, search.find_repeated)
        | Receive(search.removing, search.remove)
    )


@beam.ptransform_fn
def DropDuplicates(batches: beam.PCollection, search: DuplicateSearch) -> beam.PCollection:
    exact = (
        batches
        | Step("Hash documents", search.partition)
        | Receive(search.by_content_hash, search.drop_exact)
    )
    if search.options.dedup == "exact":
        return exact
    return (
        exact
        | Receive(search.by_bucket, search.find_candidates)
        | Receive(search.candidate_pairs, search.request_candidates)
        | Receive(search.candidate_requests, search.fetch_candidates)
        | Receive(search.fetched_candidates, search.drop_near)
    )


@beam.ptransform_fn
def ResolveRepresentatives(parcels: beam.PCollection, search: DuplicateSearch) -> beam.PCollection:
    for hop in range(HOPS):
        parcels |= Receive(search.by_representative(hop), search.resolve_representatives, hop)
    return parcels
