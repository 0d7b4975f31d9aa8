"""`MakeRecords` at the end of your own Beam pipeline: own_beam_pipeline.py JSONL TOKENIZER OUTPUT"""

import json
import sys

import apache_beam as beam

from pipeline import MakeRecords

source, tokenizer, output = sys.argv[1:]

# FnApiRunner is the local runner that downloads nothing. Any other runner works too.
with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
    (
        pipeline
        | beam.io.ReadFromText(source)
        | beam.Map(lambda line: json.loads(line)["text"])
        | "Drop stubs" >> beam.Filter(lambda text: len(text) > 200)
        | MakeRecords(output, tokenizer, sequence_length=64, shards=2)
        | beam.Map(print)
    )
