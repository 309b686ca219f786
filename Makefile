PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)

NATIVE := $(shell find device_runtime -type f)
C_SOURCES := $(shell find device_runtime tests benchmarks -name '*.h' -o -name '*.c' -o -name '*.cpp')

.PHONY: demo test lint format benchmark-setup bundled-model

demo: $(VENV)/with-demo
	python examples/demo.py $(if $(DATA),--data "$(DATA)")

test: lint
	pytest

lint: $(VENV)/with-test
	ruff check
	ruff format --check
	mypy
	@clang-format --dry-run --Werror $(C_SOURCES)

format: $(VENV)/with-test
	ruff check --fix
	ruff format
	@clang-format -i $(C_SOURCES)

# Only a network file in MediaPipe's wheel is used, so its dependencies stay out.
benchmark-setup: $(VENV)/with-benchmark
	uv pip install --quiet --python $(VENV) --no-deps mediapipe==0.10.21

SHARED ?= ../shared/data
bundled-model: $(VENV)/installed
	@mkdir -p build
	scralign train $(SHARED)/faces/train --backgrounds $(SHARED)/backgrounds/train \
	  --settings docs/bundled-model.json -o build/face68.scrm
	cp build/face68.scrm device_runtime/swift/Sources/ScralignFaceModel/

# The environment's own pip may be too old for dependency groups, and uv installs much faster.
$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/installed: pyproject.toml $(NATIVE) | $(BIN)/uv
	uv pip install --quiet --python $(VENV) --reinstall-package scralign --editable '.[service]'
	@touch $@

$(VENV)/with-%: $(VENV)/installed
	uv pip install --quiet --python $(VENV) --group $*
	@touch $@
