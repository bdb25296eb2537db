name: Site

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the base branch, and the dates of fact changes
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: pip install -r requirements.txt
      - name: Say what this changes in the facts and claims
        if: github.event_name == 'pull_request'
        continue-on-error: true # the base branch may be what this pull request mends
        run: hanria-site diff "origin/$GITHUB_BASE_REF" >> "$GITHUB_STEP_SUMMARY"
      - run: hanria-site build --strict --format github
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
          python-version: "3.15"
      - run: pip install -r requirements.txt
      - run: hanria-site what-if --format github

  deploy:
    needs: build
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions: { pages: write, id-token: write }
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5
