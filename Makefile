PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test docs bench fuzz

demo: $(VENV)/.base
	mkdir -p build
	$(BIN)/treewright fit examples/iris-train.csv --test examples/iris-test.csv -o build/iris.json
	$(BIN)/treewright show build/iris.json -o build/iris.svg
	$(BIN)/treewright predict build/iris.json examples/iris-test.csv -o build/answers.csv

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The variable hides the theme's notice that its support ends in May 2027. Warnings about the site still fail it.
docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

bench: $(VENV)/.bench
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
