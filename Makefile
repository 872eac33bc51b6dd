PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
SHELL := bash
.SHELLFLAGS := -o pipefail -c

.PHONY: demo test lint manual models

demo: .venv/installed
	python examples/demo.py | coco-parse | coco-predict --format table

test: .venv/installed-dev
	pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	ruff check .
	ruff format --check .
	mypy

manual: .venv/installed
	python -m tools.generate

# DATA is the folder of the corpora.
models: .venv/installed
	coco-train --settings coco/bundled/fast.toml -o coco/bundled/fast --overwrite
	coco-train --settings coco/bundled/default.toml -o coco/bundled/default --overwrite --resume

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	pip install -q -c constraints.txt $(PIP_OPTIONS) -e '.[dev]'
	touch $@ .venv/installed
