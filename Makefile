PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-peers

.PHONY: run test test-quick lint test-install test-slurm docs benchmark

run: $(VENV)/.ready  ## The demo
	$(BIN)/snakemake --cores all --quiet rules host

test: lint  ## Lint, types and tests
	$(BIN)/pytest -n auto --dist loadfile

test-quick: $(VENV)/.ready-dev  ## Every test that is not marked slow
	$(BIN)/pytest -n auto --dist loadfile -m "not slow"

lint: $(VENV)/.ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

test-install: $(VENV)/.ready-dev  ## From a wheel and from a git URL, into a new environment
	$(BIN)/pytest -m install

test-slurm: $(VENV)/.ready-dev  ## Needs root and Debian's Slurm; see CONTRIBUTING.md
	$(BIN)/pytest -m slurm

docs: $(VENV)/.ready-dev  ## The manual and the API reference, in site/. Any warning fails.
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site

benchmark: $(PEERS)/.ready .venv-deslib/.ready  ## Parts: make benchmark ONLY="paper greedy"
	$(PEERS)/bin/python -m benchmarks $(ONLY)

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.ready-dev: $(VENV)/.ready
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(PEERS)/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@

.venv-deslib/.ready:  # DESlib's estimators need an older scikit-learn.
	$(PYTHON) -m venv .venv-deslib
	.venv-deslib/bin/pip install --quiet deslib==0.3.7 'scikit-learn<1.6'
	touch $@
