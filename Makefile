PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test setup bench record

run: .venv/.app
	$(BIN)/goviz app

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile

setup: .venv/.dev

bench: setup
	$(BIN)/python -m benchmarks

record: .venv/.app
	$(BIN)/python -m goviz.lessons.record

.venv/.app: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/.dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	touch .venv/.app $@
