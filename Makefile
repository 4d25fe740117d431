PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint installs hosts sdk-types format docs soak bench compiled clean

demo: $(VENV)/.installed
	$(BIN)/lore demo

test: compiled
	$(BIN)/pytest -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs:
	PYTHON=$(PYTHON) .ci/installs

hosts: compiled
	BIN=$(BIN) .ci/hosts

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: $(VENV)/.installed-dev
	$(BIN)/python -m tests.manual
	$(BIN)/python -m lore_notion.settings.schema > schemas/lore-yaml.schema.json
	$(BIN)/python -m lore_notion.migrations.files > schemas/migration.schema.json
	$(BIN)/python -m lore_notion.mcp.definitions > schemas/mcp-tools.json
	$(BIN)/python -m tests.promises.surface

sdk-types: $(VENV)/.installed-dev
	$(BIN)/python -m tests.sdk_types

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation $(SEEDS)

bench: compiled
	$(BIN)/python -m tests.benchmarks $(ONLY)

# As an installed package is, even where Python is told to write no bytecode.
compiled: $(VENV)/.installed-dev
	@$(BIN)/python -m compileall -q lore_notion

clean:
	rm -rf $(VENV) .hosts dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Lore needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed
