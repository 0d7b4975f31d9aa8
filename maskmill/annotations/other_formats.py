"""Formats that are known, but not read. Each is refused by name, with what to give instead."""

import re

from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile

AS_SPANS = 'Convert it to JSON Lines such as {"text": "Ann left.", "label": [[0, 3, "PER"]]}.'

# How each format begins, its name, and the way forward.
_FORMATS = [
    (
        r"(?s)\s*(<.*)?<collection\b.*<(passage|document)\b",
        "BioC XML",
        f"Give the same corpus in PubTator format, if there is one. Otherwise: {AS_SPANS}",
    ),
    (r"(?s)\s*<.*<xmi:XMI\b", "UIMA XMI", "Export it from INCEpTION as WebAnno TSV 3."),
    (r"\s*<\?xml\b", "XML", AS_SPANS),
    (r"(?ms).*^nlu:.*\[[^\]\n]+\][({]", "Rasa's YAML, with inline markup", AS_SPANS),
    (
        r'(?s)(?=[^\n]*\bannotation_id\b)[^\n{\[]*\n.*""start"":',
        "a CSV export of Label Studio",
        "Export the project as JSON.",
    ),
]


def refuse_other_formats(file: InputFile) -> None:
    if file.path.endswith(".spacy"):
        raise InputError(
            f"{file.path} is a spaCy DocBin, which only spaCy can open. Write each document as a line of "
            'JSON: {"text": doc.text, "label": [[e.start_char, e.end_char, e.label_] for e in doc.ents]}.'
        )
    for pattern, name, cure in _FORMATS:
        if re.match(pattern, file.head_text[:4000]):
            raise InputError(f"{file.path} is {name}, which maskmill doesn't read. {cure}")
