"""spaCy's default CPU tagger: trains on one file of spans, and then reports its entities and its speed."""

import json
import random
import sys
import time
from pathlib import Path

import spacy
from spacy.training import Example

EPOCHS = 20
train, test = (json.loads(Path(path).read_text()) for path in sys.argv[1:3])
folder = Path(sys.argv[3])

if not folder.exists():
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    examples = [Example.from_dict(nlp.make_doc(text), {"entities": spans}) for text, spans in train]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, sgd=optimizer, drop=0.1)
    nlp.to_disk(folder)

found = {}
seconds = {}
for name, documents in test["corpora"].items():
    nlp = spacy.load(folder)
    started = time.process_time()
    found[name] = [
        [(each.start_char, each.end_char, each.label_) for each in doc.ents] for doc in nlp.pipe(documents)
    ]
    seconds[name] = time.process_time() - started
started = time.process_time()
for sentence in test["sentences"]:
    nlp(sentence)
latency = (time.process_time() - started) / len(test["sentences"])
print(json.dumps({"found": found, "seconds": seconds, "latency": latency}))
