# Looked for only when an environment has to be made. `make PYTHON=/path/to/python` names your own.
PYTHON ?= $(or $(shell sh scripts/find_python.sh),$(error No suitable Python was found))
BIN := .venv/bin

.PHONY: lab test lint bundle docs bench

lab: .venv/lab.stamp
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) notebooks/01_quickstart.ipynb

test: .venv/test.stamp
	@command -v chromium || command -v chromium-browser || $(BIN)/playwright install --with-deps chromium
	$(BIN)/pytest $(PYTEST_FLAGS)

lint: .venv/test.stamp js/node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix js run typecheck
	npm --prefix js run lint

bundle: js/node_modules
	npm --prefix js run build

docs: .venv/docs.stamp
	$(BIN)/mkdocs build --strict

bench: .venv/test.stamp .venv-peers/peers.stamp
	$(BIN)/python benchmarks/speed.py
	for model in esc10 yamnet vggish; do $(BIN)/python benchmarks/explorer.py --model $$model || exit; done
	$(BIN)/python benchmarks/long_recordings.py
	$(BIN)/python benchmarks/features.py
	$(BIN)/pip install --quiet torch captum
	$(BIN)/python scripts/install_real_models.py
	$(BIN)/python benchmarks/backends.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/%.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

.venv-peers/peers.stamp: benchmarks/peers-requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@

js/node_modules: js/package.json
	npm --prefix js install --no-audit --no-fund
	@touch $@
