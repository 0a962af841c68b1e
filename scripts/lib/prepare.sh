# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

build_libraries=(
  libargon2-dev libcurl4-openssl-dev libfprint-2-dev libglib2.0-dev libjansson-dev libmicrohttpd-dev libncurses-dev
  libp11-kit-dev libpam0g-dev libpq-dev libqrencode-dev libsqlite3-dev libssl-dev libsystemd-dev libtss2-dev
)
build_packages=(gcc pkg-config "${build_libraries[@]}")

# For lld.
# shellcheck disable=SC2034
release_flags=(
  -c release --static-swift-stdlib --disable-local-rpath
  # The loader reads all of a program's relocations and exported names at each start, and they stay in memory.
  -Xlinker -z -Xlinker pack-relative-relocs -Xlinker --no-export-dynamic
  # The functions that every agent runs lie together, so that the rest of the program need not be in memory.
  -Xswiftc -Xfrontend -Xswiftc -function-sections
  -Xlinker --symbol-ordering-file=scripts/lib/function_order.txt -Xlinker --no-warn-symbol-ordering
  -Xlinker --script=scripts/lib/function_order.ld
)

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "This needs root, and there is no sudo: $*"
  fi
}

is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so these must already be installed under their own names: $*" >&2
    return
  fi
  local name missing=()
  for name in "$@"; do is_installed "$name" || missing+=("$name"); done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

require_swift() {
  command -v swift >/dev/null ||
    fail "thumblatch needs Swift 6.2 or later, and there is no swift on the PATH." \
      "Get it from https://www.swift.org/install/linux/ and run this again."
}

# Runs swift build with these arguments and any in SWIFT_BUILD_FLAGS.
build() {
  require_swift
  install_packages "${build_packages[@]}"
  local flags
  read -ra flags <<<"${SWIFT_BUILD_FLAGS:-}"
  swift build "${flags[@]}" "$@" >&2
}

# Puts the tests' Python tools first on the PATH.
use_python_tools() {
  local venv=$PWD/.build/venv wanted=Tests/EndToEnd/requirements.txt
  if ! cmp -s "$wanted" "$venv/requirements.txt"; then
    install_packages python3-venv
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
    cp "$wanted" "$venv/"
  fi
  PATH=$venv/bin:$PATH
}
