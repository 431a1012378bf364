name: simulate

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: simulate-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Shards merge only if one build ran them all, so there is one build.
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/bridgecheck
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: bin/
          overwrite: true

  shard:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(github.event_name == 'pull_request' && '[1]' || '[1,2,3,4,5,6,7,8]') }}
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
      # A pull request gets the same seeds whenever its commit is checked. A night gets a billion
      # of its own, even if nothing was committed: the run number followed by nine zeros.
      SEED: ${{ github.event.pull_request.head.sha || format('{0}000000000', github.run_number) }}
      BUDGET: ${{ github.event_name == 'pull_request' && '--seeds=20000' || '--duration=10m' }}
    steps:
      # The program compiles the whole bridge from its own copy of the source.
      - uses: actions/setup-go@v6
        with:
          go-version: '1.26'
          check-latest: true
          cache: false
      - uses: actions/download-artifact@v8
        with:
          name: program
          path: bin
      # Exit 3 is left to the merge: another shard may exercise what this one did not.
      - name: Check
        run: |
          chmod +x bin/bridgecheck
          bin/bridgecheck check --level all "$BUDGET" --seed "$SEED" --shard "$SHARD/$SHARDS" --out "parts/shard-$SHARD" || [ $? -eq 3 ]
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: part-shard-${{ matrix.shard }}
          path: parts/
          overwrite: true

  explore:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      PRESET: ${{ github.event_name == 'pull_request' && 'small' || 'ci' }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
          path: bin
      - name: Explore
        run: |
          chmod +x bin/bridgecheck
          bin/bridgecheck explore --preset "$PRESET" --out parts/explore
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: part-explore
          path: parts/
          overwrite: true

  # Make this job the required check. It runs whatever became of the others,
  # because GitHub counts a skipped job as a success.
  report:
    needs: [shard, explore]
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
          path: bin
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          merge-multiple: true
          path: parts
      # If no shard left a record, the pattern stays as it is, and is reported as missing.
      - name: Merge
        run: |
          chmod +x bin/bridgecheck
          bin/bridgecheck report parts/shard-* parts/explore --out out
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
        run: cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: out/
          overwrite: true
