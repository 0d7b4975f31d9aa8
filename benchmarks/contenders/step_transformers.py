"""transformers at its fastest: FlashAttention if it is installed, fused AdamW, and on a GPU torch.compile."""

import json
import sys
import time

import torch
import transformers

from benchmarks.contenders.made_up import masked_batch
from benchmarks.race import report, say

started = time.perf_counter()
job = json.loads(sys.argv[1])
device = "cuda" if torch.cuda.is_available() else "cpu"
has_flash = device == "cuda" and transformers.utils.is_flash_attn_2_available()
attention = "flash_attention_2" if has_flash else "sdpa"
# With sparse_prediction, ModernBERT scores only the selected positions, as maskmill does.
config = transformers.AutoConfig.for_model(**job["config"], sparse_prediction=True)
model = (
    transformers.AutoModelForMaskedLM.from_config(config, attn_implementation=attention).to(device).train()
)
forward = torch.compile(model) if device == "cuda" else model
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
ids, selected = (
    torch.from_numpy(array).to(device) for array in masked_batch(job["shape"], config.vocab_size)
)
ids = ids.long()
say(f"{torch.cuda.get_device_name() if device == 'cuda' else 'CPU'}. Attention: {attention}")
while True:
    for _ in range(job["steps"]):
        with torch.autocast(device, torch.bfloat16, enabled=job["precision"] == "bfloat16"):
            loss = forward(input_ids=ids, labels=ids.where(selected, -100)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    assert loss.isfinite().item()
    seconds = time.perf_counter() - started
    report(tokens=job["steps"] * ids.numel() / seconds, seconds=seconds)
    started = time.perf_counter()
