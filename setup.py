import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
(VERSION,) = re.findall(r'__version__ = "(.+)"', (ROOT / "maskmill/__init__.py").read_text(encoding="utf-8"))

# Beam workers install maskmill without extras, so whatever they need besides Beam belongs here.
BASE = [
    "gcsfs>=2026.9",
    "google-crc32c>=1.6",
    "huggingface-hub>=0.34",
    "msgspec>=0.19",
    "numpy>=2.0",
    "protobuf>=5",
    "regex>=2024.4",
    "sentencepiece>=0.2.1",
    "tokenizers>=0.23,<2",
    "tqdm>=4.66",
    "xopen>=2.1",
]
BEAM = ">=2.78,<3"
JAX = ">=0.10,<0.12"  # The TPU kernel and the topologies are experimental, and change between releases.
EXTRAS = {
    "pipeline": [f"apache-beam{BEAM}"],
    "trainer": [
        "keras>=3.15,<4",
        "matplotlib>=3.9",
        "safetensors>=0.5",
        "tensorboard>=2.20",
        "tensorflow>=2.22,<3",
    ],
    "gcp": [f"apache-beam[gcp]{BEAM}"],
    "aws": [f"apache-beam[aws]{BEAM}", "s3fs>=2026.9"],
    "dask": [f"apache-beam[dask]{BEAM}"],
    "serve": ["fastapi>=0.170", "onnxruntime>=1.20", "uvicorn>=0.58"],
    "terms": ["obonet>=1.1", "openpyxl>=3.1"],
    "llm": [f"apache-beam{BEAM}", "openai>=3"],
}
# An export may hold patterns, so whatever runs one needs these.
EXTRAS["serve"] += ["faker>=30", "google-re2>=1.1", "phonenumberslite>=9", "python-stdnum>=2"]
EXTRAS["onnx"] = [*EXTRAS["trainer"], *EXTRAS["serve"], "onnx>=1.17"]
EXTRAS["jax"] = [*EXTRAS["trainer"], f"jax{JAX}", "filelock>=3.12"]  # JAX needs that to bound its cache.
EXTRAS["all"] = sorted({requirement for extra in EXTRAS.values() for requirement in extra})
# These are large, and few need them. Both backends take CUDA 12, as the cuDNN wheels for 12 and 13 install
# the same files, and TensorFlow has only 12.
EXTRAS["cuda"] = [*EXTRAS["onnx"], "tensorflow[and-cuda]>=2.22,<3"]
EXTRAS["jax-cuda"] = [*EXTRAS["onnx"], *EXTRAS["jax"], f"jax[cuda12]{JAX}"]
EXTRAS["tpu"] = [*EXTRAS["jax"], f"jax[tpu]{JAX}"]
EXTRAS["dev"] = [
    *EXTRAS["all"],
    "build",
    "gcp-storage-emulator",
    "httpx",
    "moto[s3,server]",
    "mypy",
    "pandas",
    "psutil",
    "pytest>=9",
    "pytest-xdist",
    "ruff",
    "selenium",
    "seqeval",
]

setup(
    name="maskmill",
    version=VERSION,
    description="From raw text to a pre-trained BERT and a BERT-CRF entity tagger",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["maskmill*", "pipeline*", "trainer*"]),
    package_data={"": ["py.typed", "*.html"]},
    install_requires=BASE,
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            "maskmill = maskmill.cli:main",
            "maskmill-data = pipeline.cli:main",
            "maskmill-train = trainer.cli:main",
        ]
    },
)
