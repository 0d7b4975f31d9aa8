"""transformers with pytorch-crf: batches sorted by length, the CRF over words, and fused AdamW."""

import json
import random
import sys
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from maskmill.annotations.tags import spans_of

source, parsed, epochs = sys.argv[1:]
train, dev = json.loads(Path(parsed).read_text())
names = sorted({tag for some in train[1] + dev[1] for tag in some})
labels = {label: number for number, label in enumerate(names)}
tokenizer = AutoTokenizer.from_pretrained(source)
encoder = AutoModel.from_pretrained(source, add_pooling_layer=False)
head = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(encoder.config.hidden_size, len(labels)))
crf = CRF(len(labels), batch_first=True)
model = torch.nn.ModuleList([encoder, head, crf])
optimizer = torch.optim.AdamW(model.parameters(), 5e-4, fused=True)


def make_batches(sentences: list[list[str]], tags: list[list[str]], size: int) -> list[list[Any]]:
    """Token ids, each word's first token, and tags, all padded."""
    encoded = tokenizer(sentences, is_split_into_words=True, truncation=True, max_length=512)
    rows = []
    for number, ids in enumerate(encoded["input_ids"]):
        firsts: dict[int, int] = {}
        for at, word in enumerate(encoded.word_ids(number)):
            if word is not None:
                firsts.setdefault(word, at)
        rows.append((ids, list(firsts.values()), [labels[tags[number][word]] for word in firsts]))
    rows.sort(key=lambda row: len(row[0]))
    return [
        [
            pad_sequence(list(map(torch.tensor, part)), True)
            for part in zip(*rows[at : at + size], strict=True)
        ]
        for at in range(0, len(rows), size)
    ]


def emissions(ids: Any, firsts: Any) -> Any:
    hidden = encoder(ids, attention_mask=ids != tokenizer.pad_token_id).last_hidden_state
    return head(hidden[torch.arange(len(ids))[:, None], firsts])


@torch.inference_mode()
def dev_f1() -> float:
    right = total = 0
    for ids, firsts, gold in dev_batches:
        for found, wanted in zip(crf.decode(emissions(ids, firsts), firsts > 0), gold.tolist(), strict=True):
            one, other = (
                set(spans_of([names[tag] for tag in tags[: len(found)]])) for tags in (found, wanted)
            )
            right, total = right + len(one & other), total + len(one) + len(other)
    return 2 * right / max(1, total)


batches, dev_batches, best = make_batches(train[0], train[1], 32), make_batches(dev[0], dev[1], 64), -1.0
steps = int(epochs) * len(batches)
schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
for _ in range(int(epochs)):
    model.train()
    for ids, firsts, gold in random.sample(batches, len(batches)):
        (-crf(emissions(ids, firsts), gold, firsts > 0, "mean")).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval()
    if (f1 := dev_f1()) > best:
        best = f1
        torch.save(model.state_dict(), Path(parsed).with_name("best.pt"))
print(json.dumps({"f1": best}))
