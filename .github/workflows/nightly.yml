# docs/nightly.md says how to rehearse this on one machine.
name: Nightly

on:
  schedule:
    - cron: "17 5 * * 1-6"
    - cron: "17 5 * * 0" # The `renew` job goes by this one.
  workflow_dispatch:

permissions: {}

concurrency: nightly

env:
  # PyPI's torch brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
  # On an older one, "latest" stops at the last release of JAX that supports it.
  PYTHON_VERSION: "3.13"

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        backend: [numpy, jax, tensorflow, torch, openvino]
        keras: [latest, nightly]
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: pip install tox
      # A shard does not decide the colour. One that left no whole run is missed by `night`.
      - run: tox -e "$ENVIRONMENT" -- --tier full --shard "$SHARD/3" --out shard
        continue-on-error: true
        timeout-minutes: 110
        env:
          ENVIRONMENT: ${{ matrix.backend }}-${{ matrix.keras }}
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.keras }}-${{ matrix.backend }}-${{ matrix.shard }}
          path: shard
          retention-days: 3
          overwrite: true
      - name: Fail if the run is not whole, so that it can be run again
        run: jq --exit-status .complete shard/run.json

  # What needs other packages than a shard has. No other job waits for it, so the site does not.
  apart:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        environment: [litert-latest, across-latest, older, hub-latest]
        keras: [latest, nightly]
    env:
      ENVIRONMENT: ${{ matrix.environment }}
      KERAS: ${{ matrix.keras }}
      TIER: ${{ matrix.environment == 'litert-latest' && 'full' || '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The first two feed `renew`, so they have what the shards have.
      - name: Name the Python
        id: python
        run: |
          case "$ENVIRONMENT" in
            litert-latest | across-latest) version=$PYTHON_VERSION ;;
            *) version=$(jq -r .python known/versions.json) ;;
          esac
          echo "version=$version" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ steps.python.outputs.version }}
      - run: pip install tox
      - name: Run it, and say why if it is red
        run: |
          set -o pipefail
          tox -e "$ENVIRONMENT" -- --keras "$KERAS" ${TIER:+--tier "$TIER"} --out apart 2>&1 | tee apart.log && exit
          {
            printf '# %s is red on the %s Keras\n\n' "$ENVIRONMENT" "$KERAS"
            tail -n 60 apart.log | sed 's/^/    /'
          } >> "$GITHUB_STEP_SUMMARY"
          exit 1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: apart-${{ matrix.keras }}-${{ matrix.environment }}
          path: apart
          retention-days: 3
          overwrite: true
          if-no-files-found: ignore

  # With no --seed it draws a fresh one, and prints it.
  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: pip install '.[all]'
      - run: keras-conformance explore --minutes 30 --keras nightly --out explored
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: explored
          path: explored
          overwrite: true
          if-no-files-found: ignore

  # What the nightly build does otherwise than the release, in calls that no case makes.
  neighbours:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        backend: [jax, tensorflow, torch]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: pip install '.[all]'
      # Months of changes reach more than an hour can judge, so exit code 4 is no failure.
      - run: >-
          keras-conformance run --backend "$BACKEND" --path eager --keras nightly --changed latest
          --minutes 45 --summary "$GITHUB_STEP_SUMMARY" --out run || [ $? = 4 ]
        env:
          BACKEND: ${{ matrix.backend }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: neighbours-${{ matrix.backend }}
          path: run/neighbours.jsonl
          overwrite: true
          if-no-files-found: ignore

  # On the pinned versions, so that a failure here is the ledger's and no new release's.
  ledger:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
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
      - run: pip install -c constraints.txt '.[all]'
      - run: keras-conformance known verify --out verified
      - uses: actions/upload-artifact@v7
        if: ${{ failure() }}
        with:
          name: verified
          path: verified
          overwrite: true
          if-no-files-found: ignore

  night:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        keras: [latest, nightly]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # Judging needs no backend. One that cannot be installed costs only its repros.
      - run: |
          pip install '.[all]' && exit
          pip install .
          for extra in torch tensorflow jax openvino photograph; do pip install ".[$extra]" || true; done
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-${{ matrix.keras }}-*
          path: shards
      - uses: actions/checkout@v7
        with:
          repository: keras-team/keras
          path: keras-clone
          fetch-depth: 0
          persist-credentials: false
      # Only earlier runs: a second attempt that was compared with the first would turn green.
      - name: Name the earlier nights
        id: earlier
        run: |
          {
            echo 'keys<<END'
            for back in 1 2 3 4 5 6 7 8 9; do echo "night-$KERAS-$((GITHUB_RUN_NUMBER - back))-"; done
            echo END
          } >> "$GITHUB_OUTPUT"
        env:
          KERAS: ${{ matrix.keras }}
      - uses: actions/cache/restore@v5
        id: before
        with:
          path: night
          key: night-${{ matrix.keras }}-${{ github.run_number }}-${{ github.run_attempt }}
          restore-keys: ${{ steps.earlier.outputs.keys }}
      - name: Judge the night
        run: |
          if [ -d night ]; then mv night before; set -- --before before; fi
          keras-conformance night --require --collect shards --clone keras-clone --out night "$@" \
            --backend numpy --backend jax --backend tensorflow --backend torch --backend openvino
      - run: cat night/site/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && hashFiles('night/night.json') }}
        with:
          path: night
          key: ${{ steps.before.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: repros-${{ matrix.keras }}
          path: night/repros
          if-no-files-found: ignore
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: site-${{ matrix.keras }}
          path: night/site
          overwrite: true

  # Once a week, and on request. It commits nothing: docs/renewal.md says what to do with the patch.
  renew:
    needs: [shard, apart]
    if: ${{ !cancelled() && github.event.schedule != '17 5 * * 1-6' }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: pip install -e '.[all]'
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-latest-*
          path: shards
      - uses: actions/download-artifact@v8
        with:
          pattern: apart-latest-{litert,across}-latest
          path: apart
      - name: Renew the baseline
        run: |
          # Exit code 1 is for new failures, which the renewal sorts.
          keras-conformance merge shards/* --out runs/whole || [ $? = 1 ]
          mv apart/* runs/
          keras-conformance known renew runs/* --out renewal || code=$?
          git diff > renewal/baseline.patch
          cat renewal/report.md >> "$GITHUB_STEP_SUMMARY"
          exit "${code:-0}"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: renewal
          path: renewal
          overwrite: true
      # With these a person finishes the renewal, and need not run any cell again.
      - uses: actions/upload-artifact@v7
        if: ${{ failure() }}
        with:
          name: renewal-runs
          path: runs
          retention-days: 14
          overwrite: true

  publish:
    needs: night
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: site-latest
          path: site
      - uses: actions/download-artifact@v8
        with:
          name: site-nightly
          path: site/nightly
      - name: Keep the published site unless both pages are there
        run: test -s site/index.html && test -s site/nightly/index.html
      # Pages refuses a run that has two artifacts of the name that it is given.
      - uses: actions/upload-pages-artifact@v5
        with:
          name: pages-${{ github.run_attempt }}
          path: site
      - uses: actions/deploy-pages@v5
        id: pages
        with:
          artifact_name: pages-${{ github.run_attempt }}
