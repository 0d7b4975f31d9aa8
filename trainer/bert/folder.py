"""Hugging Face folders, the one format in which models are read and saved."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy

from pipeline.base.errors import InputError
from pipeline.base.hub import ReadFile, is_hub_name, read_hub_file
from pipeline.base.stored_json import dump_json, parse_json
from pipeline.base.terminal import log
from pipeline.base.versions import check_format_version
from pipeline.tokenizer.files import find_tokenizer, tokenizer_files
from pipeline.tokenizer.tokenizer import Tokenizer
from trainer import files
from trainer.bert.config import SIZES, BertConfig
from trainer.bert.layers import Weights

FORMAT_VERSION = 1
_VERSION_KEY = "maskmill_format_version"
CONFIG, TENSORS = "config.json", "model.safetensors"
_FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}


@dataclass(frozen=True)
class StoredModel:
    """What `--model` names. A size such as `tiny` has no tensors."""

    source: str
    config: BertConfig
    tokenizer: Tokenizer
    tensors: dict[str, np.ndarray] = field(default_factory=dict)
    stored_config: dict[str, Any] = field(default_factory=dict)

    def fingerprint(self) -> str:
        """Tells whether a resumed run was given the same model, even if that has moved."""
        crc = 0
        for name in sorted(self.tensors):
            crc = zlib.crc32(self.tensors[name].data, crc)
        return f"weights with checksum {crc:08x}" if self.tensors else self.source

    def load_into(self, weights: Weights) -> None:
        """The encoder's weights must all be there. Others that are missing stay fresh, and are named."""
        fresh = []
        for name, variable in weights.items():
            tensor = self.tensors.get(name)
            if tensor is None and not (self.tensors and re.match(r"bert\.(embeddings|encoder)", name)):
                fresh.append(name)
            elif tensor is None or tensor.shape != tuple(variable.shape):
                found = "is missing" if tensor is None else f"has the shape {tensor.shape}"
                raise InputError(
                    f"{self.source}: {CONFIG} calls for {name} of shape {tuple(variable.shape)}, which "
                    f"{found} in {TENSORS}. Use the two files of one model."
                )
            else:
                variable.assign(tensor)
        if fresh and self.tensors:
            log.info(f"These weights are not in {self.source}, and start fresh: {', '.join(fresh)}")


def _usual_name(name: str) -> str:
    """Older checkpoints have other names for the norms, and bare encoders have no prefix."""
    name = re.sub(r"\.gamma$", ".weight", re.sub(r"\.beta$", ".bias", name))
    return f"bert.{name}" if name.startswith(("embeddings.", "encoder.", "pooler.")) else name


def _read_tensors(read: ReadFile, source: str) -> dict[str, np.ndarray]:
    index = read(f"{TENSORS}.index.json") if (content := read(TENSORS)) is None else None
    parts = sorted(set(parse_json(index, source)["weight_map"].values())) if index else []
    tensors = {}
    for part in map(read, parts) if parts else [content]:
        if part is None:
            raise InputError(
                f"{source} has no {TENSORS}. Convert other weights by loading the model in transformers "
                "and calling save_pretrained."
            )
        try:
            entries = safetensors.deserialize(part)
        except safetensors.SafetensorError as error:
            raise InputError(f"{TENSORS} of {source} is damaged ({error}). Fetch it again.") from None
        for name, entry in entries:
            if entry["dtype"] in _FLOATS:
                values = np.frombuffer(entry["data"], _FLOATS[entry["dtype"]]).reshape(entry["shape"])
                tensors[_usual_name(name)] = values.astype(np.float32, copy=False)
    return tensors


def new_or_stored_model(source: str, tokenizer: Tokenizer | None, sequence_length: int = 0) -> StoredModel:
    """What a training command's --model names. A size takes its vocabulary from `tokenizer`."""
    if source not in SIZES:
        return read_model(source, tokenizer)
    if tokenizer is None:
        raise InputError(f"--model {source} is a new model with no vocabulary. Give --tokenizer too.")
    return StoredModel(source, BertConfig.of_size(source, len(tokenizer.pieces), sequence_length), tokenizer)


def read_model(source: str, spare_tokenizer: Tokenizer | None = None) -> StoredModel:
    """From a folder, a run's folder or a hub name. `spare_tokenizer` serves a model that has none."""
    if is_hub_name(source) and source not in SIZES:
        read: ReadFile = partial(read_hub_file, source)
    else:
        is_run = not files.exists(f"{source}/{CONFIG}") and files.exists(f"{source}/model/{CONFIG}")
        read = partial(files.read_in, f"{source}/model" if is_run else source)
    if (content := read(CONFIG)) is None:
        raise InputError(
            f"Found no model at {source}. Give a folder with {CONFIG} and {TENSORS}, or the name of a hub "
            f"model that this machine can reach. To train a new one, give a size: {', '.join(SIZES)}."
        )
    stored = parse_json(content, f"{CONFIG} of {source}")
    check_format_version(stored.get(_VERSION_KEY, 1), FORMAT_VERSION, source)
    config = BertConfig.from_stored(stored, source)
    tokenizer = find_tokenizer(read, source) or spare_tokenizer
    if tokenizer is None:
        raise InputError(f"{source} has no tokenizer. Copy its tokenizer.json or vocab.txt into the folder.")
    if len(tokenizer.pieces) > config.vocab_size:
        raise InputError(
            f"The model {source} has {config.vocab_size:,} embeddings, but the tokenizer of {tokenizer.name} "
            f"has {len(tokenizer.pieces):,} tokens. Use the model's own tokenizer."
        )
    return StoredModel(source, config, tokenizer, _read_tensors(read, source), stored)


def write_model(
    folder: str, config: BertConfig, tokenizer: Tokenizer, weights: Weights, head: Mapping[str, Any]
) -> None:
    """`head` has the entries of config.json that describe what sits on the encoder."""
    stored = {"model_type": "bert", **asdict(config), "pad_token_id": tokenizer.special.pad, **head}
    tensors = {name: variable.numpy() for name, variable in weights.items()}
    contents = tokenizer_files(tokenizer, config.max_position_embeddings)
    contents[TENSORS] = safetensors.numpy.save(tensors, {"format": "pt"})
    contents[CONFIG] = dump_json(stored | {_VERSION_KEY: FORMAT_VERSION})  # Last: it makes this a model.
    for name, content in contents.items():
        files.write(folder, name, content)
