"""A dataset for each hour of Pub/Sub: from_pubsub.py SUBSCRIPTION TOKENIZER OUTPUT [Beam options]"""

import sys

import apache_beam as beam

from pipeline import MakeRecords

subscription, tokenizer, output, *flags = sys.argv[1:]

with beam.Pipeline(argv=["--streaming", *flags]) as pipeline:
    (
        pipeline
        | beam.io.ReadFromPubSub(subscription=subscription)
        | beam.Map(lambda message: message.decode(errors="replace"))
        | beam.WindowInto(beam.window.FixedWindows(3600))
        | MakeRecords(output, tokenizer, shards=1, dedup="exact")
    )
