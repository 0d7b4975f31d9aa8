PYTHON ?= python3
BIN := .venv/bin
# Few of the installed modules are ever imported, so they are compiled on first use.
QUICK := -q --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-libtpu test-label-studio test-llama-server lint peer worker libtpu label-studio keras-hub presidio
.DELETE_ON_ERROR:

demo: .venv/.demo
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh out/demo

test: .venv/.dev
	$(BIN)/pytest -n 2 -m 'not slow'

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 -m 'slow and not libtpu and not label_studio and not llama_server'

# Not part of CI, because not every package index serves libtpu.
test-libtpu: libtpu
	MASKMILL_LIBTPU=.venv-libtpu $(BIN)/pytest -m libtpu

# Not part of CI, because Label Studio takes minutes to install and to start.
test-label-studio: .venv/.dev label-studio
	MASKMILL_LABEL_STUDIO=.venv-label-studio/bin/label-studio $(BIN)/pytest -m label_studio

# Not part of CI, because it needs micromamba, which installs llama.cpp from conda-forge.
test-llama-server: .venv/.dev
	test -d .venv-llama || micromamba create -q -y -p $(CURDIR)/.venv-llama -c conda-forge 'llama.cpp=*=cpu*'
	$(BIN)/pip install $(QUICK) gguf
	MASKMILL_LLAMA_SERVER=.venv-llama/bin/llama-server $(BIN)/pytest -m llama_server

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

.venv/.demo: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(QUICK) -e '.[pipeline,onnx]'
	touch $@

# seqeval comes as source, and fails to build with the setuptools that `make demo` leaves in .venv.
.venv/.dev: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(QUICK) --use-pep517 -e '.[dev]'
	touch $@ .venv/.demo

# Environments of their own, for the tests and benchmarks that compare with other tools.

# transformers brings tokenizers 0.23, and there is no TensorFlow here.
peer:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install $(QUICK) torch==2.13.0 transformers datasets pytorch-crf spacy '.[pipeline,serve]'

# What a Dataflow worker starts with.
worker:
	$(PYTHON) -m venv .venv-worker
	.venv-worker/bin/pip install $(QUICK) apache-beam

# libtpu asks a cloud's metadata server when it loads, so it stays out of .venv. Tests load it with no network.
libtpu: .venv/.dev
	$(BIN)/pip install $(QUICK) --upgrade --no-deps --target .venv-libtpu "$$($(BIN)/python -c \
	    'import importlib.metadata as m; print(next(r.split(";")[0] for r in m.requires("jax") if r.startswith("libtpu")))')"

label-studio:
	$(PYTHON) -m venv .venv-label-studio
	.venv-label-studio/bin/pip install $(QUICK) label-studio

keras-hub:
	$(PYTHON) -m venv .venv-keras-hub
	.venv-keras-hub/bin/pip install $(QUICK) keras-hub==0.32.* keras==3.15.1 tensorflow
	.venv-keras-hub/bin/pip install $(QUICK) --no-deps bert-tensorflow

# Presidio's default model is not on PyPI, so this one comes from conda-forge.
presidio:
	micromamba create -y -q -p $(CURDIR)/.venv-presidio -c conda-forge python=3.11 pip spacy-model-en_core_web_lg
	.venv-presidio/bin/pip install $(QUICK) presidio-analyzer
