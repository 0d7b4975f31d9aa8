"""What a tagger's folder holds beside an encoder's: its settings in config.json, and its term list."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import msgspec

from maskmill.annotations.spelling import normalize_tags
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema
from maskmill.tagging.export_index import TERMS
from maskmill.tagging.settings import TaggerSettings
from maskmill.terms.term_list import TermList
from maskmill.words.subwords import Splitting
from trainer.models.folder import CONFIG, FORMAT_VERSION, VERSION_KEY, StoredModel

_PREFIX = "maskmill_"

# The schema of the settings in config.json, where each is optional and has the prefix.
_StoredSettings: Any = msgspec.defstruct(
    "StoredSettings",
    [(field.name, field.type, msgspec.UNSET) for field in fields(TaggerSettings)],
    rename=lambda name: _PREFIX + name,
)


class _TokenClassifier(msgspec.Struct):
    """The keys of config.json that transformers defines."""

    id2label: dict[str, str] | None = None
    architectures: list[str] | None = None


def _read(stored: StoredModel, schema: Any) -> Any:
    return as_schema(stored.stored_config, schema, f"{CONFIG} of {stored.source}")


def is_tagger(stored: StoredModel) -> bool:
    config = _read(stored, _TokenClassifier)
    architecture = (config.architectures or ["Token"])[0]
    return bool(config.id2label) and "classifier.weight" in stored.tensors and "Token" in architecture


def _read_labels(stored: StoredModel) -> list[str]:
    id2label = _read(stored, _TokenClassifier).id2label
    ids = [str(number) for number in range(len(id2label))]
    if id2label.keys() != set(ids):
        raise InputError(
            f"{CONFIG} of {stored.source}: id2label must number the labels from 0. Restore the file."
        )
    # A public tagger may spell its labels as a file may, such as B_PER, and 0 for O.
    normalized = normalize_tags(set(id2label.values()) - {"0"})
    if "O" not in id2label.values():
        normalized["0"] = "O"
    return [normalized.get(id2label[id], id2label[id]) for id in ids]


def read_settings(stored: StoredModel) -> TaggerSettings:
    """Returns the settings of one of our taggers, or of a public token-classification model."""
    if not is_tagger(stored):
        raise InputError(
            f"{stored.source} is not an entity tagger. Fine-tune it with `maskmill-train ner-train`."
        )
    head = "crf" if "crf.transitions" in stored.tensors else "softmax"
    is_public = VERSION_KEY not in stored.stored_config
    units: Splitting = "typed" if is_public and not stored.tokenizer.continuation_prefix else "given"
    defaults = TaggerSettings(_read_labels(stored), stored.config.max_length, units, head=head)
    values = msgspec.structs.asdict(_read(stored, _StoredSettings))
    return replace(defaults, **{name: value for name, value in values.items() if value is not msgspec.UNSET})


def settings_json(settings: TaggerSettings) -> Mapping[str, Any]:
    """Returns the entries of config.json that hold the settings."""
    values = asdict(settings)
    labels = values.pop("labels")
    return {
        VERSION_KEY: FORMAT_VERSION,
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        **{_PREFIX + name: value for name, value in values.items()},
    }


def read_term_list(stored: StoredModel, settings: TaggerSettings) -> TermList | None:
    if "term_ids" not in settings.features:
        return None
    content = stored.read_file(TERMS)
    if content is None:
        raise InputError(
            f"{stored.source} was trained with a term list, but has no {TERMS}. Copy the whole folder."
        )
    return TermList.from_bytes(content, storage.join(stored.source, TERMS))
