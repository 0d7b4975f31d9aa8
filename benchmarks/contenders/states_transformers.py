"""Saves each model's ids and hidden states for two excerpts of a text, one long and one padded."""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, logging

logging.set_verbosity_error()
path, folder, *models = sys.argv[1:]
text = Path(path).read_text(encoding="utf-8-sig")
for number, model in enumerate(models):
    tokenizer = AutoTokenizer.from_pretrained(model)
    batch = tokenizer(
        [text[:3000], text[3000:3700]], padding=True, truncation=True, max_length=300, return_tensors="pt"
    )
    with torch.no_grad():
        states = AutoModel.from_pretrained(model)(**batch).last_hidden_state
    np.savez(f"{folder}/{number}.npz", batch["input_ids"], batch["attention_mask"] > 0, states)
