"""Steps in order. A step's key follows from its flags, and from the keys of the paths that those name."""

from collections.abc import Mapping
from typing import Any

from maskmill.base import storage
from maskmill.outputs.origin import key_of
from maskmill.recipe.steps import Step


class Chain:
    def __init__(self, folder: str, checksums: Mapping[str, str]) -> None:
        self.folder = folder
        self.keys = dict(checksums)  # By path: those of the inputs, and of the steps' outputs.
        self.steps: list[Step] = []

    def _keys_of(self, value: Any) -> list[Any]:
        """Returns a flag's values, with its key in place of each path."""
        values = value if isinstance(value, list | tuple) else [value]
        return [self.keys.get(each, each) for each in values]

    def new_step(self, name: str, why: str, seconds: float, command: str, **flags: Any) -> Step:
        """Returns a step whose output is named after its key, unless `flags` name it."""
        key = key_of(command, {flag: self._keys_of(value) for flag, value in flags.items()})
        output = storage.join(self.folder, flags.pop("output", f"{name}-{key[:8]}"))
        flags["html" if output.endswith(".html") else "output"] = output
        self.keys[output] = key
        return Step(name, why, seconds, f"maskmill-{command}", flags, output, key)

    def add(self, name: str, why: str, seconds: float, command: str, **flags: Any) -> Step:
        """Appends a new step, and returns it."""
        self.steps.append(self.new_step(name, why, seconds, command, **flags))
        return self.steps[-1]
