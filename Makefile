PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)

# Tests start hundreds of processes, each of which would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

NATIVE := $(shell find device_runtime -type f -not -name '*.swift' -not -path '*/examples/*')
C_SOURCES := $(shell find device_runtime tests benchmarks -name .build -prune -o \
  \( -name '*.h' -o -name '*.c' -o -name '*.cpp' \) -print)
SWIFT_SOURCES := Package.swift $(shell find device_runtime tests benchmarks -name .build -prune -o \
  -name '*.swift' -print)
SWIFT_FORMAT := $(if $(CI)$(shell command -v swift),swift format,true)

# Programs from conda-forge. The compiler is pinned, so that anyone builds the committed bytes.
EMSCRIPTEN := $(CURDIR)/build/emscripten
WEB_LINTERS := $(CURDIR)/build/web-linters
IF_CONDA = $(if $(CI)$(shell command -v micromamba),$(1))

.PRECIOUS: $(VENV)/with-%
.PHONY: demo test test-quick lint lint-web format format-web web web-build fuzz samples pictures \
  benchmark-setup bundled-model

demo: $(VENV)/with-demo
	python examples/demo.py $(if $(DATA),--data "$(DATA)")

test: lint
	pytest --numprocesses 2 --dist loadfile

# What needs no server, browser, compiler or install.
QUICK := data recipe media/test_images.py learning/test_augmentation.py learning/test_network.py learning/test_schemes.py \
  learning/test_splitting.py released/test_released_formats.py sdk/test_aligner.py sdk/test_crops.py \
  sdk/test_finding.py sdk/test_frames.py sdk/test_outputs.py sdk/test_tracking.py

test-quick: $(VENV)/with-test
	pytest --numprocesses 2 --dist loadfile $(addprefix tests/,$(QUICK))

lint: $(VENV)/with-test $(call IF_CONDA,lint-web)
	ruff check
	ruff format --check
	mypy
	@clang-format --dry-run --Werror $(C_SOURCES)
	@$(SWIFT_FORMAT) lint --strict $(SWIFT_SOURCES)

format: $(VENV)/with-test $(call IF_CONDA,format-web)
	ruff check --fix-only
	ruff format
	@clang-format -i $(C_SOURCES)
	@$(SWIFT_FORMAT) --in-place $(SWIFT_SOURCES)

lint-web: $(WEB_LINTERS)/bin/biome
	$(WEB_LINTERS)/bin/biome ci --error-on-warnings
	micromamba run -p $(WEB_LINTERS) tsc

format-web: $(WEB_LINTERS)/bin/biome
	$(WEB_LINTERS)/bin/biome check --write

$(WEB_LINTERS)/bin/biome:
	micromamba create -y -q -p $(WEB_LINTERS) -c conda-forge biome=2.4 typescript=5.9

# The WebAssembly modules are committed. Run this after any change to the runtime's C++.
web: web-build
	install -m 644 build/web/scralign.wasm build/web/scralign-relaxed.wasm device_runtime/web/

web-build: PATH := $(PATH):$(EMSCRIPTEN)/bin
web-build: $(EMSCRIPTEN)/bin/emcc $(VENV)/with-native
	$(EMSCRIPTEN)/bin/emcmake cmake -GNinja -S device_runtime -B build/web --log-level=WARNING
	cmake --build build/web --target $(or $(WEB_TARGETS),all)

$(EMSCRIPTEN)/bin/emcc:
	micromamba create -y -q -p $(EMSCRIPTEN) -c conda-forge emscripten=4.0.9 clang=21.1.8 lld=21.1.8

fuzz: $(VENV)/with-test
	python -m tests.runtime.fuzz $(FUZZ_SECONDS)

samples: $(VENV)/with-demo
	python -m examples.samples samples

pictures: $(VENV)/with-test
	python -m examples.pictures $(NAMES)

# MediaPipe's own requirements would bring JAX and an old NumPy, which its graphs do without.
$(VENV)/has-mediapipe: $(VENV)/with-recipe
	uv pip install --quiet --python $(VENV) --no-deps mediapipe==0.10.21
	@touch $@

benchmark-setup: $(VENV)/with-benchmark $(VENV)/has-mediapipe

bundled-model: $(VENV)/has-mediapipe
	python -m models.recipe "$(PHOTOS)" build/bundled-model
	cp build/bundled-model/face68.scrm device_runtime/swift/Sources/ScralignFaceModel/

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
