name: Site

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 6 * * 1" # weekly, so that an example near its expiry is seen in time
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the dates of fact changes
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Build and audit
        run: make site FLAGS="--strict --format github"
      - name: Find stale facts in the documents
        run: make check FLAGS="--format github"
      - run: make test
      - uses: actions/upload-pages-artifact@v5
        with:
          path: dist
          include-hidden-files: true # or .well-known is dropped

  # A job of its own, so that a launch that isn't ready never holds up today's site.
  what-if:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the dates of fact changes
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make what-if FLAGS="--format github"

  diff:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the base branch
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make .venv/.site
      - name: Say what this changes in the facts and claims
        continue-on-error: true # the base branch may be what this pull request mends
        run: .venv/bin/python build.py diff "origin/$GITHUB_BASE_REF" >> "$GITHUB_STEP_SUMMARY"

  full:
    runs-on: ubuntu-latest
    container: debian:bookworm # for Debian's Chromium
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates bzip2
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the dates of fact changes
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: bash .ci/run
