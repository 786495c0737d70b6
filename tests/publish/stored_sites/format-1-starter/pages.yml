# Builds the approved pages and publishes them. In the repository's settings:
#   1. Pages: set the source to "GitHub Actions".
#   2. Actions variables: set BENCH_SOURCE to what you gave `pip install`, such as
#      git+https://github.com/OWNER/homelab-bench@COMMIT. A clone of bench itself needs none.
name: Pages

on:
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install bench
        env:
          BENCH_SOURCE: ${{ vars.BENCH_SOURCE }}
        run: |
          if [ -z "$BENCH_SOURCE" ] && [ ! -f bench/plugin.py ]; then
            echo "::error::Set the repository variable BENCH_SOURCE to the git URL of bench."
            exit 1
          fi
          pip install "${BENCH_SOURCE:-.}"
      - id: pages
        uses: actions/configure-pages@v5
      - run: mkdocs build --strict
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
          NO_MKDOCS_2_WARNING: "1"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
