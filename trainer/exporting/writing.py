"""From a stored model to a checked export in a local folder."""

from dataclasses import replace
from functools import partial
from typing import Any

from maskmill.base import storage
from maskmill.base.cores import usable_cores
from maskmill.base.errors import RunError
from maskmill.base.terminal import log
from maskmill.tagging.export import TERMS, Export, write_index
from maskmill.tagging.predictor import TokenScorer
from maskmill.tokenizer.saving import tokenizer_files
from trainer.backends import exact_arithmetic, inference_function
from trainer.exporting.checking import Comparison, compare, sample_batches
from trainer.exporting.fixed_scales import WIDEST_WITH_FIXED_SCALES, choose_scales, random_batches
from trainer.exporting.graph import Graph
from trainer.exporting.onnx_encoder import EncoderGraph
from trainer.exporting.onnx_layers import FloatLayers, Int8Layers
from trainer.exporting.options import ExportOptions
from trainer.models.encoder import BareEncoder
from trainer.models.folder import StoredModel
from trainer.models.weights import named_weights
from trainer.ner.data.seen_text import RELEASED_DIGEST
from trainer.ner.model.architectures import load_tagger
from trainer.ner.model.stored_tagger import is_tagger
from trainer.ner.model.transformer import TransformerTagger
from trainer.types import Tensor

_LARGEST_ERROR = 1e-3
_LARGEST_INT8_ERROR = 0.5
_GOOD_AGREEMENT = 0.98


def _add_tagger(model: TransformerTagger, layers: FloatLayers) -> None:
    """Add a tagger to the graph. Only its encoder is quantized: the rest is small."""
    graph = layers.graph
    exact = FloatLayers(graph)
    encoder = EncoderGraph(model.encoder, layers, takes_segments=False)
    embeddings = [exact.table(table, graph.input(name)) for name, table in model.features.tables.items()]
    hidden = encoder.hidden_states(graph.Sum(*embeddings) if embeddings else None)
    if model.transform:
        hidden = exact.transform(hidden, model.transform)
    graph.output("logits", exact.linear(hidden, model.classifier), model.classifier.weight.shape[0])


def _feature_sizes(model: TransformerTagger) -> dict[str, int]:
    return {name: table.weight.shape[0] for name, table in model.features.tables.items()}


def _tagger_layers(model: TransformerTagger, graph: Graph, is_int8: bool) -> FloatLayers:
    if not is_int8:
        return FloatLayers(graph)
    if model.config.hidden_size > WIDEST_WITH_FIXED_SCALES:
        return Int8Layers(graph)
    batches = random_batches(model.tokenizer, model.settings.max_length, _feature_sizes(model))
    return Int8Layers(graph, choose_scales(partial(_add_tagger, model), batches))


def _write_tagger(stored: StoredModel, graph: Graph, is_int8: bool, folder: str) -> TransformerTagger:
    """Add a tagger to the graph, and write its own files."""
    model = load_tagger(stored)
    assert isinstance(model, TransformerTagger)
    _add_tagger(model, _tagger_layers(model, graph, is_int8))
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
    return model


def _add_encoder(stored: StoredModel, layers: FloatLayers) -> TokenScorer:
    """Add a model with no head to the graph. Returns the function that the graph should compute."""
    pad = stored.tokenizer.special.pad
    model = BareEncoder(stored.config, pad)
    stored.load_into(model)
    hidden = EncoderGraph(model.encoder, layers, takes_segments=True).hidden_states()
    layers.graph.output("last_hidden_state", hidden, stored.config.hidden_size)

    def hidden_states(inputs: dict[str, Tensor], token_positions: Tensor) -> Tensor:
        return model.encoder(inputs["input_ids"], token_positions=token_positions)

    return inference_function(hidden_states, named_weights(model), pad)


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
    tokenizer = stored.tokenizer
    graph = Graph()
    predictor = None
    feature_sizes: dict[str, int] = {}
    if is_tagger(stored):
        model = _write_tagger(stored, graph, options.int8, folder)
        predictor = model.predictor()
        feature_sizes = _feature_sizes(model)
        run_model = predictor.score_tokens
    else:
        run_model = _add_encoder(stored, Int8Layers(graph) if options.int8 else FloatLayers(graph))
    max_length = predictor.settings.max_length if predictor else stored.config.max_length
    batches = list(sample_batches(tokenizer, max_length, feature_sizes, list(options.check_on)))

    graph.save(folder)
    takes_segments = not predictor and stored.config.segment_rows > 1
    for name, content in tokenizer_files(tokenizer, max_length, takes_segments).items():
        storage.write_bytes(storage.join(folder, name), content)
    write_index(folder, stored.config.model_type, options.int8, predictor)

    export = Export.load(folder, usable_cores())
    returns_tags = predictor is not None and not predictor.settings.finds_nested
    with exact_arithmetic():
        found = compare(run_model, export.score_tokens, batches, tokenizer.special.pad, returns_tags)
    _check_agreement(found, stored.source, options.int8)
    return {
        "kind": "tagger" if predictor else "encoder",
        "precision": export.index.precision,
        "bytes": sum(storage.size(path) for path in storage.files_under(folder)),
        **found._asdict(),
    }
