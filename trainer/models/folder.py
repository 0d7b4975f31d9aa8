"""Hugging Face folders, the one format in which models are read and saved."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.hub import open_folder
from maskmill.base.stored_json import dump_json, parse_json
from maskmill.base.terminal import log
from maskmill.base.versions import check_format_version
from maskmill.tokenizer.files import find_tokenizer
from maskmill.tokenizer.saving import tokenizer_files
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.models.config import EncoderConfig
from trainer.models.encoder import Encoder
from trainer.models.families import parse_config
from trainer.models.sizes import SIZES
from trainer.models.tensor_files import SAFETENSORS, read_tensors
from trainer.models.weights import Model, Tensors, fresh_matrices, named_weights

FORMAT_VERSION = 4  # A tagger's. An encoder needs only 1.
VERSION_KEY = "maskmill_format_version"
CONFIG = "config.json"
_BARE_ENCODER = re.compile(r"(embeddings|embeddings_project|encoder|pooler|transformer|layers|final_norm)\.")


@dataclass(frozen=True)
class StoredModel:
    """What `--model` names. A size such as `tiny` has no tensors."""

    source: str
    config: EncoderConfig
    tokenizer: Tokenizer
    tensors: Tensors = field(default_factory=dict)
    stored_config: dict[str, Any] = field(default_factory=dict)
    revision: str | None = None  # The hub's commit.
    read_file: Callable[[str], bytes | None] = lambda name: None  # Returns another file of its folder.

    def fingerprints(self) -> dict[str, str]:
        """Settings that tell whether a resumed run was given the same model, even if that has moved."""
        crc = 0
        for name in sorted(self.tensors):
            crc = zlib.crc32(self.tensors[name].data, crc)
        if not self.tensors:
            return {"model": self.source}
        keys = sorted(self.config.as_json().keys() & self.stored_config.keys())
        of_config = zlib.crc32(ascii([(key, self.stored_config[key]) for key in keys]).encode())
        return {"model": f"weights with checksum {crc:08x}", "model_config": f"of checksum {of_config:08x}"}

    def sources(self) -> dict[str, str]:
        return {"model": self.source} | ({"revision": self.revision} if self.revision else {})

    @property
    def architecture(self) -> str:
        return str(self.stored_config.get("maskmill_architecture", "transformer"))

    def require_transformer(self) -> None:
        """Refuse a tagger such as a CNN, which has a transformer's config but only its word embeddings."""
        if self.architecture != "transformer" and sum(map(self.is_of_encoder, self.tensors)) == 1:
            raise InputError(
                f"{self.source} is a {self.architecture} tagger, and has no transformer. Give as --model the "
                "encoder that it was trained from."
            )

    def tensor(self, name: str) -> np.ndarray | None:
        return self.tensors.get(name, self.tensors.get(self.config.tied_weights.get(name, "")))

    def is_of_encoder(self, name: str) -> bool:
        return name.startswith(f"{self.config.prefix}.") and ".pooler." not in name

    def load_into(
        self,
        model: Model,
        seed: int = 0,
        required: tuple[str, ...] = (),
        expected_fresh: tuple[str, ...] = (),
    ) -> None:
        """Assign the stored tensors to a model's weights.

        The encoder's must all be there, and so must those whose names begin as in `required`. Others that are
        missing start fresh, and are logged unless their names begin as in `expected_fresh`.
        """
        if isinstance(model.encoder, Encoder):
            self.require_transformer()
        weights = named_weights(model)
        fresh = []
        for name, variable in weights.items():
            tensor = self.tensor(name)
            is_required = self.is_of_encoder(name) or name.startswith(required)
            if tensor is None and not (self.tensors and is_required):
                fresh.append(name)
            elif tensor is None or tensor.shape != tuple(variable.shape):
                found = "is missing" if tensor is None else f"has the shape {tensor.shape}"
                raise InputError(
                    f"{self.source}: {CONFIG} calls for {name} of shape {tuple(variable.shape)}, which "
                    f"{found} in the weights. Use the files of one model."
                )
            else:
                variable.assign(tensor)
        for name, tensor in fresh_matrices(model, fresh, seed).items():
            weights[name].assign(tensor)
        unexpected = [name for name in fresh if not name.startswith(expected_fresh)]
        if unexpected and self.tensors:
            log.info(f"These weights are not in {self.source}, and start fresh: {', '.join(unexpected)}")
        left_over = [name for name in self.tensors if self.is_of_encoder(name) and name not in weights]
        unused = [
            name
            for name in left_over
            if "_ids" not in name and not name.startswith(self.config.unused_weights)
        ]
        if unused:
            log.warning(
                f"{CONFIG} of {self.source} has no place for these weights, so they go unused: "
                f"{', '.join(sorted(unused))}. Check its {self.config.key_of('num_hidden_layers')}."
            )


