"""Run by the peer's Python: what transformers makes of some models, saved for comparison."""

import json
import sys

import numpy as np
import torch
import transformers

folder, text, *models = sys.argv[1:]
batch = {name: torch.from_numpy(values) for name, values in np.load(f"{folder}/batch.npz").items()}
for number, (kind, source) in enumerate(zip(models[::2], models[1::2], strict=True)):
    model, loading = getattr(transformers, kind).from_pretrained(source, output_loading_info=True)
    if "Token" in kind:
        del batch["token_type_ids"]
    with torch.no_grad():
        np.savez(f"{folder}/{number}.npz", *model(**batch).values())
    ids = transformers.AutoTokenizer.from_pretrained(source)(text)["input_ids"]
    print(json.dumps({"ids": ids, "odd": sorted([*loading["missing_keys"], *loading["unexpected_keys"]])}))
