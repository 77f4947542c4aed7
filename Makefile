PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# https://download.pytorch.org/whl/cpu has torch's CPU build, which is gigabytes smaller than PyPI's.
TORCH_INDEX ?=
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
INSTALL_TORCH := $(if $(TORCH_INDEX),$(INSTALL) --no-deps --index-url '$(TORCH_INDEX)' torch torchvision)

.PHONY: install demo test lint browser

install: $(VENV)/.installed

demo: install
	$(BIN)/roadproof --home demo-home demo

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadgroup

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Only this needs Node. After editing browser/src, run `npm run build` there and commit the bundle.
browser:
	cd browser && npm ci --ignore-scripts --no-audit --no-fund && npm run check

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL_TORCH)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL_TORCH)
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.installed
