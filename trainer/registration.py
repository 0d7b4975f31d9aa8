"""Registering the public Keras objects once Keras is loaded, whether that is before `trainer` or after.

`keras.models.load_model` finds only what is registered, and `--help` must not wait for TensorFlow.
"""

import importlib
import importlib.util
import sys
from typing import Any

# These must import no other module that imports Keras: that module's own import may be what is loading Keras.
_MODULES = ("trainer.ner.model.crf", "trainer.pretraining.objective", "trainer.pretraining.keras_models")


def _register() -> None:
    for name in _MODULES:
        importlib.import_module(name)


class _AfterKeras:
    """An import hook that registers the objects right after Keras is imported, and then removes itself."""

    _is_looking = False  # Keeps the lookup below from calling this hook again.

    def find_spec(self, name: str, *_: Any) -> Any:
        if name != "keras" or self._is_looking:
            return None
        self._is_looking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_looking = False
        if spec:
            load = spec.loader.exec_module

            def load_and_register(module: Any) -> None:
                load(module)
                sys.meta_path.remove(self)
                _register()

            spec.loader.exec_module = load_and_register
        return spec


def register_with_keras() -> None:
    """Register the objects now if Keras is loaded, and otherwise as soon as it is."""
    if sys.modules.get("keras"):
        _register()
    else:
        sys.meta_path.insert(0, _AfterKeras())
