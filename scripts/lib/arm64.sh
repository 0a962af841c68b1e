# shellcheck shell=bash disable=SC2154
# Builds for arm64 on x86-64, from Debian's packages alone. It follows prepare.sh and roots.sh. These stay in
# .build/arm64 for the next build:
#
#   compiler   Debian unstable, the only suite whose Swift is new enough, with Swift's arm64 runtime in /opt/arm64
#   sysroot    Debian 12 with the arm64 libraries to link against, and the tools that make a package
#   release    the programs and the modules

arm64=$(realpath -m .build/arm64)

make_arm64_compiler() {
  # Swift's packages for two architectures cannot be installed together, so the runtime is unpacked beside the compiler.
  # shellcheck disable=SC2016
  local unpack_runtime='set -e; mkdir /opt/arm64; cd /opt/arm64
    apt-get -qq -o APT::Sandbox::User=root download swiftlang:arm64
    dpkg-deb --fsys-tarfile swiftlang_*.deb | tar -x --strip-components=5 ./usr/libexec/swift/lib/swift_static ./usr/libexec/swift/lib/swift
    rm swiftlang_*.deb; ln -s /usr/libexec/swift/lib/clang .'
  make_root "$arm64/compiler" sid --architectures=amd64,arm64 --skip=check/qemu \
    --include=swiftlang,swiftlang-dev,lld,pkgconf,libc6-dev,g++ --customize-hook="chroot \"\$1\" sh -c '$unpack_runtime'"
}

make_arm64_sysroot() {
  local libraries=(libc6-dev libstdc++-12-dev "${build_libraries[@]}")
  # A link to an absolute path would lead out of the sysroot, to the compiler's own libraries.
  # shellcheck disable=SC2016
  make_root "$arm64/sysroot" bookworm --architectures=amd64,arm64 --skip=check/qemu \
    --include=binutils-aarch64-linux-gnu,debhelper,qemu-user-static,symlinks \
    --include="$(comma_separated "${libraries[@]/%/:arm64}")" \
    --customize-hook='chroot "$1" symlinks -cr /usr/lib >/dev/null'
}

# Needs the sysroot, and leaves the programs in $arm64/release.
build_for_arm64() {
  make_arm64_compiler
  local target=aarch64-unknown-linux-gnu sysroot=/arm64/sysroot runtime=/opt/arm64/swift_static
  local tools=/usr/libexec/swift/bin
  local in_compiler=(inside "$arm64/compiler" --bind "$PWD" /source --bind "$arm64" /arm64)
  # Swift's driver looks for the runtime's start-up code in the sysroot.
  ln -sfn "$runtime" "$arm64/sysroot/usr/lib/swift_static"
  # The destination's "sdk" does not reach the Swift compiler, so the flags name it again.
  cat >"$arm64/destination.json" <<JSON
{
  "version": 1, "target": "$target", "sdk": "$sysroot", "toolchain-bin-dir": "$tools",
  "extra-cc-flags": ["-fPIC"], "extra-cpp-flags": [],
  "extra-swiftc-flags": ["-sdk", "$sysroot", "-resource-dir", "$runtime", "-use-ld=lld"]
}
JSON
  "${in_compiler[@]}" "$tools/clang" --target="$target" --sysroot="$sysroot" -O2 -fPIC -Wall -Werror \
    -c /source/scripts/lib/older_glibc.c -o /arm64/older_glibc.o
  "${in_compiler[@]}" PKG_CONFIG_SYSROOT_DIR="$sysroot" \
    PKG_CONFIG_PATH="$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig" \
    swift build --package-path /source --scratch-path /arm64/build --destination /arm64/destination.json \
    "${release_flags[@]}" -debug-info-format none -Xlinker /arm64/older_glibc.o -Xlinker --fix-cortex-a53-843419 >&2
  "${in_compiler[@]}" CC="$tools/clang --target=$target --sysroot=$sysroot -fuse-ld=lld -Wl,--fix-cortex-a53-843419" \
    PKG_CONFIG_SYSROOT_DIR="$sysroot" PKG_CONFIG_PATH="$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig" \
    /source/scripts/build-modules "/arm64/build/$target/release"
  ln -sfn "build/$target/release" "$arm64/release"
}
