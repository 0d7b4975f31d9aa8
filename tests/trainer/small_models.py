"""Small random models of every family."""

from maskmill.tokenizer.files import load_tokenizer

FAMILIES = "bert", "roberta", "xlm-roberta", "camembert", "distilbert", "modernbert", "electra", "deberta-v2"
DISTINCT = "bert", "roberta", "distilbert", "modernbert", "electra", "deberta-v2"  # Not only in name.
_SHAPE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
_HABITS = {"modernbert": {"local_attention": 6, "global_attn_every_n_layers": 2}}
_HABITS["electra"] = {"embedding_size": 8}
_HABITS["deberta-v2"] = {
    "relative_attention": True,
    "share_att_key": True,
    "pos_att_type": "p2c|c2p",
    "position_biased_input": False,
    "position_buckets": 8,
    "max_relative_positions": 12,
    "norm_rel_ebd": "layer_norm",
    "conv_kernel_size": 3,
}
_HABITS |= {name: {"type_vocab_size": 1, "pad_token_id": 0} for name in FAMILIES[1:4]}


def stored(family, vocab, **changes):
    from trainer.models.families import FAMILIES as KINDS
    from trainer.models.folder import StoredModel

    tokenizer, (kind,) = load_tokenizer(str(vocab)), [kind for kind in KINDS if kind.model_type == family]
    sizes = {"vocab_size": len(tokenizer.pieces), "max_position_embeddings": 32, "initializer_range": 0.2}
    return StoredModel("new", kind(**_SHAPE | sizes | _HABITS.get(family, {}) | changes), tokenizer)


def write(folder, family, vocab, **changes):
    from trainer.models.folder import write_model
    from trainer.models.weights import named_weights, snapshot
    from trainer.pretraining.model import PretrainingModel

    new = stored(family, vocab, **changes)
    model = PretrainingModel.load(new)
    write_model(str(folder), new.config, new.tokenizer, snapshot(named_weights(model)), model.head_config())
    return folder
