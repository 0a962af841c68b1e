"""What the agent does about the device that it runs on."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.agent import PINS
from support.programs import BIN
from support.readers import NoReader
from support.tpm import tpm_anchor

OPEN = ("--owner", "device", "--proof", "none")
NOBODY = 61040


def proc(agent, name):
    return Path(f"/proc/{agent.process.pid}/{name}").read_text()


def locked_kib(agent):
    return int(re.search(r"VmLck:\s+(\d+)", proc(agent, "status"))[1])


@contextmanager
def traced(agent):
    with subprocess.Popen(
        ["strace", "-o", "/dev/null", "-e", "trace=none", "-p", str(agent.process.pid)],
        stderr=subprocess.PIPE,
    ) as strace:
        assert b"attached" in strace.stderr.readline()
        try:
            yield
        finally:
            strace.terminate()


def test_an_agent_under_its_own_user_cannot_be_dumped_or_read(as_root, make_agent):
    agent = make_agent(hardware=NoReader)
    agent.stop()
    os.chown(agent.folder, NOBODY, NOBODY)
    shutil.rmtree(agent.state)
    program = shutil.copy(BIN / "thumblatchd", agent.folder)
    shutil.copy(BIN / "thumblatch-reader", agent.folder)
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    # The copy runs in place of the program that follows the wrapper, which this user may not reach.
    agent.start(wrapper=["prlimit", "--memlock=65536", *become, "sh", "-c", f'exec {program} "$@"'])
    assert re.search(r"Max core file size +0 +0 ", proc(agent, "limits"))
    # The kernel gives these files to root when a process is not dumpable.
    assert os.stat(f"/proc/{agent.process.pid}/mem").st_uid == 0
    assert re.search(rf"Uid:\s+{NOBODY}", proc(agent, "status"))
    agent.set_up()
    assert locked_kib(agent) == 0


def test_memory_is_locked_where_that_is_allowed(make_agent):
    capabilities = int(re.search(r"CapEff:\s+(\w+)", Path("/proc/self/status").read_text())[1], 16)
    if not capabilities & 1 << 14:
        pytest.skip("needs CAP_IPC_LOCK")
    agent = make_agent().set_up()
    assert "swappable" not in agent.status()["integrity"]
    mappings = re.findall(r"^\S+ rw-p .*?^VmFlags:(.*?)$", proc(agent, "smaps"), re.MULTILINE | re.DOTALL)
    assert mappings and all(" lo " in flags for flags in mappings)


@pytest.mark.parametrize("is_sound", [True, False])
def test_secure_boot_and_swap_as_the_kernel_reports_them(as_root, make_agent, is_sound):
    """In a mount namespace of its own, the agent sees these files in place of the kernel's."""
    agent = make_agent()
    agent.stop()
    firmware = agent.folder / "firmware"
    variable = firmware / "efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
    variable.parent.mkdir(parents=True)
    variable.write_bytes(bytes([6, 0, 0, 0, is_sound]))
    swaps = agent.scratch_file(
        "Filename Type Size Used Priority\n" + ("" if is_sound else "/swap file 1024 0 -2\n")
    )
    mounts = f'mount --bind {firmware} /sys/firmware && mount --bind {swaps} /proc/swaps && exec "$@"'
    wrapper = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        mounts,
        "sh",
        "prlimit",
        "--memlock=0",
        "setpriv",
        "--bounding-set=-ipc_lock",
    ]
    if subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    found = set(agent.start(wrapper=wrapper).status()["integrity"]) - {"simulated_reader"}
    assert found == (set() if is_sound else {"secure_boot_off", "swappable"})


def test_it_does_not_start_on_files_that_others_can_change(as_root, make_agent):
    agent = make_agent().set_up()
    agent.stop()
    drop_in = agent.folder / "conf.d" / "extra.conf"
    drop_in.parent.mkdir()
    drop_in.write_text("")

    def refusal():
        with pytest.raises(AssertionError, match="did not start"):
            agent.start()
        return agent.log.splitlines()[-1]

    anchor_file = next((agent.state / "anchor").iterdir())
    for path in (
        agent.configuration,
        drop_in.parent,
        drop_in,
        agent.folder,
        agent.state,
        agent.database,
        anchor_file,
    ):
        mode = path.stat().st_mode
        for bit in (0o020, 0o002):
            path.chmod(mode | bit)
            assert f"{path} can be written by other users" in refusal()
        path.chmod(mode)
        os.chown(path, NOBODY, -1)
        assert f"{path} belongs to Unix user {NOBODY}" in refusal()
        os.chown(path, 0, -1)
    agent.start().unlock("tess")


def test_a_debugger_is_reported_and_stops_guarded_calls_if_refused(as_root, till):
    till.run("secret", "put", "s", *OPEN, stdin="value").ok
    assert "debugger" not in till.status()["integrity"]
    with traced(till):
        assert "debugger" in till.status()["integrity"]
        assert till.run("secret", "get", "s").data == b"value"

    till.restart(integrity={"refuse": "debugger"}).unlock("ana")
    till.run("secret", "put", "guarded", stdin="value").ok
    waiting = till.begin("secret", "get", "guarded")
    waiting.wait_for("touch")
    with traced(till):
        till.reader.touch("ana")
        assert waiting.ignore_touches().code == "insecure_device"
        refused = till.run("secret", "get", "s")
        assert refused.code == "insecure_device" and "debugger" in refused.error["message"]
    assert till.run("secret", "get", "s").data == b"value"


def test_a_refused_weakness_leaves_only_diagnosis_and_repair(till):
    till.run("key", "create", "k", *OPEN).ok
    present = till.status()["integrity"]
    assert {"simulated_reader", "file_anchor"} <= set(present)
    for weakness in present:
        till.restart(integrity={"refuse": weakness})
        assert till.run("unlock", "ana", pin=PINS["ana"]).code == "insecure_device"
        for command in ("sign", "delete"):
            assert till.run("key", command, "k").code == "insecure_device"
        assert [c["name"] for c in till.run("doctor").result["checks"] if c["state"] == "failed"] == [
            weakness
        ]
        till.run("audit", "export").ok
        till.run("lock").ok
    assert till.misses("ana", "pin") == 0
    till.run("reset", "--confirm").ok


@tpm_anchor
def test_a_weakness_that_is_absent_refuses_nothing(make_agent):
    agent = make_agent(
        hardware=NoReader, integrity={"refuse": "debugger, simulated_reader, file_anchor"}
    ).set_up()
    assert set(agent.status()["integrity"]) <= {"secure_boot_off", "swappable"}


def test_a_state_folder_behind_a_link_is_checked_too(agent):
    agent.stop()
    agent.state.symlink_to(agent.state.rename(agent.folder / "elsewhere"))
    agent.start().stop()
    agent.database.chmod(0o666)
    with pytest.raises(AssertionError, match="vault.db can be written by other users"):
        agent.start()
