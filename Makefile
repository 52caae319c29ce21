PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --constraint constraints.txt

# uv leaves compiling to the first import. If its result were not kept, every start would take seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install browser

demo: .venv/product
	$(BIN)/evidraft demo

test: install browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes @biomejs/biome@2.6.13 ci --error-on-warnings .

# Playwright drives Debian's Chromium. Where that cannot be installed, the page's tests are skipped.
browser:
	-command -v chromium >/dev/null || { apt-get update --quiet && apt-get install --quiet --yes --no-install-recommends chromium; }

install: .venv/installed

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(PIP) --editable .
	touch $@

.venv/installed: .venv/product
	$(PIP) --editable '.[dev]'
	touch $@
