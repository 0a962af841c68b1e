#!/usr/bin/env bash
# Runs inside the virtual machine of scripts/check-packages, against the packages' own units.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u "thumblatch*"' ERR

ok() { echo "ok: $1"; }
status() { thumblatch --json status | jq -r ".result.$1"; }
agent() { systemctl show --value --property "$1" thumblatchd.service; }
pin() { echo tess-pin-1; }

# Runs a command, and gives ana's finger whenever it asks for one.
by_finger() {
  local line
  thumblatch --json "$@" --timeout 2m | while read -r line; do
    case $line in
      *'"event":"touch"'*) thumblatch simulate touch ana </dev/null >/dev/null ;;
      '{"error"'*) echo "$line" >&2 ;;
      '{"result"'*) echo "$line" ;;
    esac
  done
}

[[ $(systemctl is-active thumblatchd) == active && $(status state) == unprovisioned ]]
[[ $(stat -c %U "/proc/$(agent MainPID)/") == thumblatchd ]]
grep -Pq '^Seccomp:\t2' "/proc/$(agent MainPID)/status"
ok "the agent starts at boot, unprivileged and filtered. $(systemd-analyze security thumblatchd | tail -n 1)"

# The kernel's command line has kept USB's controller away until now.
modprobe xhci_pci
udevadm wait --timeout 120 /dev/bus/usb/001/002 /dev/tpmrm0
[[ $(find /dev/bus/usb -type c -group thumblatchd) == /dev/bus/usb/001/002 ]]
(echo "$BASHPID" >"/sys/fs/cgroup$(agent ControlGroup)/cgroup.procs" && : <>/dev/bus/usb/001/002 && : <>/dev/tpmrm0)
ok "udev gives the agent the one USB device that is marked as a reader, and its unit admits that late device and the TPM"

echo RP_ID=localhost >/etc/thumblatch-backend.env
echo ORIGINS=https://till.example.com >/etc/thumblatch/bridge.env
backend() { runuser -u thumblatch-backend -- thumblatch-backend --database /var/lib/thumblatch-backend/fleet.db "$@"; }
await() { curl --silent --retry 60 --retry-delay 1 --retry-connrefused "$@"; }
systemctl start thumblatch-backend thumblatch-bridge
await --fail --output /dev/null http://127.0.0.1:8080/healthz
echo correct-horse | backend account add ana --password-file - --currency EUR --balance 100 >/dev/null

# Only the virtual reader's socket and a shorter watchdog are added to the unit.
mkdir /etc/systemd/system/thumblatchd.service.d
cat >/etc/systemd/system/thumblatchd.service.d/simulated.conf <<UNIT
[Service]
RuntimeDirectory=thumblatch-reader
Environment=FP_VIRTUAL_IMAGE=/run/thumblatch-reader/socket
WatchdogSec=20s
UNIT
cat >/etc/thumblatch/conf.d/site.conf <<SETTINGS
[reader]
allow_virtual = yes
[backend main]
dialect = webauthn
url = http://127.0.0.1:8080/api/v1
rp_id = localhost
idempotent = yes
orders = yes
offline = yes
offline_amount = 50 EUR
offline_total = 50 EUR
SETTINGS
systemctl daemon-reload
systemctl stop thumblatchd.service 2>/dev/null
[[ $(agent Result) == success ]]
# Unlike status, doctor waits for the reader. It fails, since there is no vault yet.
thumblatch doctor >/dev/null || true
[[ $(status reader.state) == ready ]]
ok "it stops cleanly, and a call starts it again"

filters() { grep -Po '^Seccomp_filters:\t\K\d+' "/proc/$1/status"; }
read -r reader _ < <(cat "/proc/$(agent MainPID)"/task/*/children && echo)
[[ $(readlink "/proc/$reader/exe") == /usr/libexec/thumblatch/thumblatch-reader ]]
(($(filters "$reader") > $(filters "$(agent MainPID)")))
ok "the reader's process has a filter of its own on top of the unit's"

[[ $({ thumblatch --json doctor || true; } | jq -r '.result.checks[] | select(.name == "driver_sandbox").state') == ok ]]
ok "the reader's process confines itself inside the unit"

pin | thumblatch setup tess --new-pin-file - >/dev/null
pin | thumblatch unlock tess --pin-file - >/dev/null
echo ana-pin-22 | thumblatch operator add ana --new-pin-file - >/dev/null
by_finger enroll ana right-index --consent >/dev/null
[[ $(by_finger unlock | jq -r .result.method) == finger && $(status anchor) == tpm ]]
ok "ana unlocks by finger, with the vault in the TPM"

echo correct-horse | by_finger login --user ana --password-file - >/dev/null
[[ $(by_finger approve --id a --amount 12.50 --currency EUR --payee shop | jq -r .result.outcome) == approved ]]
ok "the backend approves her payment"

await --fail --header "Authorization: Bearer $(cat /var/lib/thumblatch-bridge/metrics-token)" http://127.0.0.1:7460/metrics |
  grep '^thumblatch_' >/dev/null
ok "the bridge reaches the agent as its own user"

systemctl stop thumblatch-bridge.service 2>/dev/null
await --fail --output /dev/null http://127.0.0.1:7460/thumblatch.js
ok "systemd holds the bridge's port while it is stopped, and a request starts it again"

thumblatch doctor
printf '[lock]\nidle = 1h\n' >/etc/thumblatch/conf.d/idle.conf
systemctl reload thumblatchd
grep -q 'reloaded the configuration' < <(journalctl --follow --lines all THUMBLATCH_MODULE=thumblatchd PRIORITY=6 || true)
[[ $(status operator) == ana ]]
ok "a reload keeps her session, and the journal has it with fields"

stuck=$(agent MainPID)
kill -STOP "$stuck"
grep -q 'Watchdog timeout' < <(journalctl --follow --lines all -u thumblatchd || true)
[[ $(status state) == locked && $(agent MainPID) != "$stuck" && $(agent NRestarts) == 1 ]]
ok "the watchdog restarts a stuck agent"

dpkg -i /packages/thumblatch_*.deb >/dev/null
dpkg --remove thumblatch >/dev/null
dpkg -i /packages/thumblatch_*.deb >/dev/null
systemctl start thumblatchd.socket
by_finger unlock >/dev/null
[[ $(status 'backends[0].signed_in') == true && $(status outbox.payments) == 1 ]]
ok "an upgrade, and a removal with a new installation, keep everything"

systemctl stop thumblatch-backend
[[ $(by_finger approve --id unsent --amount 5 --currency EUR --payee shop --offline | jq -r .result.outcome) == queued ]]
[[ $(tpm2_getcap handles-nv-index | wc -l) == 2 ]]
apt-get -qq remove --autoremove thumblatch >/dev/null
[[ -z $(find /usr/lib -name 'libfprint-2.so*') ]]
dpkg --purge thumblatch
backend receipt import - < <(cat /var/backups/thumblatch-payments-*.jsonl) | grep pending >/dev/null
[[ -z $(tpm2_getcap handles-nv-index) && -z $(find /var/lib /etc -maxdepth 1 -name thumblatch -o -name thumblatch-eraser) ]]
ok "a purge, after the libraries have gone, saves the queued payment and erases the vault and its TPM slots"

echo "All of it works."
