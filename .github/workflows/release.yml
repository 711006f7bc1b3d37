name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux on offer, since a program needs the glibc that it was built with.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    env:
      # aws-lc would otherwise need NASM on Windows.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo xtask dist
      - name: Try the wheel, and the command in it
        run: |
          python -m pip install target/dist/*.whl
          cd "$RUNNER_TEMP"
          fixtures="$GITHUB_WORKSPACE/tests/fixtures/v1"
          purr predict "$fixtures/finished" "$fixtures/seven.png" | grep ': 7 '
          python -c 'import purrceptron, sys
          assert purrceptron.load(sys.argv[1]).predict(sys.argv[2])[0].label == "7"' \
            "$fixtures/finished" "$fixtures/seven.png"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft
        env:
          GH_TOKEN: ${{ github.token }}
