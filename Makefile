PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
LOWEST := build/lowest
WHEEL := build/wheel
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo kernels test test-lowest test-wheel docs bench fuzz

demo: $(VENV)/.base
	mkdir -p build
	$(BIN)/treewright fit examples/iris-train.csv --test examples/iris-test.csv -o build/iris.json
	$(BIN)/treewright show build/iris.json -o build/iris.svg
	$(BIN)/treewright predict build/iris.json examples/iris-test.csv -o build/answers.csv

# Only the kernels that are out of date are compiled.
kernels: $(VENV)/.base
	$(BIN)/python -m treewright.precompile

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m treewright.precompile
	$(BIN)/pytest $(PARALLEL)

test-wheel: $(VENV)/.dev
	rm -rf $(WHEEL)
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --target $(WHEEL) .
	PYTHONPATH=$(WHEEL) $(BIN)/python tests/installed.py

# The tests that lean most on other libraries. Of the estimators, which share their code, CART's stand for all.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest $(PARALLEL) --disable-warnings tests/test_reading*.py tests/test_names_files.py \
		tests/test_tables.py tests/test_prediction_files.py tests/test_plots.py tests/test_estimators.py \
		-k "not test_estimators or (scikit_learns and cart)"

# The variable hides the theme's notice that its support ends in May 2027. Warnings about the site still fail it.
docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

bench: $(VENV)/.bench
	$(BIN)/python -m treewright.precompile
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 TREEWRIGHT_KERNELS=compiled $(BIN)/python tests/fuzzing.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.docs $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# Each dependency is held to its floor in pyproject.toml: pandas>=2.2 becomes pandas==2.2.*.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE '/^dependencies/,/^]/s/^ *"([a-z-]+)>=([0-9.]+).*/\1==\2.*/p' pyproject.toml > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet --no-compile --only-binary :all: --constraint $(LOWEST)/floors.txt \
		--editable ".[stats]" duckdb hypothesis openpyxl polars pytest pytest-xdist
	touch $@
