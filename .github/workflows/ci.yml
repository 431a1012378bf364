name: ci

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "43 1 * * *"

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: bash .ci/run
      # A change gets a sample of the planted bugs, and each night gets them all.
      - if: ${{ github.event_name == 'schedule' }}
        run: make mutants val-mutants
