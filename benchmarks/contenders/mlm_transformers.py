"""The speed of transformers' masked-LM training of a stored model, uncompiled, on rows of 128 tokens."""

import sys
import time

import torch
from transformers import AutoModelForMaskedLM

folder = sys.argv[1]
batch_size, steps = map(int, sys.argv[2:4])
device = "cuda" if torch.cuda.is_available() else "cpu"
model = AutoModelForMaskedLM.from_pretrained(folder).to(device).train()
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
ids = torch.randint(5, model.config.vocab_size, (batch_size, 128), device=device)
labels = torch.where(torch.rand(ids.shape, device=device) < 0.15, ids, -100)


def train(count: int) -> None:
    for _ in range(count):
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            loss = model(ids, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    loss.item()  # Waits for the device.


train(steps // 2)
started = time.perf_counter()
train(steps // 2)
print(f"transformers: {steps // 2 * ids.numel() / (time.perf_counter() - started):,.0f} tokens/s")
