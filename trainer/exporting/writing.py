"""From a stored model to a checked export in a local folder."""

import os
from dataclasses import replace
from typing import Any

from maskmill.annotators.patterns.annotator import PATTERNS_FILE, Patterns
from maskmill.base import storage
from maskmill.base.cores import usable_cores
from maskmill.base.errors import InputError, RunError
from maskmill.base.terminal import log
from maskmill.tagging.export import Export
from maskmill.tagging.export_index import GRAPH, TERMS, write_index
from maskmill.tokenizer.saving import tokenizer_files
from trainer.backends import exact_arithmetic, inference_function
from trainer.exporting.checking import Comparison, compare_encoders, compare_taggers
from trainer.exporting.options import ExportOptions
from trainer.graphs.encoder import EncoderGraph
from trainer.graphs.graph import BY_TOKEN, Graph
from trainer.graphs.layers import FloatLayers, Int8Layers
from trainer.models.encoder import BareEncoder
from trainer.models.folder import StoredModel
from trainer.models.weights import named_weights
from trainer.ner.data.seen_text import RELEASED_DIGEST
from trainer.ner.model.architectures import load_tagger
from trainer.ner.model.stored_tagger import is_tagger
from trainer.types import Tensor

_LARGEST_ERROR = 1e-3
_LARGEST_INT8_ERROR = 0.5
_GOOD_AGREEMENT = 0.98


def _write_files(files: dict[str, bytes], folder: str) -> None:
    for name, content in files.items():
        storage.write_bytes(storage.join(folder, name), content)


def _export_tagger(stored: StoredModel, options: ExportOptions, folder: str) -> Comparison:
    model = load_tagger(stored)
    if stored.read_file(RELEASED_DIGEST) is not None:
        log.info(f"The export leaves out {RELEASED_DIGEST}, from which the training text could be guessed.")
    if words := model.settings.non_final_words:
        model.settings = replace(model.settings, non_final_words=())
        log.warning(
            f"The export leaves out {len(words):,} words of the training text that {stored.source} lists, "
            "after which it ends no sentence. So it may cut an entity at a stop, as in 'Assoc. Press'."
        )
    if model.terms:
        log.info(f"The export holds the term list of --terms: {len(model.terms):,} terms, in {TERMS}.")
        storage.write_bytes(storage.join(folder, TERMS), model.terms.to_bytes())
    for name, graph in model.graphs(options.int8).items():
        graph.save(os.path.join(folder, name))
    _write_files(tokenizer_files(stored.tokenizer, model.settings.max_length, segments=False), folder)
    predictor = model.predictor()
    write_index(folder, stored.config.model_type, options.int8, predictor)

    exported = Export.load(folder, usable_cores()).predictor()
    with exact_arithmetic():
        return compare_taggers(predictor, exported, model.features.sizes, list(options.check_on))


def _export_encoder(stored: StoredModel, options: ExportOptions, folder: str) -> Comparison:
    """Export a model with no head."""
    config = stored.config
    tokenizer = stored.tokenizer
    model = BareEncoder(config, tokenizer.special.pad)
    stored.load_into(model)
    graph = Graph()
    layers = Int8Layers(graph) if options.int8 else FloatLayers(graph)
    hidden = EncoderGraph(model.encoder, layers, takes_segments=True).hidden_states()
    graph.output("last_hidden_state", hidden, [*BY_TOKEN, config.hidden_size])
    graph.save(os.path.join(folder, GRAPH))
    _write_files(tokenizer_files(tokenizer, config.max_length, segments=config.segment_rows > 1), folder)
    write_index(folder, config.model_type, options.int8, None)

    def hidden_states(inputs: dict[str, Tensor], token_positions: Tensor) -> Tensor:
        return model.encoder(inputs["input_ids"], token_positions=token_positions)

    in_keras = inference_function(hidden_states, named_weights(model), tokenizer.special.pad)
    exported = Export.load(folder, usable_cores()).score_tokens
    with exact_arithmetic():
        return compare_encoders(in_keras, exported, tokenizer, config.max_length, list(options.check_on))


def _check_agreement(found: Comparison, source: str, is_int8: bool) -> None:
    if not found.relative_error <= (_LARGEST_INT8_ERROR if is_int8 else _LARGEST_ERROR):
        cure = "Export it without --int8." if is_int8 else "Check that its weights are finite."
        raise RunError(
            f"The export's outputs differ from those of {source} by {found.relative_error:.2%}, so "
            f"nothing was written. {cure}"
        )
    if is_int8 and found.agreement < _GOOD_AGREEMENT:
        log.warning(f"The agreement is only {found.agreement:.1%}. Score the export before you rely on it.")


def write_export(stored: StoredModel, options: ExportOptions, folder: str) -> dict[str, Any]:
    """Write an export, and compare it with the model. Returns what `export` prints."""
    if options.patterns:
        if not is_tagger(stored):
            raise InputError(
                f"{stored.source} is not a tagger, so it finds no entities. Leave out --patterns."
            )
        _write_files({PATTERNS_FILE: Patterns.load(options.patterns).to_bytes()}, folder)
    found = (_export_tagger if is_tagger(stored) else _export_encoder)(stored, options, folder)
    _check_agreement(found, stored.source, options.int8)
    return {
        "kind": "tagger" if is_tagger(stored) else "encoder",
        "precision": "int8" if options.int8 else "float32",
        "bytes": sum(storage.size(path) for path in storage.files_under(folder)),
        **found._asdict(),
    }
