PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test bench fuzz

demo: $(VENV)/.base
	mkdir -p build
	$(BIN)/treewright fit src/treewright/data/examples/iris.csv --holdout 0.3 -o build/iris.json
	$(BIN)/treewright predict build/iris.json src/treewright/data/examples/iris.csv -o build/answers.csv

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 TREEWRIGHT_KERNELS=compiled $(BIN)/python tests/fuzzing.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
