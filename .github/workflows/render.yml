name: Render checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  render:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      BENCH: spheres cornell --backend cpu,vulkan --size 160x90 --samples 4
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2

      - name: Install lavapipe and llvmpipe
        run: |
          sudo apt-get update
          sudo apt-get install -y mesa-vulkan-drivers libvulkan1 libegl1 libgl1-mesa-dri

      - name: Build
        run: |
          cargo install --locked --path . --root "$RUNNER_TEMP/new"
          echo "$RUNNER_TEMP/new/bin" >> "$GITHUB_PATH"

      - name: Compare the GPU code with the CPU
        run: |
          gpurt devices
          gpurt compare --suite --backend vulkan --exact --report report/vulkan --junit report/vulkan.xml
          gpurt compare --suite --backend gl --report report/gl --junit report/gl.xml

      # Runners differ in speed, so the baseline is measured on this one.
      - name: Measure the branch that this one merges into
        if: github.event_name == 'pull_request'
        run: |
          git checkout --quiet HEAD^
          cargo install --locked --path . --root "$RUNNER_TEMP/old"
          git checkout --quiet -
          xargs "$RUNNER_TEMP/old/bin/gpurt" bench --save report/baseline.json <<< "$BENCH"
          echo "BENCH=$BENCH --baseline report/baseline.json" >> "$GITHUB_ENV"

      - name: Benchmark
        run: xargs gpurt bench --save report/bench.json --plot report/bench.svg <<< "$BENCH"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: render-report
          path: report
