# Copy this to .github/workflows/lore.yaml in the repository that holds .lore.yaml and
# .lore/migrations. It runs the sweeps every night, shows the plan of new migration files on a pull
# request, and applies them on merge.
#
# It needs the secret NOTION_API_TOKEN, and the variable LORE_PACKAGE with what `pip install` should
# take, such as git+https://github.com/YOU/lore-notion@COMMIT. The secret LORE_NOTIFY_URL is optional.
# Plans, summaries and run files show the vault's text, so keep the repository private.
name: Lore

on:
  schedule:
    - cron: "17 7 * * *"  # after the last of the sweeps' default times, in UTC
  workflow_dispatch:
  pull_request:
    paths: [".lore/migrations/**"]
  push:
    branches: [main]
    paths: [".lore/migrations/**"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LORE_PACKAGE: ${{ vars.LORE_PACKAGE }}
  LORE_EMBEDDINGS: "off"

jobs:
  sweeps:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    concurrency: lore-sweeps
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install "$LORE_PACKAGE"
      - run: lore sweeps run --due --format github
        env:
          NOTION_API_TOKEN: ${{ secrets.NOTION_API_TOKEN }}
          LORE_NOTIFY_URL: ${{ secrets.LORE_NOTIFY_URL }}
          LORE_SWEEPS_RUNNER: "1"
          GITHUB_TOKEN: ${{ github.token }}

  plan:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install "$LORE_PACKAGE"
      # Indented, so that the summary shows it as plain text.
      - run: lore migrate --pending --allow-unscoped 2>&1 | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
        env:
          NOTION_API_TOKEN: ${{ secrets.NOTION_API_TOKEN }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: lore-migrations
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install "$LORE_PACKAGE"
      - run: >-
          lore migrate --pending --allow-unscoped --yes --run-file run.json 2>&1
          | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
        env:
          NOTION_API_TOKEN: ${{ secrets.NOTION_API_TOKEN }}
      # With this file, `lore undo run.json` works on any machine.
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: lore-run, path: run.json, if-no-files-found: ignore}
