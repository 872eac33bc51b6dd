PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
SHELL := bash
.SHELLFLAGS := -o pipefail -c

# On Linux, pip's own choice of torch is the CUDA build: several GB, and of no use without an NVIDIA card.
CPU_ONLY := $(shell [ "$$(uname)" = Linux ] && ! type nvidia-smi > /dev/null 2>&1 && echo yes)
CPU_TORCH = --no-deps '$(shell grep ^torch== $(CONSTRAINTS))+cpu'
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test test-lowest programs lint manual models

demo: $(VENV)/installed
	python examples/demo.py | coco-parse | coco-predict --format table

test: $(VENV)/installed-dev programs
	pytest -q -n 2 --dist loadfile --no-loadscope-reorder --warm

test-lowest:
	mkdir -p build
	$(PYTHON) tools/lowest.py > build/lowest.txt
	$(MAKE) test VENV=build/lowest CONSTRAINTS=build/lowest.txt

# The tests try the completions in real shells, run the docs' recipes, draw graphs and open the page in a browser.
programs:
	@type zsh fish man jq xz dot chromium > /dev/null 2>&1 || { \
	    as_root=$$([ "$$(id -u)" = 0 ] || echo sudo -n); \
	    $$as_root apt-get update -qq && $$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
	        --no-install-recommends zsh fish man-db jq xz-utils graphviz chromium > /dev/null; \
	} || echo "Some programs could not be installed. The tests that need them are skipped, and name them."

lint: $(VENV)/installed-dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache

manual: $(VENV)/installed
	python -m tools.generate

# DATA is the folder of the corpora.
models: $(VENV)/installed
	coco-train --settings coco/bundled/fast.toml -o coco/bundled/fast --overwrite
	mkdir -p build/format-1 && tar -xf tests/stored/format-1/default.tar.xz -C build/format-1
	coco-train --settings coco/bundled/default.toml -o coco/bundled/default --overwrite --resume
	python -m tools.cascade $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-torch: $(CONSTRAINTS) | $(BIN)/pip
ifdef CPU_ONLY
	pip install -q $(PIP_OPTIONS) $(CPU_TORCH) 2> /dev/null || pip install -q --index-url $(TORCH_INDEX) $(CPU_TORCH)
endif
	touch $@

$(VENV)/installed: pyproject.toml $(VENV)/has-torch
	pip install -q -c $(CONSTRAINTS) -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml $(VENV)/has-torch
	pip install -q -c $(CONSTRAINTS) $(PIP_OPTIONS) -e '.[dev]'
	touch $@ $(VENV)/installed
