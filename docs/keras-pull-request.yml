# Copy this to .github/workflows/ in a Keras repository, and set the repository variable
# KERAS_CONFORMANCE_REPOSITORY to the owner/name that holds keras-conformance.
name: Conformance

on:
  pull_request:
    paths: ["keras/**.py"]

permissions:
  contents: read

concurrency:
  group: conformance-${{ github.ref }}
  cancel-in-progress: true

jobs:
  changed:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        backend: [jax, tensorflow, torch]
    env:
      BACKEND: ${{ matrix.backend }}
      # PyPI's torch brings several gigabytes of CUDA.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      # This is the pull request merged into its target, so the first parent is the base.
      - uses: actions/checkout@v5
        with:
          path: change
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.KERAS_CONFORMANCE_REPOSITORY }}
          path: suite
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: suite/constraints.txt
      - run: pip install -c suite/constraints.txt "./suite[$BACKEND,photograph]"
      - run: >-
          keras-conformance run --backend "$BACKEND" --keras change --changed 'HEAD^1'
          --minutes 15 --summary "$GITHUB_STEP_SUMMARY" --out run
      - if: failure()
        uses: actions/upload-artifact@v5
        with:
          name: conformance-${{ matrix.backend }}
          path: run
