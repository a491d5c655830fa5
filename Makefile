PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench installs

demo: .venv/.installed
	$(BIN)/bellmark solve lecture
	$(BIN)/bellmark solve examples/machine.csv --gamma 0.95

test: .venv/.dev
	$(BIN)/pytest -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m pip install --quiet --no-deps "sbx-rl>=0.28"
	$(BIN)/python -m benchmarks

installs: | $(BIN)/uv
	$(BIN)/python -m installs

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
