"""tokenizers 0.23's WordPieceTrainer, with BERT's usual uncased settings."""

import json
import sys
import time

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

text, size, output = sys.argv[1:]
started = time.perf_counter()
tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
tokenizer.normalizer = normalizers.BertNormalizer()
tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
trainer = trainers.WordPieceTrainer(vocab_size=int(size), special_tokens=special, show_progress=False)
with open(text, encoding="utf-8") as lines:
    tokenizer.train_from_iterator((json.loads(line)["text"] for line in lines), trainer)
tokenizer.save(output)
print(time.perf_counter() - started)
