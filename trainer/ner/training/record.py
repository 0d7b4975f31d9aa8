"""What a run writes down about its inputs: checksums for resuming, and a command for the model card."""

from typing import Any

from maskmill.terms.term_list import TermList
from trainer.models.folder import StoredModel
from trainer.ner.data.sources.base import Source
from trainer.ner.data.training_data import TrainingData
from trainer.ner.training.plan import TrainingPlan
from trainer.training.model_card import Command, public_name


def fingerprints(data: TrainingData, terms: TermList | None) -> dict[str, Any]:
    """Returns the settings that tell whether a resumed run has the same data, even if it has moved."""
    provenances = {f"source {number}": each.provenance for number, each in enumerate(data.sources, 1)}
    return {
        "train": " and ".join(source.fingerprint() for source in data.sources),
        "partial": [name for name, each in provenances.items() if each.by_people and not each.complete],
        "noisy": [name for name, each in provenances.items() if not each.by_people],
        "covers": [",".join(sorted(source.provenance.complete)) for source in [*data.sources, *data.dev]],
        "rename": dict(data.renaming.new_names),
        "dev": " and ".join(source.fingerprint() for source in data.dev) or None,
        "decontaminate": f"{len(data.test_text)} sentences with checksum {sum(data.test_text) % 2**32:08x}",
        "terms": terms and terms.fingerprint(),
    }


def _flag_of(source: Source) -> str:
    if not source.provenance.by_people:
        return "noisy" if source.annotations else "train"
    return "partial" if source.provenance.partial else "train"


def card_command(
    start: StoredModel, plan: TrainingPlan, given: TrainingData, terms: TermList | None
) -> Command:
    """Returns the command that trains the tagger again, with a description in place of each path."""
    inputs: dict[str, list[str]] = {"train": [], "partial": [], "noisy": [], "dev": []}
    covers = []
    for source in [*given.sources, *given.dev]:
        flag = "dev" if any(source is each for each in given.dev) else _flag_of(source)
        inputs[flag].append(source.provenance.describe())
        if source.path in given.covers:
            covers.append(f"{flag.upper()}_{len(inputs[flag])}={given.covers[source.path]}")
    inputs["terms"] = [f"{len(terms):,} terms"] if terms else []
    rename = [f"{old}={new}" for old, new in given.renaming.new_names.items()]
    flags = plan.flags() | {"covers": covers, "rename": rename}
    return Command("ner-train", public_name(start), inputs, flags)
