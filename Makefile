# Needs only Python 3.11 or later, and make. Each target builds the virtual environment that it uses.

PYTHON ?= python3
SHARED ?= ../shared
VENV ?= .venv
PEERS_VENV ?= .venv-peers
LOWEST_VENV ?= .venv-lowest

SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
INSTALL := -m pip install --quiet --disable-pip-version-check
BENCHMARK := --shared $(SHARED) --peer-python $(PEERS_VENV)/$(SCRIPTS)/python $(ARGS)
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo quick test lowest torch lint reference pins peers accuracy speed

demo: $(VENV)/.runtime
	$(BIN)/samewise demo

quick: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2 --dist loadfile -m "not slow" $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -rs -n 2 --dist loadfile $(ARGS)

# A short job on the oldest dependencies that pyproject.toml allows. They have wheels up to Python 3.13.
lowest: $(LOWEST_VENV)/.installed
	NUMBA_CACHE_DIR=$(abspath $(LOWEST_VENV))/kernels $(LOWEST_VENV)/$(SCRIPTS)/python -m pytest -q \
		tests/test_installation.py tests/tables/test_files.py tests/tables/test_excel.py

# The taggers' tests are skipped without it. Point PIP_EXTRA_INDEX_URL at PyTorch's CPU builds to get a small one.
torch: $(VENV)/.torch

lint: $(VENV)/.dev torch
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.runtime
	$(BIN)/python -m tools.reference

accuracy speed: $(VENV)/.runtime peers
	$(BIN)/python -m benchmarks.$@ $(BENCHMARK)

peers: $(PEERS_VENV)/.installed

# Run after changing the dependencies in pyproject.toml. Versions already pinned are kept.
pins: | $(VENV)/pyvenv.cfg
	$(BIN)/python $(INSTALL) uv
	$(PIN) -o requirements/runtime.txt
	$(PIN) --extra dev -c requirements/runtime.txt -o requirements/dev.txt
	$(PIN) --resolution lowest-direct --upgrade -o requirements/lowest.txt

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime $(VENV)/.dev: $(VENV)/.%: requirements/%.txt pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python $(INSTALL) -r $< -e .
	$(BIN)/python -m compileall -q src
	touch $@

$(VENV)/.torch: | $(VENV)/.dev
	$(BIN)/python $(INSTALL) torch==2.13.0
	touch $@

$(LOWEST_VENV)/.installed: requirements/lowest.txt pyproject.toml
	$(PYTHON) -m venv $(LOWEST_VENV)
	$(LOWEST_VENV)/$(SCRIPTS)/python $(INSTALL) --no-compile -r $< -e . $$(grep '^pytest==' requirements/dev.txt)
	touch $@

$(PEERS_VENV)/.installed:
	$(PYTHON) -m venv $(PEERS_VENV)
	$(PEERS_VENV)/$(SCRIPTS)/python $(INSTALL) -r $(SHARED)/peers/requirements.txt
	touch $@
