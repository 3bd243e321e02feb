#!/usr/bin/env bash
# Installs what the full test suite needs beside Node: Chromium (which brings the SwiftShader
# Vulkan driver), the Vulkan loader, ffmpeg, and lavapipe, a second software driver.
set -euo pipefail
cd "$(dirname "$0")/.."

install_with_apt() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here: install Chromium and ffmpeg yourself, or their tests will fail." >&2
    return
  fi
  local package missing=() as_root=()
  for package in chromium libvulkan1 ffmpeg; do
    dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# From conda-forge into .lavapipe/, since Dawn refuses the one in Debian 12.
install_lavapipe() {
  [[ ! -d .lavapipe/share/vulkan ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "No micromamba here: install it, or a newer lavapipe than Debian 12's, or the tests on lavapipe will fail." >&2
    return
  fi
  micromamba create --yes --quiet --prefix "$PWD/.lavapipe" --override-channels --channel conda-forge mesa-lavapipe
}

install_with_apt
install_lavapipe
