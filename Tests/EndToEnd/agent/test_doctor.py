"""The diagnosis of a healthy device, and of each thing that can be wrong with one."""

import shutil
import subprocess

import pytest

from support.clock import restart_at
from support.readers import NoReader
from support.stock import copy_database
from support.throwaway_ca import ThrowawayCA
from support.tpm import both_anchors, on_a_machine_with, tpm_anchor

pytest_plugins = ["support.accounts"]

SELF_TEST = ["detect", "create", "look up", "export", "encrypt", "decrypt", "sign", "verify", "delete"]


def diagnose(agent, *failing, **options):
    """The checks by name. Exactly those in `failing` must have failed."""
    call = agent.run("doctor", **options)
    checks = {check["name"]: check for check in call.result["checks"]}
    assert [name for name, check in checks.items() if check["state"] == "failed"] == list(failing), call
    assert (call.status, call.result["healthy"]) == ((1, False) if failing else (0, True))
    assert all(bool(check.get("remedy")) == (check["state"] != "ok") for check in checks.values())
    return checks


@both_anchors
def test_a_healthy_device_passes_while_locked_and_is_left_as_it_was(shop, anchor, app_user, admin_user):
    shop.run("lock").ok
    shop.run("audit", "seal").ok
    before = copy_database(shop), shop.status()
    checks = diagnose(shop, user=admin_user)
    assert [name for name, check in checks.items() if "milliseconds" in check] == SELF_TEST
    assert ("TPM 2.0" in checks["detect"]["detail"]) == (anchor == "tpm") == ("file_anchor" not in checks)
    for name in [*SELF_TEST, "vault", "reader", "permissions", "disk", "backend main"]:
        assert checks[name]["state"] == "ok"
    assert checks["simulated_reader"]["state"] == "warning"
    assert (copy_database(shop), shop.status()) == before
    assert shop.run("doctor", user=app_user).code == "not_permitted"
    if anchor == "tpm":
        for _ in range(4):
            diagnose(shop)
        assert shop.tpm.lockout_counter() == 0


def test_the_vault_the_permissions_and_the_reader(make_agent):
    agent = make_agent()
    assert "thumblatch setup" in diagnose(agent, "vault")["vault"]["remedy"]
    agent.set_up()
    old = agent.database.read_bytes()
    agent.hire("ana")

    agent.state.chmod(0o755)
    assert diagnose(agent)["permissions"]["state"] == "warning"
    agent.state.chmod(0o700)
    for path in (agent.database, agent.configuration):
        path.chmod(0o666)
        assert str(path) in diagnose(agent, "permissions")["permissions"]["detail"]
        path.chmod(0o600)

    agent.stop()
    agent.reader = NoReader(agent.folder)
    assert "cable" in diagnose(agent.start(), "reader")["reader"]["remedy"]
    agent.unlock("tess")
    agent.run("unenroll", "ana").ok
    assert diagnose(agent)["reader"]["state"] == "warning"

    agent.stop()
    current = agent.database.read_bytes()
    agent.database.write_bytes(old)
    assert "current vault.db" in diagnose(agent.start(), "vault")["vault"]["remedy"]
    agent.database.write_bytes(current)
    diagnose(agent)


@tpm_anchor
def test_a_tpm_that_is_worn_or_gone(make_agent):
    agent = make_agent(vault={"write_budget": 1}).set_up()
    assert diagnose(agent)["wear"]["detail"] == agent.status()["vault"]["warning"]
    agent.tpm.kill()
    checks = diagnose(agent, "detect")
    assert "tcti" in checks["detect"]["remedy"] and "create" not in checks
    agent.tpm.start()
    diagnose(agent)


@tpm_anchor
def test_sealing_and_the_attestation_certificate(make_agent):
    agent = make_agent().set_up()
    assert not diagnose(agent).keys() & {"sealing", "attestation"}
    agent.restart(vault={"pcrs": 7})
    assert "thumblatch reseal" in diagnose(agent)["sealing"]["remedy"]
    agent.run("reseal").ok
    assert "Nothing was measured" in diagnose(agent)["sealing"]["detail"]
    agent.run("reseal", "--without-pcrs").ok
    agent.tpm.measure(7, 1)
    agent.run("reseal").ok
    assert diagnose(agent)["sealing"]["state"] == "ok"

    authority = ThrowawayCA()
    agent.restart(vault={"attestation_certificate": agent.scratch_file(authority.file.read_bytes())})
    authority.remove()
    assert "attestation key" in diagnose(agent, "attestation")["attestation"]["remedy"]


