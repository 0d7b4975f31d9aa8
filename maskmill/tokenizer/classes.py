"""What the tokenizer classes of transformers make of a tokenizer.json.

They keep its vocabulary, and build the rest anew from tokenizer_config.json. Each function here does as one
class does, and returns an equal definition where that changes nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from maskmill.tokenizer.definitions import (
    BERT_SPECIAL_TOKENS,
    BYTE_LEVEL,
    LONGEST_WORD,
    Definition,
    bert_normalizer,
)

Config = dict[str, Any]


def spelling(token: Any) -> str:
    """Return the text of a token, which a config gives as a string or as an object."""
    return str(token.get("content") if isinstance(token, dict) else token)


def model_kind(definition: Definition) -> str:
    """Return the model's type, such as WordPiece, which early files don't name."""
    model = definition["model"]
    marks = {"merges": "BPE", "unk_id": "Unigram", "max_input_chars_per_word": "WordPiece"}
    return model.get("type") or next((kind for key, kind in marks.items() if key in model), "WordLevel")


def _with(part: dict[str, Any], **wanted: Any) -> dict[str, Any]:
    """Return a model with these settings. Null, false, empty and absent all mean the same there."""
    return part | {key: value for key, value in wanted.items() if (part.get(key) or None) != (value or None)}


def _bert(definition: Definition, config: Config) -> Definition:
    model = definition["model"]
    case = config.get("do_lower_case", True)
    return definition | {
        "normalizer": bert_normalizer(
            case, config.get("strip_accents"), config.get("tokenize_chinese_chars", True)
        ),
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": _with(
            model,
            unk_token=spelling(config.get("unk_token") or model["unk_token"]),
            continuing_subword_prefix="##",
            max_input_chars_per_word=LONGEST_WORD,
        ),
    }


def _roberta(definition: Definition, config: Config) -> Definition:
    splitter = BYTE_LEVEL | {"add_prefix_space": config.get("add_prefix_space", False)}
    if definition.get("pre_tokenizer") == splitter | {"use_regex": True}:
        splitter = definition["pre_tokenizer"]
    unset = dict.fromkeys(("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"))
    model = _with(definition["model"], **unset, fuse_unk=False, byte_fallback=False, ignore_merges=False)
    return definition | {"normalizer": None, "pre_tokenizer": splitter, "model": model}


def _character_maps(definition: Definition) -> list[dict[str, Any]]:
    """Returns the steps of the normalizer that come from a SentencePiece model."""
    normalizer = definition.get("normalizer") or {}
    return [step for step in normalizer.get("normalizers", [normalizer]) if step.get("type") == "Precompiled"]


def _replacing(pattern: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": " "}


def _sentencepiece(definition: Definition, config: Config) -> Definition:
    steps = _character_maps(definition)
    prefixed = config.get("add_prefix_space", True)
    marker = {"type": "Metaspace", "replacement": "▁"}
    splitter, early = (
        {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, marker | details]}
        for details in (
            {"prepend_scheme": "always" if prefixed else "never", "split": True},
            {"str_rep": "▁", "add_prefix_space": prefixed},
        )
    )
    return definition | {
        "normalizer": steps[0] if steps else None,
        "pre_tokenizer": early if definition.get("pre_tokenizer") == early else splitter,
        "model": _with(definition["model"], byte_fallback=False),
    }


def _deberta(definition: Definition, config: Config) -> Definition:
    steps: list[dict[str, Any]] = [{"type": "Lowercase"}] if config.get("do_lower_case") else []
    strip_end = {"type": "Strip", "strip_left": False, "strip_right": True}
    if character_maps := _character_maps(definition):
        steps += [character_maps[0], strip_end, _replacing(" {2,}")]
    else:
        steps += [_replacing(r"\s{2,}|[\n\r\t]"), {"type": "NFC"}, strip_end]
    splitters = [{"type": "Punctuation", "behavior": "Isolated"}] if config.get("split_by_punct") else []
    scheme = "always" if config.get("add_prefix_space", True) else "first"
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": True}
    return definition | {
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*splitters, metaspace]},
        "model": _with(definition["model"], byte_fallback=False),
    }


@dataclass(frozen=True)
class TokenizerClass:
    name: str
    kind: str
    rebuild: Callable[[Definition, Config], Definition]
    special_tokens: tuple[str, ...] = ()  # Besides those that have a role.
    required_tokens: tuple[str, ...] = ()  # Special tokens that are added if the vocabulary lacks them.


BERT = TokenizerClass("BertTokenizer", "WordPiece", _bert)
ROBERTA = TokenizerClass("RobertaTokenizer", "BPE", _roberta)
XLM_ROBERTA = TokenizerClass("XLMRobertaTokenizer", "Unigram", _sentencepiece)
CAMEMBERT = TokenizerClass(
    "CamembertTokenizer", "Unigram", _sentencepiece, ("<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED")
)
DEBERTA = TokenizerClass("DebertaV2Tokenizer", "Unigram", _deberta, required_tokens=BERT_SPECIAL_TOKENS)
PLAIN = TokenizerClass("PreTrainedTokenizerFast", "", lambda definition, _: definition)

# By a model_type or the name of a class, in lower case with no hyphen and no "Tokenizer".
_CLASSES = {
    **dict.fromkeys(("bert", "distilbert", "electra", "convbert", "mobilebert", "squeezebert"), BERT),
    **dict.fromkeys(("roberta", "bart", "longformer"), ROBERTA),
    "xlmroberta": XLM_ROBERTA,
    "debertav2": DEBERTA,
    "camembert": CAMEMBERT,
    **dict.fromkeys(("modernbert", "pretrained", "tokenizersbackend"), PLAIN),
}


def class_named(name: str) -> TokenizerClass | None:
    return _CLASSES.get(name.removesuffix("Fast").removesuffix("Tokenizer").lower().replace("-", ""))


def bert_settings(definition: Definition) -> Config:
    """Return the entries of a tokenizer_config.json for a BERT normalizer, or none for another."""
    normalizer = definition.get("normalizer") or {}
    if normalizer.get("type") != "BertNormalizer":
        return {}
    return {
        "do_lower_case": normalizer["lowercase"],
        "strip_accents": normalizer.get("strip_accents"),
        "tokenize_chinese_chars": normalizer["handle_chinese_chars"],
    }
