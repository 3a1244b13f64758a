PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# pip would compile on one core. Like pip, this passes over files that are meant for another Python.
COMPILE := $(BIN)/python -m compileall -qq -j0 .venv/lib || true

.PHONY: run test lint bench sandbox

run: .venv/.installed sandbox
	@exec $(BIN)/detectboard serve --port $(PORT) $(if $(RELEASE),--release $(RELEASE))

test: .venv/.installed-dev sandbox
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DETECTBOARD_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev sandbox
	$(BIN)/python -m benchmarks $(CORPORA) $(ONLY)

sandbox: .venv/.installed
	@$(BIN)/python -m evaluator.sandbox.install

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) '.[dev]'
	@$(COMPILE)
	@touch $@
