name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  NEXTEST_PROFILE: full

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: denoland/setup-deno@v2
      - uses: oven-sh/setup-bun@v2
      - run: .ci/lint
      - run: .ci/release
      - name: Archive the tests, with the ledger's own binaries
        run: |
          mkdir -p target/out
          cargo build --locked --bin in-name-only
          cargo ledger archive --archive-file target/out/tests.tar.zst
          tar -cf target/out/tools.tar -C target/debug coverage-ledger in-name-only
      - uses: actions/upload-artifact@v4
        with:
          name: build
          path: target/out
          retention-days: 1

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/unpack
      - name: Run and record
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: >-
          target/in/coverage-ledger run --archive-file target/in/tests.tar.zst --level reached
          --partition "hash:$SHARD/$SHARDS" -o "target/ledger/shard-$SHARD.jsonl"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: target/ledger/shard-*.jsonl

  proof:
    needs: shard
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/unpack
      - name: Prove a share
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          target/in/coverage-ledger merge target/in/shard-*.jsonl -o target/in/recorded.jsonl
          target/in/coverage-ledger prove target/in/recorded.jsonl --archive-file target/in/tests.tar.zst \
            --partition "hash:$SHARD/$SHARDS" -o "target/ledger/shard-proof-$SHARD.jsonl"
      - uses: actions/upload-artifact@v4
        with:
          name: proof-${{ matrix.shard }}
          path: target/ledger/shard-proof-*.jsonl

  guard:
    needs: [build, shard, proof]
    # After a failed shard too, so that the summary says what failed or is missing.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/in
          merge-multiple: true
      - run: tar -xf target/in/tools.tar -C target/in
      # These two take the shards as they are, since a truncated or stray one does not merge.
      - name: Check and annotate
        run: target/in/coverage-ledger check target/in/shard-*.jsonl --format github
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: target/in/coverage-ledger check target/in/shard-*.jsonl --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Merge, and write the page
        id: merge
        if: ${{ !cancelled() }}
        run: |
          target/in/coverage-ledger merge target/in/shard-*.jsonl -o target/ledger/ledger.jsonl
          target/in/coverage-ledger report target/ledger/ledger.jsonl --html target/ledger/report.html
      - name: Check the generated pages
        run: target/in/in-name-only --check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.merge.outcome == 'success' }}
        with:
          name: ledger
          path: |
            target/ledger/ledger.jsonl
            target/ledger/report.html
