"""Writing a tokenizer into a Hugging Face folder."""

from maskmill.base.stored_json import dump_json
from maskmill.tokenizer import classes
from maskmill.tokenizer.classes import Config, TokenizerClass, model_kind
from maskmill.tokenizer.definitions import as_bytes
from maskmill.tokenizer.tokenizer import Tokenizer


def _class_to_save_as(tokenizer: Tokenizer, config: Config) -> tuple[TokenizerClass, Config]:
    """Return a class of transformers and its settings: a named one only if it keeps the definition."""
    definition = tokenizer.parsed
    spaced = [{"add_prefix_space": False}, {"add_prefix_space": True}]
    unigram = classes.CAMEMBERT if tokenizer.pieces[0] == "<s>NOTUSED" else classes.XLM_ROBERTA
    candidates = [(classes.BERT, classes.bert_settings(definition))] + [
        (kind, settings) for kind in (classes.ROBERTA, unigram) for settings in spaced
    ]
    candidates.append((classes.DEBERTA, {}))
    for kind, settings in candidates:
        fits = (
            kind.kind == model_kind(definition) and kind.rebuild(definition, config | settings) == definition
        )
        if fits and (kind is not classes.XLM_ROBERTA or tokenizer.special.unk == 3):  # That class assumes it.
            return kind, settings
    return classes.PLAIN, {}


def tokenizer_files(tokenizer: Tokenizer, max_length: int = 512, segments: bool = True) -> dict[str, bytes]:
    """Return the files, by name, from which both maskmill and transformers load this tokenizer.

    `segments` is whether the model takes token_type_ids.
    """
    config: Config = {f"{role}_token": tokenizer.pieces[i] for role, i in vars(tokenizer.special).items()}
    kind, settings = _class_to_save_as(tokenizer, config)
    config |= {"tokenizer_class": kind.name, "model_max_length": max_length, **settings}
    if kind is not classes.BERT:
        config |= {"bos_token": config["cls_token"], "eos_token": config["sep_token"]}
    config["model_input_names"] = ["input_ids", *["token_type_ids"] * segments, "attention_mask"]
    files = {"tokenizer.json": tokenizer.definition, "tokenizer_config.json": dump_json(config)}
    if kind is classes.BERT:
        files["vocab.txt"] = "".join(f"{piece}\n" for piece in tokenizer.pieces).encode()
    if kind is classes.PLAIN and config["cls_token"] not in str(tokenizer.parsed.get("post_processor")):
        ends = {role: [config[f"{role}_token"], getattr(tokenizer.special, role)] for role in ("sep", "cls")}
        adding = {"post_processor": {"type": "BertProcessing", **ends}}  # The model has only seen such rows.
        files["tokenizer.json"] = as_bytes(tokenizer.parsed | adding)
    return files
