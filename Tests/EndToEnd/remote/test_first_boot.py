"""A device that sets itself up from a join file in its configuration folder."""

import os
import shutil
import signal

import pytest

from support.agent import PINS
from support.backend import Backend
from support.backend_fleet import join_code
from support.tpm import tpm_anchor
from support.waiting import eventually

JOIN = "/device/v1/join"


@pytest.fixture
def server(folder):
    with Backend(folder / "backend", "--joined-only") as running:
        running.command("roster", "add", "ana")
        yield running


@pytest.fixture
def settings(relay):
    return {"dialect": "webauthn", "url": relay.url, "rp_id": "localhost", "orders": "yes"}


@pytest.fixture
def device(make_agent, settings):
    return make_agent(backend=settings)


def put(device, content, name="main.join", mode=0o600):
    path = device.folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)
    return path


def first_boot(device, words):
    """What `status` says of it, once that has these words."""

    def look():
        info = device.ask("Status").ok.get("first_boot")
        return info and words in info["cause"] and info

    return eventually(look)


def joined(device):
    def look():
        status = device.ask("Status").ok
        return "fleet" in status and "roster" in status["fleet"] and "first_boot" not in status and status

    return eventually(look)


def check(device):
    (found,) = (each for each in device.run("doctor").result["checks"] if each["name"] == "join_file")
    return found


def test_an_image_has_no_identity_until_it_can_join(device, make_agent, settings, server, relay):
    file = put(device, join_code(server))
    server.stop()
    device.restart()
    assert first_boot(device, "502")["retrying"]
    assert check(device)["state"] == "warning" and "502" in check(device)["detail"]
    assert device.status()["state"] == "unprovisioned"
    device.stop()
    assert list(device.state.iterdir()) == []

    # The answer to the join is lost, and the power is cut before the next try has got anywhere.
    server.restart()
    relay.fail(JOIN, status=502, after=True)
    second = relay.fail(JOIN, hold=True, drop=True)
    device.start()
    second.reached.wait()
    identity = device.status()["vault"]["device"]
    device.restart(signal.SIGKILL)
    status = joined(device)
    assert (status["state"], status["vault"]["device"]) == ("locked", identity)
    assert [each["id"] for each in server.command("device", "list")["devices"]] == [identity]
    assert "Delete it" in check(device)["remedy"]

    assert "recover" in device.run("setup", "tess", new_pin=PINS["tess"]).error["message"]
    device.run("recover", "tess", new_pin=PINS["tess"]).ok
    device.unlock("tess")
    assert {each["name"] for each in device.run("operator", "list").ok["operators"]} == {"ana", "tess"}

    # A second machine from the image finds the code spent, and goes on with a new one.
    other = make_agent(backend=settings)
    shutil.copy(file, other.folder)
    other.restart()
    assert not first_boot(other, "refused the join code")["retrying"]
    assert check(other)["state"] == "failed"
    put(other, ("\ufeff" + join_code(server) + "\r\n").encode("utf-16-le"))
    other.process.send_signal(signal.SIGHUP)
    assert joined(other)["vault"]["device"] != identity


@tpm_anchor
def test_a_late_tpm_is_waited_for(device, server):
    put(device, join_code(server))
    device.stop()
    device.tpm.kill()
    device.restart(vault={"anchor": "auto"})
    assert first_boot(device, "TPM")["retrying"]
    assert list(device.state.iterdir()) == []
    device.tpm.start()
    assert joined(device)["anchor"] == "tpm"


def test_a_file_that_is_wrong_or_exposed_sets_nothing_up(device, server, relay):
    code = join_code(server)

    def refused(words, *content, **how):
        file = put(device, *content, **how)
        device.process.send_signal(signal.SIGHUP)
        assert not first_boot(device, words)["retrying"]
        return file

    refused("Call it main.join", code, "till-7.join")
    refused("several join files", code)
    (device.folder / "till-7.join").unlink()
    refused("other users can read it", code, mode=0o644)
    refused("written by other users", code, mode=0o620)
    refused("not a join code", "")
    refused("cut short", code[:-2])
    refused("Save it as UTF-8", code.encode("utf-16-le")).unlink()
    os.mkfifo(device.folder / "main.join", 0o600)
    device.process.send_signal(signal.SIGHUP)
    assert not first_boot(device, "is not a file")["retrying"]
    assert (device.status()["state"], relay.requests) == ("unprovisioned", [])


def test_a_revoked_device_stays_so_and_a_reset_one_waits_for_its_next_start(device, server):
    file = put(device, join_code(server, "--devices", "5"))
    first = joined(device.restart())["vault"]["device"]
    server.command("device", "revoke", first)
    assert [each["state"] for each in server.command("join-code", "list")["codes"]] == ["cancelled"]
    put(device, join_code(server))
    device.restart()
    eventually(lambda: device.status()["vault"].get("error"))
    assert "first_boot" not in device.status()

    assert str(file) in device.run("reset", "--confirm").ok["notes"][-1]
    device.process.send_signal(signal.SIGHUP)
    device.wait_for_log("reloaded the configuration")
    status = device.status()
    assert (status["state"], status["first_boot"]["retrying"]) == ("unprovisioned", False)
    assert joined(device.restart())["vault"]["device"] != first