def test_the_clock_and_the_backends(connect, make_peer):
    peer = make_peer()
    agent = connect(peer)
    agent.restart(backend={"url": f"{peer.url}/shop"})
    peer.fail("/shop", status=503)
    assert "503" in diagnose(agent, "backend main")["backend main"]["detail"]
    assert "Authorization" not in peer.requests[-1].headers
    assert "never set" in diagnose(restart_at(agent, -3650), "clock")["clock"]["detail"]
    assert "differ" in diagnose(restart_at(agent, 1))["backend main"]["detail"]
    peer.stop_listening()
    assert "network" in diagnose(agent.restart(), "backend main")["backend main"]["remedy"]
    agent.restart(backend={"url": make_peer(tls=True).url})
    assert "ca_file" in diagnose(agent, "backend main")["backend main"]["remedy"]


def test_a_small_full_or_read_only_disk(as_root, make_agent):
    agent = make_agent()
    agent.stop()
    mount = f'mount -t tmpfs -o size=8m,mode=700 none {agent.state} && exec "$@"'
    if subprocess.run(["unshare", "--mount", "sh", "-c", mount, "sh", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    agent.start(wrapper=["unshare", "--mount", "sh", "-c", mount, "sh"]).set_up()

    def inside(*command):
        return subprocess.run(["nsenter", "--mount", "--target", str(agent.process.pid), *command]).returncode

    assert diagnose(agent)["disk"]["state"] == "warning"
    assert inside("cp", "--no-preserve=mode", "/dev/zero", agent.state / "filler") == 1
    checks = diagnose(agent, "disk")
    assert "full" in checks["disk"]["detail"] and checks["sign"]["state"] == "ok"
    inside("rm", agent.state / "filler")
    diagnose(agent)

    agent.stop()
    read_only = f'mount --bind -o ro {agent.state} {agent.state} && exec "$@"'
    agent.start().set_up().stop()
    agent.start(wrapper=["unshare", "--mount", "sh", "-c", read_only, "sh"])
    (check,) = (check for check in agent.run("doctor").result["checks"] if check["name"] == "disk")
    assert check["state"] == "failed" and "read-only" in check["detail"]


@tpm_anchor
def test_slots_that_were_removed_are_written_again_and_those_of_a_lost_folder_are_named(make_agent):
    agent = make_agent().set_up()
    indices = [hex(index) for index in agent.tpm.handles("nv-index")]
    for index in indices:
        agent.tpm.tool("nvundefine", index)
    assert "written again" in diagnose(agent)["detect"]["detail"]
    agent.restart().unlock("tess")
    checks = diagnose(agent)
    assert "written again" not in checks["detect"]["detail"] and "tpm" not in checks

    agent.stop()
    shutil.rmtree(agent.state)
    assert ", ".join(indices) in diagnose(agent.start(), "vault")["tpm"]["detail"]
    assert ", ".join(indices) in agent.run("reset", "--confirm").ok["notes"][0]
    assert "tpm2_nvundefine" in diagnose(agent.set_up())["tpm"]["remedy"]
    agent.stop()
    agent.tpm.cut_power()
    for index in indices:
        agent.tpm.tool("nvundefine", index)
    assert "tpm" not in diagnose(agent.start())


@tpm_anchor
def test_before_setup_the_tpm_is_asked_and_left_as_it_was(make_agent):
    agent = make_agent()
    assert diagnose(agent, "vault")["tpm"]["state"] == "ok" and agent.tpm.handles("persistent") == []
    agent.tpm.kill()
    diagnose(agent, "vault", "tpm")
    diagnose(agent.restart(vault={"anchor": "auto"}), "vault", "tpm")
    assert "file anchor" in diagnose(on_a_machine_with(agent, {}), "vault")["tpm"]["detail"]
    agent.restart(vault={"anchor": "file", "pcrs": 7})
    for checks in (diagnose(agent, "vault"), diagnose(agent.set_up())):
        assert "cannot be sealed" in checks["sealing"]["detail"] and "tpm" not in checks
