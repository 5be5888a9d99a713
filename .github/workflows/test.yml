name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      # Test files are compared byte for byte.
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false

      - uses: actions/checkout@v4

      - name: Install micromamba, with which the gate fetches the denoiser
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2

      - name: Run the gate
        if: runner.os == 'Linux'
        run: .ci/run

      # The tests that need Vulkan, GL or the denoiser show as ignored.
      - name: Build and test
        if: runner.os != 'Linux'
        run: cargo test --release --locked

      - name: Compare Direct3D 12, on its software adapter, with the CPU
        if: runner.os == 'Windows'
        run: cargo run --release --locked -- compare cornell --backend dx12 --width 64 --height 64 --samples 8
