# Checks a val in its own repository. Save it there as .github/workflows/bridgecheck.yml, and fill in the variables.
name: bridgecheck

on:
  pull_request:
  push:
    branches: [main]

env:
  BRIDGECHECK_REPOSITORY: OWNER/bridgecheck # Where your copy of bridgecheck is.
  BRIDGECHECK_COMMIT: FILL_IN # All 40 digits. Change it to upgrade.
  ADAPTER: adapter.ts
  FAILURES: failures # The folder of the scenario files that you keep.
  BUDGET: --duration=2m

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - name: Require a pinned commit
        run: |
          if [[ ! $BRIDGECHECK_COMMIT =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::Set BRIDGECHECK_COMMIT to a whole commit hash. A branch or a tag can move."
            exit 1
          fi
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          repository: ${{ env.BRIDGECHECK_REPOSITORY }}
          ref: ${{ env.BRIDGECHECK_COMMIT }}
          # If that repository is private, add a secret of this name, with a token that can read it.
          token: ${{ secrets.BRIDGECHECK_TOKEN || github.token }}
          path: .bridgecheck
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .bridgecheck/go.mod
          cache-dependency-path: .bridgecheck/go.sum
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - name: Install bridgecheck
        run: |
          CGO_ENABLED=0 go -C .bridgecheck build -buildvcs=true -trimpath -o "$RUNNER_TEMP/bin/" ./cmd/bridgecheck
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          "$RUNNER_TEMP/bin/bridgecheck" --version
      - name: Download the val's imports
        id: imports
        run: bridgecheck cache "$ADAPTER"
      - name: Replay the kept failures
        run: |
          if [[ -e $FAILURES ]]; then
            bridgecheck replay --val "$ADAPTER" "$FAILURES" --html --out out/replay
          else
            echo "::notice::There is no folder $FAILURES, so no kept failure was replayed."
          fi
      # This runs even if a kept failure has come back. Any exit code but 0 fails the job.
      - name: Check
        if: ${{ !cancelled() && steps.imports.outcome == 'success' }}
        run: bridgecheck check --val "$ADAPTER" "$BUDGET" --seed "$GITHUB_SHA" --out out/check
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('out/*/summary.md') != '' }}
        run: cat out/*/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: bridgecheck-report
          path: out/
          overwrite: true
