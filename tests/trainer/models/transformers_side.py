"""Run by the peer's Python. It saves a small random model of each family, with each head, and then says what
it makes of those and of the folders that it is given, a line at a time.
"""

import json
import sys

import numpy as np
import torch
import transformers

folder, vocab_size = sys.argv[1], int(sys.argv[2])
batch = {name: torch.from_numpy(values) for name, values in np.load(f"{folder}/batch.npz").items()}
SHAPE = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 24}
SHAPE |= {"vocab_size": vocab_size, "max_position_embeddings": 48, "pad_token_id": 0, "num_labels": 3}
HABITS = {
    "bert": {"hidden_act": "gelu_new"},
    "roberta": {"type_vocab_size": 1},
    "xlm-roberta": {"type_vocab_size": 1, "hidden_act": "relu"},
    "camembert": {"type_vocab_size": 1, "layer_norm_eps": 1e-2},
    "distilbert": {"hidden_dim": 24},
    "modernbert": {"local_attention": 6, "global_attn_every_n_layers": 2, "local_rope_theta": 50.0}
    | dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 2),
    "electra": {"embedding_size": 8},
    # The rows of the batch are longer than the buckets reach. Version 3 has no convolution.
    "deberta-v2": {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
    | {"position_buckets": 8, "max_relative_positions": 20, "position_biased_input": False}
    | {"norm_rel_ebd": "layer_norm", "conv_kernel_size": 3, "conv_act": "gelu"},
}
WITH_SEGMENTS = [("bert", "lm"), ("electra", "lm")]


def kind_of(family, head):
    pretraining = "PreTraining" if family == "bert" else "MaskedLM"
    return getattr(transformers, f"AutoModelFor{'TokenClassification' if head == 'tagger' else pretraining}")


def report(family, head, source):
    model, loading = kind_of(family, head).from_pretrained(source, output_loading_info=True)
    inputs = {
        name: v for name, v in batch.items() if name != "token_type_ids" or (family, head) in WITH_SEGMENTS
    }
    with torch.no_grad():
        outputs = [output.tolist() for output in model(**inputs).values()]
    odd = sorted([*loading["missing_keys"], *loading["unexpected_keys"]])
    return {"outputs": outputs, "odd": odd}


torch.manual_seed(0)
for family, habits in HABITS.items():
    for head in ("lm", "tagger"):
        model = kind_of(family, head).from_config(transformers.AutoConfig.for_model(family, **SHAPE | habits))
        for weight in model.parameters():  # Biases and norms too, so that none can be mislaid unseen.
            weight.data += 0.2 * torch.randn_like(weight)
        model.save_pretrained(f"{folder}/{family}-{head}")
print("saved", flush=True)
for line in sys.stdin:
    family, head, source, text = json.loads(line)
    ids = transformers.AutoTokenizer.from_pretrained(source)(text)["input_ids"] if text else None
    print(json.dumps(report(family, head, source) | {"ids": ids}), flush=True)
