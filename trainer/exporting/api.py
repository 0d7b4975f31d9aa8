"""`export` as a function."""

import os
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.folders import whole_folder
from maskmill.base.imports import explain_missing_extra, require
from maskmill.base.options import Path, from_keywords
from maskmill.linking.sources import LinkSources
from maskmill.tagging.export import INDEX, is_export, read_index
from trainer.backends import load_for_inference
from trainer.exporting.options import EXPORT_OPTIONS


def _check_output(output: str, overwrite: bool) -> None:
    names = set(storage.names_in(output))
    if INDEX in names and not overwrite:
        raise InputError(f"{output} already holds an export. Choose another --output, or add --overwrite.")
    try:
        own_names = {INDEX, *read_index(output).checksums} if INDEX in names else set()
    except InputError:
        raise InputError(
            f"{storage.join(output, INDEX)} can't be read, so the export's files can't be told from others. "
            "Delete the folder, or choose another --output."
        ) from None
    if others := names - own_names:
        raise InputError(f"{storage.join(output, min(others))} is in the way. Give a new or empty --output.")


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
    _check_output(output, options.overwrite)
    require("onnx")
    if reading.rename and not linking.link:
        raise InputError("In `export`, --rename is for the types of --link. Give it when you tag instead.")
    link_sources = LinkSources.read(linking.link, reading, linking) if linking.link else None
    with whole_folder(output, last=INDEX) as folder:
        load_for_inference(options.backend)
        from trainer.exporting.links import write_links
        from trainer.exporting.writing import write_export
        from trainer.models.folder import read_model

        stored = read_model(model)
        of_links = write_links(link_sources, stored, folder) if link_sources else {}
        result = write_export(stored, options, folder) | of_links
        _check_output(output, options.overwrite)  # Something may have been put there meanwhile.
    return result
