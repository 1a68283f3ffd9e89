# Copy this to .github/workflows/ in a Keras repository, and write in SUITE the owner/name that
# holds keras-conformance. It is no repository variable, since forks are not given those.
name: Conformance

on: pull_request

permissions:
  contents: read

concurrency:
  group: conformance-${{ github.ref }}
  cancel-in-progress: true

env:
  SUITE: OWNER/keras-conformance
  ACCEPTED: change/conformance.toml # Where a pull request accepts what it changes on purpose.
  # PyPI's torch brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  changed:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        backend: [jax, tensorflow, torch]
    env:
      BACKEND: ${{ matrix.backend }}
    steps:
      # This is the pull request merged into its target, so the first parent is the base.
      - uses: actions/checkout@v7
        with:
          path: change
          fetch-depth: 2
          persist-credentials: false
      # A required check must report on every pull request, so the job has no filter on paths.
      - id: diff
        run: echo "files=$(git -C change diff --name-only HEAD^1 -- 'keras/*.py' | wc -l)" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@v7
        with:
          repository: ${{ env.SUITE }}
          path: suite
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: suite/constraints.txt
      - if: steps.diff.outputs.files != '0'
        run: |
          pip install -c suite/constraints.txt "./suite[$BACKEND,jax,photograph]"
          if [ -f "$ACCEPTED" ]; then set -- --known "$ACCEPTED"; fi
          keras-conformance run --backend "$BACKEND" --keras change --changed 'HEAD^1' "$@" \
            --minutes 120 --summary "$GITHUB_STEP_SUMMARY" --out run
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: conformance-${{ matrix.backend }}
          path: run
