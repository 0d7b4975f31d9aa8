"""Label Studio's ML backend: a project's labelling configuration, and entities as its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from maskmill.annotations.renaming import look_alike
from maskmill.annotations.spelling import clean_type
from maskmill.base.errors import InputError
from maskmill.tagging.entity import Entity


@dataclass(frozen=True)
class Control:
    """A `<Labels>` tag of a configuration, and the `<Text>` that it marks."""

    name: str
    text_name: str
    field: str  # Of a task's data.
    labels: dict[str, str]  # The project's name for each of the tagger's types that it has.

    def text_in(self, data: dict[str, Any]) -> str:
        """Returns the text of a task, or "" if it has none."""
        value: Any = data
        for key in [self.field] if self.field in data else self.field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    def regions(self, entities: Sequence[Entity]) -> list[dict[str, Any]]:
        """Returns the entities that the project has a label for. Label Studio too counts code points."""
        return [
            {
                "id": f"{self.name}-{number}",
                "from_name": self.name,
                "to_name": self.text_name,
                "type": "labels",
                "value": {"start": each.start, "end": each.end, "text": each.text, "labels": [label]},
                "score": each.score,
            }
            for number, each in enumerate(entities)
            if (label := self.labels.get(each.type))
        ]


def _labels(control: ElementTree.Element, types: Sequence[str]) -> dict[str, str]:
    """Returns each type's label: one that has its name, lists it in `predicted_values`, or looks alike."""
    if control.get("value", "").startswith("$"):  # Each task brings its own labels.
        return {type: type for type in types}
    by_name: dict[str, str] = {}
    for label in control.iter("Label"):
        stored = label.get("alias") or label.get("value", "")
        for name in [stored, label.get("value", ""), *label.get("predicted_values", "").split(",")]:
            by_name.setdefault(clean_type(name), stored)
    spare = [name for name in by_name if name and name not in types]
    names = {}
    for type in types:
        lookalikes = (name for name in spare if look_alike(type, name))
        names[type] = type if type in by_name else next(lookalikes, None)
    return {type: by_name[name] for type, name in names.items() if name}


def read_controls(config: str, types: Sequence[str]) -> list[Control]:
    """Returns the controls of a labelling configuration for which a tagger with these types can predict."""
    try:
        root = ElementTree.fromstring(config.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"The labelling configuration is not XML: {error}.") from None
    # A text that is given by its URL is never fetched.
    texts = {text.get("name"): text for text in root.iter("Text") if text.get("valueType") != "url"}
    controls = []
    for control in root.iter("Labels"):
        text_name = control.get("toName", "")
        if text_name in texts and (labels := _labels(control, types)):
            field = texts[text_name].get("value", "").removeprefix("$")
            controls.append(Control(control.get("name", ""), text_name, field, labels))
    if not controls:
        raise InputError(
            f"The labelling configuration needs <Labels> with one of {', '.join(types)}, on a <Text> that "
            f'the tasks hold. A label with another name takes a type as in predicted_values="{types[0]}".'
        )
    return controls


def prediction(regions: list[dict[str, Any]], model_version: str) -> dict[str, Any]:
    """Returns a task's prediction. It scores as its least sure entity, so sorting brings doubts first."""
    score = min((region["score"] for region in regions), default=1.0)
    return {"result": regions, "score": score, "model_version": model_version}
