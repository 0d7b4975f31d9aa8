"""Reading `--examples`, so that they agree with `--types`."""

import shlex
from collections.abc import Sequence

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.renaming import Renaming, refuse_lookalikes
from maskmill.base.errors import InputError
from maskmill.base.terminal import log


def read_examples(path: str, types: Sequence[str], options: AnnotationOptions) -> Documents:
    """Returns the documents of an annotation file, with flat spans of only the types that are asked for."""
    data = read_annotations(path, options)
    refuse_lookalikes({"--types": types, path: data.types}, options.renaming)
    others = [type for type in data.types if type not in types]
    if others and len(others) == len(data.types):
        raise InputError(
            f"{path} has none of the types of --types, but {', '.join(others)}. Give them the same names, as "
            f"in --rename {shlex.quote(f'{others[0]}={types[0]}')}"
        )
    if others:
        log.info(f"The examples are shown without {', '.join(others)}, which --types doesn't ask for.")
    if unseen := [type for type in types if type not in data.types]:
        log.warning(
            f"{path} has no {', '.join(unseen)}. If its texts have any, the LLM will learn to skip them."
        )
    return data.renamed(Renaming(dict.fromkeys(others, ""))).flat().documents
