"""The tokens that a folder's other files add to its tokenizer.json, or mark as special."""

from typing import Any

from maskmill.tokenizer.classes import PLAIN, Config, TokenizerClass, spelling
from maskmill.tokenizer.definitions import Definition, added_token

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def _special_spellings(config: Config) -> list[str]:
    named = [
        value for key, value in config.items() if key.endswith("_token") and isinstance(value, str | dict)
    ]
    extra = config.get("extra_special_tokens") or config.get("additional_special_tokens") or []
    return [*map(spelling, [*named, *(extra.values() if isinstance(extra, dict) else extra)])]


def with_added_tokens(
    definition: Definition, config: Config, listed: dict[str, int], kind: TokenizerClass
) -> Definition:
    """`listed` is added_tokens.json. As in transformers, a new token takes the next id, not the stated."""
    special = [*_special_spellings(config), *kind.special_tokens, *kind.required_tokens]
    defined = {token["content"]: token for token in definition.get("added_tokens", [])}
    wanted = {
        content: added_token(number, content, content in special) for content, number in listed.items()
    } | defined
    if "added_tokens_decoder" in config:  # It then stands for all the other lists.
        wanted = {content: token for content, token in defined.items() if kind is PLAIN or token["special"]}
        for number, token in config["added_tokens_decoder"].items():
            default = added_token(int(number), token["content"], token.get("special", False))
            wanted[token["content"]] = default | {flag: token[flag] for flag in _FLAGS if flag in token}
    if wanted == defined and all(defined.get(content, {}).get("special") for content in special):
        return definition

    vocab = definition["model"]["vocab"]
    ids = dict(vocab) if isinstance(vocab, dict) else {piece: n for n, (piece, _) in enumerate(vocab)}
    size = max(ids.values()) + 1
    added: dict[str, dict[str, Any]] = {}
    # A class adds the tokens that it can't do without, such as DeBERTa's [MASK].
    unlisted = [
        added_token(0, content, special=True)
        for content in special
        if content in ids or content in kind.required_tokens
    ]
    for token in [*sorted(wanted.values(), key=lambda token: token["id"]), *unlisted]:
        if (content := token["content"]) not in ids:
            ids[content] = size
            size = size + 1
        added.setdefault(
            content, token | {"id": ids[content], "special": token["special"] or content in special}
        )
    return definition | {"added_tokens": list(added.values())}
