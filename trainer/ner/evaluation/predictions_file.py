"""The file that `ner-eval --predictions` writes."""

from collections.abc import Iterator, Sequence

from maskmill.annotations.provenance import model_mark, short_name
from maskmill.annotations.tags import tags_of
from maskmill.base.terminal import json_line
from maskmill.outputs.files import write_output_file
from trainer.ner.evaluation.outcomes import Outcome

_CONTROL_CODES = [*range(32), *range(127, 160), 0x2028, 0x2029]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROL_CODES}


def _conll_lines(outcome: Outcome, scheme: str) -> Iterator[str]:
    passage = outcome.passage
    gold_tags = tags_of(passage.in_words(outcome.gold), len(passage.words), scheme)
    predicted_tags = tags_of(passage.in_words(outcome.predicted), len(passage.words), scheme)
    for cells in zip(passage.words, gold_tags, predicted_tags, strict=True):
        yield "\t".join(cell.translate(_ESCAPES) for cell in cells)
    yield ""


def _json_row(outcome: Outcome, model: str) -> str:
    entities = [entity.to_dict() for entity in outcome.entities]
    gold = [span._asdict() for span in outcome.gold]
    mark = model_mark(short_name(model), [entity.span for entity in outcome.entities])
    return json_line({"text": outcome.passage.text, "entities": entities, "gold": gold} | mark)


def write_predictions(path: str, outcomes: Sequence[Outcome], scheme: str | None, model: str) -> None:
    """Writes each word with its gold and predicted tag in `scheme`, or else JSON Lines with offsets."""
    if scheme:
        lines = [line for outcome in outcomes for line in _conll_lines(outcome, scheme)]
    else:
        lines = [_json_row(outcome, model) for outcome in outcomes]
    content = "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
    write_output_file(path, "--predictions", content)
