PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-peers
NEWEST_PYTHON := 3.13
OF_LIBRARIES := tests/models tests/pools tests/parts tests/data/catalog/test_downloads.py \
	tests/data/tables/test_readings.py tests/estimators/test_libraries.py \
	tests/estimators/test_meanings.py

.PHONY: run test test-quick test-newest test-oldest lint test-install test-slurm docs benchmark

run: $(VENV)/.ready  ## The demo
	$(BIN)/snakemake --cores all --quiet rules host

test: lint  ## Lint, types and tests
	$(BIN)/pytest -n auto --dist loadfile

test-quick: $(VENV)/.ready-dev  ## Every test that is not marked slow
	$(BIN)/pytest -n auto --dist loadfile -m "not slow"

test-newest test-oldest: test-%: .venv-%/.ready  ## The tests that touch other libraries
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-$*/kernels .venv-$*/bin/python -m pytest -n auto \
		-m "not slow" $(OF_LIBRARIES)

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

benchmark: $(PEERS)/.ready .venv-deslib/.ready .venv-lleaves/.ready  ## Parts: make benchmark ONLY="paper greedy"
	$(PEERS)/bin/python -m benchmarks $(ONLY)

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.ready-dev: $(VENV)/.ready
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-newest/.ready: pyproject.toml  # The newest scikit-learn needs a recent Python.
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge \
		python=$(NEWEST_PYTHON) pip
	$(@D)/bin/python -m pip install --quiet --upgrade scikit-learn --editable '.[test]'
	touch $@

.venv-oldest/.ready: pyproject.toml  # Each lower bound that users can meet, as an exact version.
	$(PYTHON) -m venv $(@D)
	$(PYTHON) .ci/lower_bounds.py > $(@D)/bounds.txt
	$(@D)/bin/pip install --quiet --requirement $(@D)/bounds.txt --editable '.[test]'
	touch $@

$(PEERS)/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@

.venv-lleaves/.ready:  # lleaves needs an older llvmlite than Numba does.
	$(PYTHON) -m venv .venv-lleaves
	.venv-lleaves/bin/pip install --quiet lleaves 'llvmlite==0.43.*'
	touch $@

.venv-deslib/.ready:  # DESlib's estimators need an older scikit-learn.
	$(PYTHON) -m venv .venv-deslib
	.venv-deslib/bin/pip install --quiet deslib==0.3.7 'scikit-learn<1.6'
	touch $@
