# This workflow has not been run. It has only been checked with actionlint.
name: CI

on:
  push:
    branches: [main]
    tags: ["*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: swift:6.3-bookworm
      # The tests of a full disk mount a small file system.
      options: --privileged --init --shm-size 2g
    steps:
      - name: Install what .ci/run expects
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 curl python3-dev python3-venv
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run

  apple:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Test the package on macOS
        run: swift test
      - name: Build the package and the example app for the iOS simulator
        working-directory: device_runtime/examples/ios/Landmarks.swiftpm
        run: >-
          xcodebuild build -scheme Landmarks -destination 'generic/platform=iOS Simulator'
          CODE_SIGNING_ALLOWED=NO

  arm64-linux:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build the runtime and its binding, with warnings as errors
        run: make .venv/with-test
        env:
          SKBUILD_CMAKE_DEFINE: CMAKE_COMPILE_WARNING_AS_ERROR=ON
      - name: Test the NEON kernels on a real processor, and time them
        run: |
          export PATH="$PWD/.venv/bin:$PATH"
          pytest tests/runtime/test_native.py tests/sdk/test_aligner.py tests/released/test_released_formats.py
          scralign bench

  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install 'cibuildwheel~=3.2'
      - run: python -m cibuildwheel --archs native --output-dir wheelhouse
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error
