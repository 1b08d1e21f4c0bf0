name: Coverage ledger
description: Switches off each input of a Rust program, and requires an end-to-end test to notice

inputs:
  args:
    description: Options for `cargo ledger run`, with spaces between, such as `--all-features`
    default: ""
  baseline:
    description: With `true`, fail only on what is new or lost since the default branch last passed
    default: "false"
  working-directory:
    description: The directory of the Cargo workspace
    default: .
  artifact:
    description: The name under which the ledger, the page, the badge and the SARIF file are uploaded
    default: coverage-ledger

outputs:
  directory:
    description: Where those files are
    value: ${{ runner.temp }}/ledger-reports

runs:
  using: composite
  steps:
    - uses: taiki-e/install-action@nextest
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "digest=$(find Cargo.lock ledger -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/ledger-tool/bin" >> "$GITHUB_PATH"
    - id: tool
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ledger-tool
        key: ledger-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.tool.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        rustup run "$rust" cargo install --locked --path ledger --root "$RUNNER_TEMP/ledger-tool"
    - if: steps.tool.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ledger-tool
        key: ${{ steps.tool.outputs.cache-primary-key }}
    - name: Allow user namespaces, in which hollow runs are confined
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0 || echo "They stay as they are."
    - id: baseline
      if: inputs.baseline == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/ledger-baseline.jsonl
        key: ledger-baseline-${{ inputs.artifact }}/${{ github.sha }}
        restore-keys: ledger-baseline-${{ inputs.artifact }}/
    - name: Run the guard
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        BASELINE: ${{ inputs.baseline == 'true' && format('{0}/ledger-baseline.jsonl', runner.temp) || '' }}
      run: '"$GITHUB_ACTION_PATH/ledger/action/guard" "$RUNNER_TEMP/ledger-reports"'
    - if: >-
        inputs.baseline == 'true' && steps.baseline.outputs.cache-hit != 'true'
        && github.ref_name == github.event.repository.default_branch
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/ledger-baseline.jsonl
        key: ${{ steps.baseline.outputs.cache-primary-key }}
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/ledger-reports
        if-no-files-found: ignore
