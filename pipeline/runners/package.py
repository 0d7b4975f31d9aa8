"""A wheel of the running code, for workers. An installed maskmill has no source tree to build one from."""

import base64
import hashlib
import zipfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from maskmill import __version__


def _distribution(name: str) -> str:
    """Return the installed distribution for a name. `onnxruntime` may come from `onnxruntime-gpu`."""
    try:
        return metadata.distribution(name).name
    except metadata.PackageNotFoundError:
        return metadata.packages_distributions().get(name, [name])[0]


def pinned(needs: Sequence[str]) -> list[str]:
    """Return requirements for the installed versions of tokenizers and `needs`, which shape an output."""
    return [f"{name}=={metadata.version(name)}" for name in map(_distribution, ("tokenizers", *needs))]


def _requirements(needs: Sequence[str]) -> list[str]:
    """The base requirements and `needs`, in the versions that were able to read the job's files here."""
    base = [line for line in metadata.requires("maskmill") or [] if "extra ==" not in line]
    return [line for line in base if not line.startswith("tokenizers")] + pinned(needs)


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_worker_wheel(folder: str, needs: Sequence[str]) -> str:
    """Write a wheel of the `maskmill` and `pipeline` packages into `folder`. Returns its path."""
    root = Path(__file__).parents[2]
    sources = [*root.glob("maskmill/**/*.py"), *root.glob("pipeline/**/*.py")]
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(sources)}
    version = __version__
    info = f"maskmill-{version}.dist-info"
    requires = "".join(f"Requires-Dist: {line}\n" for line in _requirements(needs))
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: maskmill\nVersion: {version}\n{requires}".encode()
    )
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: maskmill\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    records = "".join(_record(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()
    path = Path(folder, f"maskmill-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return str(path)
