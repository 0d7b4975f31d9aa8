"""Finding the tokenizer in a Hugging Face folder."""

import os
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.hub import Folder, ReadFile, open_folder
from maskmill.base.stored_json import parse_json
from maskmill.base.terminal import log
from maskmill.tokenizer import classes
from maskmill.tokenizer.added_tokens import with_added_tokens
from maskmill.tokenizer.classes import Config, TokenizerClass, class_named, model_kind, spelling
from maskmill.tokenizer.definitions import Definition, as_bytes, from_merges, from_sentencepiece, from_vocab
from maskmill.tokenizer.tokenizer import Tokenizer

_CONFIG = "tokenizer_config.json"
_OTHER_CURE = "Use another tokenizer, or give a tokenizer.json itself, to have it used as it stands."


def _read_json(read: ReadFile, file: str, name: str) -> dict[str, Any]:
    return parse_json(read(file) or b"{}", f"{file} of {name}")


def _find_class(config: Config, model: Config, name: str) -> TokenizerClass | None:
    """Return the class that AutoTokenizer would take, or None where nothing names one."""
    if model.get("model_type") == "modernbert":
        return classes.PLAIN
    named = config.get("tokenizer_class") or model.get("tokenizer_class") or model.get("model_type")
    if "auto_map" in config:
        raise InputError(f"The tokenizer of {name} is {named}, which comes with its own code. {_OTHER_CURE}")
    if named and not class_named(named):
        raise InputError(f"The tokenizer of {name} is {named}, which maskmill can't reproduce. {_OTHER_CURE}")
    return class_named(named) if named else None


def _as_in_transformers(
    definition: Definition, kind: TokenizerClass | None, config: Config, read: ReadFile, name: str
) -> tuple[Definition, Config]:
    """Return the definition as transformers rebuilds it, and the config with what older files add."""
    bert_settings = classes.bert_settings(definition)
    listed = {}
    if kind is None:  # AutoTokenizer can't open this, so the files speak for themselves.
        is_bert = bert_settings and not config.keys().isdisjoint(bert_settings)
        kind, config = (classes.BERT, bert_settings | config) if is_bert else (classes.PLAIN, config)
    elif kind.kind not in ("", model_kind(definition)):
        if config:
            raise InputError(
                f"{name} has a {model_kind(definition)} vocabulary, which {kind.name} can't use. Fix the "
                f"tokenizer_class in its {_CONFIG}."
            )
        kind = classes.PLAIN
    elif (
        kind is classes.BERT
        and not bert_settings.get("do_lower_case", True)
        and "do_lower_case" not in config
    ):
        reading = (
            "like transformers, maskmill lowers the case" if config else "transformers would lower the case"
        )
        log.warning(f'{name} looks cased, but {reading}. Set "do_lower_case" in its {_CONFIG}.')
        config = config or bert_settings
    if "added_tokens_decoder" not in config:
        config = config | _read_json(read, "special_tokens_map.json", name)
        listed = _read_json(read, "added_tokens.json", name)
    return with_added_tokens(kind.rebuild(definition, config), config, listed, kind), config


def _check_roles(tokenizer: Tokenizer, config: Config) -> None:
    """Refuse special tokens that their spelling doesn't identify. A dataset keeps only tokenizer.json."""
    for role, number in vars(tokenizer.special).items():
        if (token := config.get(f"{role}_token")) and spelling(token) != tokenizer.pieces[number]:
            raise InputError(
                f"The {role}_token of {tokenizer.name} is {spelling(token)}, but maskmill would take "
                f"{tokenizer.pieces[number]} for it. {_OTHER_CURE}"
            )


def _read_definition(read: ReadFile, name: str) -> bytes | None:
    if content := read("tokenizer.json"):
        return content
    if vocab := read("vocab.txt"):
        return from_vocab(vocab, name)
    if (vocab := read("vocab.json")) and (merges := read("merges.txt")):
        return from_merges(vocab, merges, name)
    if model := read("spm.model"):
        return from_sentencepiece(model, name)
    if read("sentencepiece.bpe.model"):
        raise InputError(
            f"{name} has a sentencepiece.bpe.model but no tokenizer.json. To make one, load it with "
            "transformers' AutoTokenizer and call save_pretrained."
        )
    return None


def find_tokenizer(read: ReadFile, name: str) -> Tokenizer | None:
    """Return the tokenizer among a folder's files, made to give the ids that transformers gives."""
    model = _read_json(read, "config.json", name)
    config = _read_json(read, _CONFIG, name)
    try:
        kind = _find_class(config, model, name) if config else None  # Its name says more than a missing file.
        if not (content := _read_definition(read, name)):
            return None
        if "maskmill_format_version" in model:  # Saved with the very definition that it was trained with.
            return Tokenizer(content, name)
        stored = parse_json(content, f"tokenizer.json of {name}")
        kind = kind or _find_class(config, model, name)
        definition, config = _as_in_transformers(stored, kind, config, read, name)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The tokenizer files of {name} are malformed ({error!r}). Restore them.") from None
    tokenizer = Tokenizer(content if definition == stored else as_bytes(definition), name, definition)
    _check_roles(tokenizer, config)
    return tokenizer


def load_tokenizer(source: str) -> Tokenizer:
    """Load a tokenizer from a hub name, a folder, a run's folder, a tokenizer.json or a vocab.txt."""
    names_file = source.endswith((".json", ".txt"))
    if os.path.isfile(source) or (names_file and storage.exists(source)):
        content = storage.read_bytes(source)
        folder = Folder(os.path.dirname(source) or ".")
        if source.endswith(".json") or content.lstrip().startswith(b"{"):
            return Tokenizer(content, source)
        chosen = {"vocab.txt": content, "tokenizer.json": None, "config.json": None}
        tokenizer = find_tokenizer(lambda file: chosen[file] if file in chosen else folder.read(file), source)
    else:
        folder = Folder(source) if names_file else open_folder(source, "tokenizer")
        tokenizer = find_tokenizer(folder.read, source)
        if tokenizer is None and storage.exists(in_run := storage.join(source, "model", "tokenizer.json")):
            return load_tokenizer(in_run)
    if tokenizer is None:
        raise InputError(
            f"Found no tokenizer at {source}. Give a tokenizer.json, a vocab.txt, a folder with one of them, "
            "or the name of a hub model, such as google-bert/bert-base-uncased."
        )
    tokenizer.revision = folder.revision
    return tokenizer
