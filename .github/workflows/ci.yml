name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install -e ".[dev]"
      - run: ruff check . && ruff format --check . && mypy && lint-imports

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Use the wheel, with only its own dependencies
        run: |
          python -m pip install .
          python tools/check_install.py
      - run: python -m pip install ".[test]"
      - run: python -m pytest -n auto

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install packaging
      - run: python tools/check_wheels.py

  writers:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install the programs whose files we read
        run: |
          sudo apt-get update && sudo apt-get install -y libij-java libegl1
          python -m pip install ".[dicom,heic]" hypothesis pytest pytest-xdist datumaro label-studio-sdk labelme ultralytics
      - run: python -m pytest tests/formats/test_their_writers.py

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install every dependency at its lower bound
        run: |
          python -m pip install uv
          uv pip compile pyproject.toml --only-binary :all: \
            --extra camera --extra cluster --extra dicom --extra heic --extra papers --extra sleap --extra tiff \
            --extra deeplabcut --extra torch \
            --resolution lowest-direct -o oldest.txt
          uv pip install --system --constraint oldest.txt ".[test]"
      - run: python -m pytest -n auto
