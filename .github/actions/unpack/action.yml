name: Unpack the build
description: Fetches the archive and any shards, and installs what the tests need

runs:
  using: composite
  steps:
    - uses: taiki-e/install-action@nextest
    - uses: actions/download-artifact@v4
      with:
        pattern: "{build,shard-*}"
        path: target/in
        merge-multiple: true
    - uses: actions/setup-node@v4
      with:
        node-version: 22
    - uses: denoland/setup-deno@v2
    - uses: oven-sh/setup-bun@v2
    - shell: bash
      run: |
        tar -xf target/in/tools.tar -C target/in
        .ci/install-full
        # The ledger's own tests build their fixtures offline.
        cargo fetch --locked
        # Hollow runs are confined in user namespaces.
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
