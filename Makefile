PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint-js setup bench record

run: .venv/.app
	$(BIN)/goviz app

test: setup lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadgroup

lint-js: setup node_modules
	npx biome check --error-on-warnings
	$(BIN)/python -m goviz.protocol | npx json2ts > goviz/web/protocol.d.ts
	npx tsc

setup: .venv/.dev

bench: setup
	$(BIN)/python -m benchmarks

record: .venv/.app
	$(BIN)/python -m goviz.lessons.record

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

.venv/.app: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	$(BIN)/python -c "import goviz.networks.fused"  # compiles the kernels, so that the first Train need not
	touch $@

.venv/.dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	touch .venv/.app $@
