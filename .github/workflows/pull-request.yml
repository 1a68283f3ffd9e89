name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # PyPI's torch brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  tox:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - environment: lint
          - environment: tests
          - { environment: torch, tier: smoke }
          - { environment: tensorflow, tier: smoke }
          - { environment: jax, tier: smoke }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Name the Python of the pinned versions
        id: python
        run: echo "version=$(jq -r .python known/versions.json)" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ steps.python.outputs.version }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install -c constraints.txt tox
      - run: tox -e "$ENVIRONMENT" -- ${TIER:+--tier "$TIER"}
        env:
          ENVIRONMENT: ${{ matrix.environment }}
          TIER: ${{ matrix.tier }}
