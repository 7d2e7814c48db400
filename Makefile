PYTHON ?= python3
BIN := .venv/bin
PACKAGES := analytics cypher graphdb loaders model
# mypy and import-linter need the folders under one package, as they are once installed.
TREE := build/tree

.PHONY: demo test lint tree

demo: .venv/installed
	$(BIN)/delurk demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$(TREE) $(BIN)/mypy -p delurk
	PYTHONPATH=$(TREE) $(BIN)/lint-imports --no-cache

tree:
	@mkdir -p $(TREE)/delurk
	@find $(TREE)/delurk -maxdepth 1 -type l ! -exec test -e {} \; -delete
	@for part in app/* $(PACKAGES); do ln -sfn "../../../$$part" "$(TREE)/delurk/$${part##*/}"; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

# Needs Node 20 with its headers, a C++ compiler and PostgreSQL's pg_ctl.
.PHONY: test-bluesky
test-bluesky: .venv/installed-dev build/bluesky/installed
	$(BIN)/pytest -m slow tests/bluesky

build/bluesky/installed:
	npm install --prefix $(@D) --ignore-scripts @atproto/dev-env@0.3.215
	npm_config_build_from_source=true npm rebuild --prefix $(@D) better-sqlite3
	@touch $@
