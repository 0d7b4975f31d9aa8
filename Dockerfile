# An image for Vertex AI custom jobs. For TPUs: docker build --build-arg JAX='jax[tpu]' .
FROM python:3.12-slim

# JAX's wheels bring CUDA and cuDNN. The driver is the host's, which Vertex AI mounts here.
ARG JAX=jax[cuda12]
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PYTHONUNBUFFERED=1

COPY setup.py pyproject.toml README.md LICENSE /src/
COPY maskmill /src/maskmill
COPY pipeline /src/pipeline
COPY trainer /src/trainer
RUN pip install --no-cache-dir '/src[jax]' "$JAX" && rm -r /src

ENTRYPOINT ["maskmill-train"]
