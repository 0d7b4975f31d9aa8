"""The commonest entities of a folder from `maskmill-data tag`, in pandas: python count_entities.py FOLDER"""

import json
import sys
from pathlib import Path

import pandas

parts = sorted(Path(sys.argv[1]).glob("*.jsonl"))
rows = [json.loads(line) for part in parts for line in part.read_bytes().splitlines()]
entities = pandas.json_normalize(rows, record_path="entities", meta="id")  # One row for each mention.
counts = entities.groupby(["type", "text"])["id"].agg(mentions="size", documents="nunique")
print(counts.nlargest(20, "mentions").to_csv())
