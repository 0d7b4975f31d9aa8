"""Reading a dev or test set, in which no row that a model wrote may pass for gold."""

from shlex import quote

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.errors import InputError
from maskmill.base.terminal import log


def rows_by(data: AnnotatedFile, people: bool) -> AnnotatedFile:
    """Returns the file with only the rows that people labelled or accepted, or with only the others."""
    return data.with_passages(lambda row: [row] if bool(row.labelled_by) != people else [])


def read_gold(path: str, options: AnnotationOptions) -> AnnotatedFile:
    """Returns a file without its model-labelled rows. Refuses one that has no others."""
    data = read_annotations(path, options)
    if not data.model_labelled:
        return data
    cure = f"If a person has checked every row, add `--reviewed {quote(path)}`."
    if len(data.model_labelled) == len(data.passages):
        raise InputError(
            f"The rows of {path} are model-labelled, by {data.model_labelled[0].labelled_by}, so a score "
            f"against them would only be agreement. Have a person label them. {cure}"
        )
    log.warning(f"{len(data.model_labelled):,} rows of {path} are model-labelled, and are not scored. {cure}")
    return rows_by(data, people=True)
