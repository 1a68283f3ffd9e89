# docs/nightly.md says how to rehearse this on one machine.
name: Nightly

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency: nightly

env:
  # PyPI's torch brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install tox
      # A shard does not decide the colour. One that left no whole run is missed by `night`.
      - run: tox -e "$ENVIRONMENT" -- --tier full --shard "$SHARD/3" --out shard
        continue-on-error: true
        timeout-minutes: 110
        env:
          ENVIRONMENT: ${{ matrix.backend }}-${{ matrix.keras }}
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v5
        with:
          name: shard-${{ matrix.keras }}-${{ matrix.backend }}-${{ matrix.shard }}
          path: shard
          retention-days: 3

  # With no --seed it draws a fresh one, and prints it.
  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install '.[all]'
      - run: keras-conformance explore --minutes 30 --keras nightly --out explored
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: explored
          path: explored
          if-no-files-found: ignore

  night:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        keras: [latest, nightly]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install '.[all]'
      - uses: actions/download-artifact@v6
        with:
          pattern: shard-${{ matrix.keras }}-*
          path: shards
      - uses: actions/cache/restore@v4
        id: before
        with:
          path: night
          key: night-${{ matrix.keras }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: night-${{ matrix.keras }}-
      - run: mv night before
        if: steps.before.outputs.cache-matched-key
      - run: keras-conformance night --require --collect shards --out night ${BEFORE:+--before before}
        env:
          BEFORE: ${{ steps.before.outputs.cache-matched-key }}
      - run: cat night/site/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: night
          key: ${{ steps.before.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: repros-${{ matrix.keras }}
          path: night/repros
          if-no-files-found: ignore
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: site-${{ matrix.keras }}
          path: night/site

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
      - uses: actions/download-artifact@v6
        with:
          name: site-latest
          path: site
      - uses: actions/download-artifact@v6
        with:
          name: site-nightly
          path: site/nightly
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - uses: actions/deploy-pages@v4
        id: pages
