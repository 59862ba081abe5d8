PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
TOOLS := tests/tools

.PHONY: demo test lint bench lock

demo: .venv/.product
	$(BIN)/todo-loop demo

test: .venv/.dev $(TOOLS)/node_modules $(TOOLS)/conda
	$(BIN)/pytest -n auto --dist worksteal -q $(TEST_FLAGS)

lint: .venv/.dev
	$(BIN)/ruff check todo_loop tests
	$(BIN)/ruff format --check todo_loop tests
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev $(TOOLS)/node_modules tests/benchmarks/peers/node_modules
	$(BIN)/python -m tests.benchmarks $(ONLY)

lock: .venv/.dev
	$(PIP) --upgrade --upgrade-strategy eager -e '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > requirements.lock

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "todo-loop needs Python 3.11 or later. Install it, or set PYTHON."; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.product: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) -c requirements.lock -e .
	@touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) -c requirements.lock -e '.[dev]'
	@touch $@ .venv/.product

# Without npm or micromamba, the tests that need their programs are skipped, and say why.
# Not `npm ci`, which refuses a lock that lacks an optional package for some other platform.
%/node_modules: %/package-lock.json
	@if command -v npm >/dev/null; then \
		cd $* && npm install --no-save --ignore-scripts --no-audit --no-fund --loglevel=error && touch node_modules; fi

$(TOOLS)/conda:
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --override-channels -c conda-forge ntfy=2.21.0; fi
