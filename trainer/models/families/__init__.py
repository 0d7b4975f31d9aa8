"""The families of encoders. A new one is a file here, and a line below."""

from typing import Any, get_args

from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema
from trainer.models.config import Activation, EncoderConfig
from trainer.models.families.bert import BertConfig
from trainer.models.families.deberta import DebertaConfig
from trainer.models.families.distilbert import DistilBertConfig
from trainer.models.families.electra import ElectraConfig
from trainer.models.families.modernbert import ModernBertConfig
from trainer.models.families.roberta import CamembertConfig, RobertaConfig, XlmRobertaConfig

FAMILIES: tuple[type[EncoderConfig], ...] = (
    BertConfig,
    RobertaConfig,
    XlmRobertaConfig,
    CamembertConfig,
    DistilBertConfig,
    ModernBertConfig,
    ElectraConfig,
    DebertaConfig,
)


def parse_config(stored: dict[str, Any], where: str) -> EncoderConfig:
    """Returns the config of a config.json. Refuses one that would be computed wrongly."""
    kind = stored.get("model_type", "bert")  # The first checkpoints didn't say.
    family = next((family for family in FAMILIES if family.model_type == kind), None)
    if family is None:
        known = ", ".join(family.model_type for family in FAMILIES)
        raise InputError(
            f"{where} has model_type {kind!r}, which maskmill doesn't support. Use one of: {known}."
        )
    for key, value in (family.fixed | {"auto_map": None, "quantization_config": None}).items():
        if stored.get(key, value) != value and (stored[key] or value):
            raise InputError(
                f"{where} has {key} {stored[key]!r}, which maskmill doesn't support. "
                f"Use a model with {f'{key} {value!r}' if value else f'no {key}'}."
            )
    key = family.key_of("hidden_act")
    if stored.get(key, "gelu") not in get_args(Activation):
        raise InputError(
            f"{where} has {key} {stored[key]!r}, which maskmill doesn't support. "
            f"Use a model with one of: {', '.join(get_args(Activation))}."
        )
    return as_schema(stored, family, where)
