# On a tag such as v0.2.0, drafts a release with an archive and a VS Code extension for each platform.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs a glibc as new as its builder's, so these are old ones.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu, vscode: linux-x64 }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, vscode: linux-arm64 }
          - { runner: macos-15, target: aarch64-apple-darwin, vscode: darwin-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, vscode: darwin-x64 }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, vscode: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      VSCODE_TARGET: ${{ matrix.vscode }}
      SCULLER_BINARY: ${{ github.workspace }}/target/${{ matrix.target }}/release/sculler${{ matrix.suffix }}
      # So that it needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      # The prompts are compiled in, and must not gain carriage returns.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      - name: Build
        run: |
          toolchain=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$toolchain" --profile minimal --target "$TARGET"
          cargo "+$toolchain" build --release --locked --bin sculler --target "$TARGET"

      - name: Check that it starts, and is the tag's version
        run: test "$("$SCULLER_BINARY" --version)" = "sculler ${GITHUB_REF_NAME#v}"

      - name: Make the archive
        run: |
          name=sculler-${GITHUB_REF_NAME#v}-$TARGET
          mkdir "$name" dist
          cp "$SCULLER_BINARY" README.md CHANGELOG.md LICENSE "$name"
          cp -R docs "$name"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$name.zip" "$name"; else tar -czf "dist/$name.tar.gz" "$name"; fi

      - name: Make the extension
        working-directory: editors/vscode
        run: |
          npm ci --ignore-scripts
          npm run package -- --target "$VSCODE_TARGET" --out "../../dist/sculler-$VSCODE_TARGET-${GITHUB_REF_NAME#v}.vsix"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release, with checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum sculler-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Sculler ${GITHUB_REF_NAME#v}" --notes "" sculler-* SHA256SUMS