def _usual_name(name: str, config: EncoderConfig) -> str:
    """Older checkpoints have other names for the norms, and bare encoders have no prefix."""
    name = re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", name))
    return f"{config.prefix}.{name}" if _BARE_ENCODER.match(name) else name


def new_or_stored_model(source: str, tokenizer: Tokenizer | None, sequence_length: int = 0) -> StoredModel:
    """What a training command's --model names. A size takes its vocabulary from `tokenizer`."""
    if source not in SIZES:
        return read_model(source, tokenizer)
    if tokenizer is None:
        raise InputError(f"--model {source} is a new model with no vocabulary. Give --tokenizer too.")
    positions = max(SIZES[source]["max_position_embeddings"], sequence_length)
    fitted = {"vocab_size": len(tokenizer.pieces), "max_position_embeddings": positions}
    config = parse_config(SIZES[source] | fitted, source)
    return StoredModel(source, config, tokenizer)


def read_model(source: str, spare_tokenizer: Tokenizer | None = None) -> StoredModel:
    """From a folder, a run's folder or a hub name. `spare_tokenizer` serves a model that has none."""
    in_run = storage.join(source, "model")
    is_run = not storage.exists(storage.join(source, CONFIG)) and storage.exists(storage.join(in_run, CONFIG))
    folder = open_folder(f"./{source}" if source in SIZES else in_run if is_run else source)
    if (content := folder.read(CONFIG)) is None:
        raise InputError(
            f"Found no model at {source}. Give a folder with {CONFIG} and {SAFETENSORS}, or the name of a "
            f"hub model. To train a new one, give a size: {', '.join(SIZES)}."
        )
    where = f"{CONFIG} of {source}"
    stored = parse_json(content, where)
    check_format_version(stored.get(VERSION_KEY, 1), FORMAT_VERSION, source)
    config = parse_config(stored, where)
    tokenizer = find_tokenizer(folder.read, source) or spare_tokenizer
    if tokenizer is None:
        raise InputError(f"{source} has no tokenizer. Copy its tokenizer.json or vocab.txt into the folder.")
    if len(tokenizer.pieces) > config.vocab_size:
        raise InputError(
            f"The model {source} has {config.vocab_size:,} embeddings (vocab_size in {CONFIG}), but the "
            f"tokenizer of {tokenizer.name} has {len(tokenizer.pieces):,} tokens. "
            "Use the model's own tokenizer."
        )
    tensors = {
        _usual_name(name, config): values for name, values in read_tensors(folder.read, source).items()
    }
    return StoredModel(source, config, tokenizer, tensors, stored, folder.revision, folder.read)


def write_model(
    folder: str, config: EncoderConfig, tokenizer: Tokenizer, tensors: Tensors, head: Mapping[str, Any]
) -> None:
    """`head` has the entries of config.json that describe what sits on the encoder."""
    special = tokenizer.special
    ids = {"pad": special.pad, "bos": special.cls, "eos": special.sep, "cls": special.cls, "sep": special.sep}
    stored = {f"{role}_token_id": number for role, number in ids.items()} | config.as_json()
    contents = tokenizer_files(tokenizer, config.max_length, segments=config.segment_rows > 1)
    contents[SAFETENSORS] = safetensors.numpy.save(tensors, {"format": "pt"})
    contents[CONFIG] = dump_json({VERSION_KEY: 1, **stored, **head})  # Last: it makes this a model.
    for name, content in contents.items():
        storage.write_bytes(storage.join(folder, name), content)
