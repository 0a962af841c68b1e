# shellcheck shell=bash
# Debian systems in folders, to build and test in. They come from DEBIAN_MIRROR, or else from Debian's own mirror.

# make_root FOLDER SUITE OPTION...: has mmdebstrap make a root, unless it has made this one with the same options.
make_root() {
  local root=$1 suite=$2 options=("${@:3}") downloading
  [[ -d $root && $(cat "$root.recipe" 2>/dev/null) == "${*:2}" ]] && return
  ((EUID == 0)) || fail "Making a Debian system in $root needs root."
  install_packages debian-archive-keyring mmdebstrap
  echo "Making $root from Debian's packages" >&2
  rm -rf --one-file-system "$root" "$root.recipe"
  mkdir -p "$(dirname "$root")"
  # The root's apt reaches and checks the mirror in the way that this machine's does.
  downloading=$(apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until)
  unshare --mount --pid --fork --kill-child --mount-proc \
    mmdebstrap --quiet --variant=apt --skip=chroot/mount/sys --skip=cleanup/apt/lists --dpkgopt=force-unsafe-io \
    --aptopt='APT::Install-Recommends "false"' ${downloading:+--aptopt="$downloading"} "${options[@]}" \
    "$suite" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >&2
  echo "${*:2}" >"$root.recipe"
}

# inside ROOT [--bind FOLDER PATH]... COMMAND...: runs a command in a root, with an empty environment. The mounts end
# with the command, so removing the root never reaches this machine's files.
inside() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" bash -euc '
    mount --rbind /dev "$0/dev"
    while [[ $1 == --bind ]]; do mount --mkdir --bind "$2" "$0$3"; shift 3; done
    exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive "$@"
  ' "$@"
}

comma_separated() { (IFS=, && echo "$*"); }

# Starts this script again where arm64 programs run through qemu, unless they do so here. A user namespace has a list
# of emulators of its own since Linux 6.7, which leaves the machine's list alone.
restart_with_arm64_emulator() {
  local emulators=/proc/sys/fs/binfmt_misc holder namespace
  install_packages qemu-user-static
  [[ ! -e $emulators/qemu-aarch64 ]] || return 0
  # Every user is mapped to itself, so that packages and tests can change user. Only an outsider can arrange that.
  # shellcheck disable=SC2016
  read -r holder < <(exec unshare --user sh -c 'echo $$ && exec sleep 60')
  tee "/proc/$holder/"{uid,gid}_map <<<'0 0 4294967295' >/dev/null
  exec {namespace}<"/proc/$holder/ns/user"
  kill "$holder"
  # shellcheck disable=SC2016
  exec nsenter --user="/proc/self/fd/$namespace" unshare --mount sh -c '
    mount -t binfmt_misc none "$0" && cat /usr/lib/binfmt.d/qemu-aarch64.conf >"$0/register" && exec "$@"
    echo "arm64 programs do not run here. Start systemd-binfmt.service, or use Linux 6.7 or later." >&2
    exit 1' "$emulators" "$@"
}
