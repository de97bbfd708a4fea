PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint floors docs

demo: $(VENV)/.installed
	$(BIN)/synsift demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q daemon gui models shared config  # the tests start hundreds of commands
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The oldest release that pyproject.toml allows of each library, and the newest Python that docs/install.md names.
NEWEST_PYTHON := 3.14
FLOORS := build/floors
# Those named come as source alone, but are pure Python.
WHEELS := --quiet --only-binary :all: --no-binary dkimpy --no-binary compressed-rtf --extra gui --extra dask
FLOOR_TESTS := tests/evaluation/test_command.py tests/methods/esdrs/test_baselines.py tests/preprocessing \
    tests/mail tests/settings tests/server/test_observation.py tests/gui/test_history.py

floors: $(VENV)/.installed-dev
	$(BIN)/uv pip compile $(WHEELS) --python-version $(NEWEST_PYTHON) pyproject.toml >/dev/null
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip install $(WHEELS) --python $(FLOORS) --resolution lowest-direct -r pyproject.toml
	$(BIN)/uv pip install --quiet --python $(FLOORS) --editable '.[dev]'
	$(FLOORS)/bin/pytest -n 2 --dist loadfile $(FLOOR_TESTS)

docs: $(VENV)/.installed
	$(BIN)/synsift settings --reference > docs/settings.md

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
