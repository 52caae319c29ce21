PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install browser

demo: install
	$(BIN)/evidraft demo

test: install browser
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings .

# Playwright drives Debian's Chromium. Where that cannot be installed, the page's tests are skipped.
browser:
	-command -v chromium >/dev/null || { apt-get update --quiet && apt-get install --quiet --yes --no-install-recommends chromium; }

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
