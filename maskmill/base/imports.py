"""Lazy imports of optional dependencies, with errors that say which extra to install."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_EXTRA_OF_MODULE = {
    "apache_beam": "pipeline",
    "pyarrow": "pipeline",
    "s3fs": "aws",
    "fastapi": "serve",
    "gcsfs": "gcp",
    "dask": "dask",
    "distributed": "dask",
    "faker": "serve",
    "google.cloud": "gcp",
    "jax": "jax",
    "keras": "trainer",
    "libtpu": "tpu",
    "matplotlib": "trainer",
    "obonet": "terms",
    "onnx": "onnx",
    "onnxruntime": "serve",
    "openai": "llm",
    "phonenumbers": "serve",
    "re2": "serve",
    "openpyxl": "terms",
    "safetensors": "trainer",
    "stdnum": "serve",
    "tensorboard": "trainer",
    "tensorflow": "trainer",
    "uvicorn": "serve",
}


class MissingExtra(ImportError):
    """A feature was used without the extra that it needs."""


@contextmanager
def explain_missing_extra() -> Iterator[None]:
    """Turn a failed import of an optional package into an error with the pip command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        for module, extra in _EXTRA_OF_MODULE.items():
            if f"{error.name}.".startswith(f"{module}."):
                raise MissingExtra(
                    f"{error.name} is not installed. Run: pip install 'maskmill[{extra}]' "
                    f"(in a checkout: pip install '.[{extra}]')"
                ) from None
        raise


def require(module: str) -> Any:
    """Import and return a module, or raise `MissingExtra`."""
    with explain_missing_extra():
        return importlib.import_module(module)


def require_extras(*extras: str) -> None:
    """Raise `MissingExtra` unless the modules of these extras are installed. None of them is imported."""
    with explain_missing_extra():
        for module, extra in _EXTRA_OF_MODULE.items():
            if extra in extras and not importlib.util.find_spec(module):
                raise ModuleNotFoundError(name=module)


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """Return a module-level `__getattr__` that imports each name from `modules[name]` on first use."""

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(require(modules[name]), name)

    return get
