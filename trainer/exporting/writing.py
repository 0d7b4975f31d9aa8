"""From a stored model to a checked export in a local folder."""

from typing import Any

from maskmill.base import storage
from maskmill.base.cores import usable_cores
from maskmill.base.errors import RunError
from maskmill.base.terminal import log
from maskmill.ner.export import Export, write_index
from maskmill.tokenizer.saving import tokenizer_files
from trainer.backends import position_function
from trainer.exporting.checking import compare, sample_batches
from trainer.exporting.graph import Graph
from trainer.exporting.onnx_encoder import EncoderGraph
from trainer.exporting.onnx_layers import FloatLayers, Int8Layers
from trainer.exporting.options import ExportOptions
from trainer.models.encoder import BareEncoder
from trainer.models.folder import StoredModel
from trainer.models.weights import named_weights
from trainer.ner.digest import TrainingDigest
from trainer.ner.model import TaggingModel

_LARGEST_ERROR, _LARGEST_INT8_ERROR = 1e-3, 0.5
_GOOD_AGREEMENT = 0.98


def _write_graph(model: TaggingModel | BareEncoder, is_int8: bool, folder: str) -> None:
    graph = Graph()
    exact, layers = FloatLayers(graph), (Int8Layers if is_int8 else FloatLayers)(graph)
    hidden = EncoderGraph(model.encoder, layers, isinstance(model, BareEncoder)).hidden_states()
    if isinstance(model, BareEncoder):
        graph.output("last_hidden_state", hidden, model.encoder.config.hidden_size)
    else:
        hidden = exact.transform(hidden, model.transform) if model.transform else hidden
        graph.output("logits", exact.linear(hidden, model.classifier), len(model.settings.labels))
    graph.save(folder)


def write_export(stored: StoredModel, options: ExportOptions, folder: str) -> dict[str, Any]:
    config, tokenizer, pad = stored.config, stored.tokenizer, stored.tokenizer.special.pad
    model: TaggingModel | BareEncoder
    if TaggingModel.is_in(stored):
        model = TaggingModel.load(stored)
        predictor, emit, max_length = model.predictor(), model.emit, model.settings.max_length
        if digest := TrainingDigest.load(stored.source):
            digest.save(folder)
    else:
        model, predictor, max_length = BareEncoder(config, pad), None, config.max_length
        stored.load_into(model)
        emit = position_function(lambda ids, at: model.encoder(ids, at=at), named_weights(model), pad)
    batches = list(sample_batches(tokenizer, max_length, list(options.check_on)))
    _write_graph(model, options.int8, folder)
    for name, content in tokenizer_files(
        tokenizer, max_length, not predictor and config.segment_rows > 1
    ).items():
        storage.write_bytes(storage.join(folder, name), content)
    write_index(folder, config.model_type, options.int8, predictor)

    export = Export.load(folder, usable_cores())
    found = compare(emit, export.emit, batches, pad, gives_tags=bool(predictor))
    cure = "Export it without --int8." if options.int8 else "Check that its weights are finite."
    if not found.relative_error <= (_LARGEST_INT8_ERROR if options.int8 else _LARGEST_ERROR):
        raise RunError(
            f"The export's outputs differ from those of {stored.source} by {found.relative_error:.2%}, so "
            f"nothing was written. {cure}"
        )
    if options.int8 and found.agreement < _GOOD_AGREEMENT:
        log.warning(f"The agreement is only {found.agreement:.1%}. Score the export before you rely on it.")
    size = sum(storage.size(path) for path in storage.files_under(folder))
    kind = "tagger" if predictor else "encoder"
    return {"kind": kind, "precision": export.index.precision, "bytes": size, **found._asdict()}
