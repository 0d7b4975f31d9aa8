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
        | Receive(search.homes, search.remove)
    )


@beam.ptransform_fn
def DropDuplicates(batches: beam.PCollection, search: DuplicateSearch) -> beam.PCollection:
    exact = batches | Step("Hash documents", search.send_home) | Receive(search.homes, search.drop_exact)
    if search.options.dedup == "exact":
        return exact
    return (
        exact
        | Receive(search.buckets, search.find_candidates)
        | Receive(search.asking, search.ask)
        | Receive(search.lending, search.lend)
        | Receive(search.comparing, search.drop_near)
    )


@beam.ptransform_fn
def NameKeptTwins(parcels: beam.PCollection, search: DuplicateSearch) -> beam.PCollection:
    for hop in range(HOPS):
        parcels |= Receive(search.following(hop), search.follow, hop)
    return parcels
