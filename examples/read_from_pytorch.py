"""A dataset as PyTorch batches, with no TensorFlow: read_from_pytorch.py DATASET MODEL"""

import sys
from itertools import islice

import torch
from transformers import BertForPreTraining

from maskmill import read_batches

dataset, source = sys.argv[1:]
model = BertForPreTraining.from_pretrained(source).train()
optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

for inputs, targets in islice(read_batches(dataset, "train", 8), 3):
    ids, segments, label, has_next = map(torch.from_numpy, (*inputs, *targets))
    loss = model(
        input_ids=ids,
        token_type_ids=segments,
        attention_mask=ids != model.config.pad_token_id,
        labels=torch.where(label[..., 1] == 1, label[..., 0], -100),
        next_sentence_label=1 - has_next.long(),  # In transformers, 0 means that B follows A.
    ).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"loss {loss.item():.3f}")
