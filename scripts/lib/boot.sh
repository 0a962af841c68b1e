# shellcheck shell=bash
# Boots a Debian root under qemu with a software TPM, where it goes through booted.sh.

# make_bootable_root FOLDER SUITE ARCHITECTURE
make_bootable_root() {
  # shellcheck disable=SC2016
  local small_initramfs='mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"
    printf "MODULES=list\nCOMPRESS=gzip\nCOMPRESSLEVEL=1\n" >"$1/etc/initramfs-tools/conf.d/small"
    printf "%s\n" virtio_pci virtio_blk virtio_console ext4 crc32c >"$1/usr/share/initramfs-tools/modules.d/small"'
  make_root "$1" "$2" --architectures="$3" --skip=check/qemu --essential-hook="$small_initramfs" \
    --include="initramfs-tools,linux-image-$3,systemd-sysv,udev,dbus,polkitd,curl,jq,tpm2-tools"
}

# boot ROOT ARCHITECTURE FOLDER: the root has the packages installed, and the folder is for the machine's files.
boot() {
  local root=$1 work=$3 qemu console tpm
  case $2 in
    amd64) qemu=(qemu-system-x86_64 -machine q35 -cpu max) console=ttyS0 tpm=tpm-tis ;;
    arm64) qemu=(qemu-system-aarch64 -machine virt -cpu cortex-a53) console=ttyAMA0 tpm=tpm-tis-device ;;
  esac
  install -m 755 scripts/lib/booted.sh "$root/booted"
  cat >"$root/etc/systemd/system/booted.service" <<UNIT
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
ExecStart=/booted
StandardOutput=tty
TTYPath=/dev/hvc0
UNIT
  # qemu's tablet stands in for a reader, for the udev rule's sake.
  printf 'usb:v0627p0001*\n ID_AUTOSUSPEND=1\n ID_PERSIST=0\n' >"$root/etc/udev/hwdb.d/61-tablet.hwdb"
  inside "$root" systemd-hwdb update
  rm -rf "$work/disk" "$work/tpm"
  mke2fs -q -t ext4 -d "$root" "$work/disk" 3G >/dev/null
  mkdir "$work/tpm"
  # It ends when qemu hangs up.
  swtpm socket --tpm2 --daemon --terminate --tpmstate dir="$work/tpm" --ctrl type=unixio,path="$work/tpm/socket" \
    --pid file="$work/tpm/pid"
  timeout --foreground 30m "${qemu[@]}" -accel tcg -m 1G -smp 2 -display none -monitor none -nic none -no-reboot \
    -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
    -append "root=/dev/vda rw console=$console systemd.unit=booted.service systemd.getty_auto=no modprobe.blacklist=xhci_pci" \
    -drive file="$work/disk",format=raw,if=virtio,cache=unsafe -device qemu-xhci -device usb-tablet \
    -chardev socket,id=tpm,path="$work/tpm/socket" -tpmdev emulator,id=tpm,chardev=tpm -device "$tpm,tpmdev=tpm" \
    -serial file:"$work/console" -chardev stdio,id=report -device virtio-serial-pci -device virtconsole,chardev=report \
    </dev/null | tee "$work/report" || true
  grep -q '^All of it works' "$work/report" || fail "The booted system failed. Its console ended with:" "$(tail "$work/console")"
}
