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
names = sorted({tag for tags in train[1] + dev[1] for tag in tags})
labels = {label: number for number, label in enumerate(names)}
tokenizer = AutoTokenizer.from_pretrained(source)
encoder = AutoModel.from_pretrained(source, add_pooling_layer=False)
head = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(encoder.config.hidden_size, len(labels)))
crf = CRF(len(labels), batch_first=True)
model = torch.nn.ModuleList([encoder, head, crf])
optimizer = torch.optim.AdamW(model.parameters(), 5e-4, fused=True)


def make_batches(sentences: list[list[str]], tags: list[list[str]], size: int) -> list[list[Any]]:
    """Return batches of token ids, each word's first token, and tags, all padded."""
    encoded = tokenizer(sentences, is_split_into_words=True, truncation=True, max_length=512)
    rows = []
    for number, ids in enumerate(encoded["input_ids"]):
        first_token: dict[int, int] = {}
        for position, word in enumerate(encoded.word_ids(number)):
            if word is not None:
                first_token.setdefault(word, position)
        rows.append((ids, list(first_token.values()), [labels[tags[number][word]] for word in first_token]))
    rows.sort(key=lambda row: len(row[0]))
    return [
        [
            pad_sequence(list(map(torch.tensor, column)), True)
            for column in zip(*rows[start : start + size], strict=True)
        ]
        for start in range(0, len(rows), size)
    ]


def emissions(ids: Any, first_token: Any) -> Any:
    hidden = encoder(ids, attention_mask=ids != tokenizer.pad_token_id).last_hidden_state
    return head(hidden[torch.arange(len(ids))[:, None], first_token])


@torch.inference_mode()
def dev_f1() -> float:
    correct = 0
    total = 0
    for ids, first_token, gold in dev_batches:
        for found, wanted in zip(
            crf.decode(emissions(ids, first_token), first_token > 0), gold.tolist(), strict=True
        ):
            predicted_spans, gold_spans = (
                set(spans_of([names[tag] for tag in tags[: len(found)]])) for tags in (found, wanted)
            )
            correct += len(predicted_spans & gold_spans)
            total += len(predicted_spans) + len(gold_spans)
    return 2 * correct / max(1, total)


batches = make_batches(train[0], train[1], 32)
dev_batches = make_batches(dev[0], dev[1], 64)
best = -1.0
steps = int(epochs) * len(batches)
schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
for _ in range(int(epochs)):
    model.train()
    for ids, first_token, gold in random.sample(batches, len(batches)):
        (-crf(emissions(ids, first_token), gold, first_token > 0, "mean")).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval()
    if (f1 := dev_f1()) > best:
        best = f1
        torch.save(model.state_dict(), Path(parsed).with_name("best.pt"))
print(json.dumps({"f1": best}))
