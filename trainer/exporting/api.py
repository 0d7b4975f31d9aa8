"""`export` as a function."""

import os
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.imports import explain_missing_extra, require
from maskmill.base.options import Path, from_keywords
from maskmill.linking.sources import LinkSources
from maskmill.tagging.export_index import is_export
from trainer.backends import load_for_inference
from trainer.exporting.options import EXPORT_OPTIONS
from trainer.exporting.output import export_folder


@explain_missing_extra()
def export(model: Path, output: Path, **flags: Any) -> dict[str, Any]:
    """Write a tagger or an encoder as an ONNX graph, and check it. Returns how closely the two agree.

    Keyword arguments are the flags of `maskmill-train export`, with underscores.

        print(export("ner/model", "export", int8=True)["agreement"])
    """
    options, linking, reading = from_keywords(flags, *EXPORT_OPTIONS)
    model = os.fspath(model)
    output = os.fspath(output)
    if is_export(model):
        raise InputError(f"{model} is an export already. Give the model that it was made from.")
    require("onnx")
    if reading.rename and not linking.link:
        raise InputError("In `export`, --rename is for the types of --link. Give it when you tag instead.")
    link_sources = LinkSources.read(linking.link, reading, linking) if linking.link else None
    with export_folder(output, options.overwrite) as folder:
        load_for_inference(options.backend)
        from trainer.exporting.links import write_links
        from trainer.exporting.writing import write_export
        from trainer.models.folder import read_model

        stored = read_model(model)
        of_links = write_links(link_sources, stored, folder) if link_sources else {}
        return write_export(stored, options, folder) | of_links
