"""A wheel of the running code, for workers. An installed maskmill has no source tree to build one from."""

import base64
import hashlib
import zipfile
from importlib import metadata
from pathlib import Path


def _requirements(with_s3: bool) -> list[str]:
    """The base requirements, with the tokenizers that was able to read the tokenizer here."""
    base = [line for line in metadata.requires("maskmill") or [] if "extra ==" not in line]
    pinned = f"tokenizers=={metadata.version('tokenizers')}"
    s3 = [f"s3fs=={metadata.version('s3fs')}"] if with_s3 else []  # Worker images have no S3 client.
    return [pinned if line.startswith("tokenizers") else line for line in base] + s3


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_worker_wheel(folder: str, with_s3: bool) -> str:
    """Holds the `pipeline` package alone. Gives the wheel's path."""
    package, version = Path(__file__).parents[1], metadata.version("maskmill")
    files = {p.relative_to(package.parent).as_posix(): p.read_bytes() for p in sorted(package.rglob("*.py"))}
    info = f"maskmill-{version}.dist-info"
    requires = "".join(f"Requires-Dist: {line}\n" for line in _requirements(with_s3))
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
