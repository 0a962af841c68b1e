"""The built agent at one site of the built backend."""

import base64
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import load_der_private_key

from support.admin_page import Session, add_administrator
from support.backend import Backend
from support.backend_client import b64u, sql
from support.backend_fleet import Member, framed, join_code, people, signed_roster
from support.backend_keys import new_key, point, sign
from support.backend_stores import only_sqlite
from support.programs import BIN
from support.waiting import eventually

pytest_plugins = ["support.backups"]

ROSTER = "/device/v1/roster"


@pytest.fixture
def server(folder, database):
    with Backend(folder / "backend", database=database) as running:
        running.command("site", "add", "South")
        running.command("roster", "add", "sam")
        yield running


@pytest.fixture
def device(make_agent, server, relay):
    settings = {"dialect": "webauthn", "url": relay.url, "rp_id": "localhost", "orders": "yes"}
    settings |= {"push_url": server.url + "/push", "poll": "never", "report_interval": "1s"}
    return make_agent(backend=settings).set_up()


def join(device, server, site="North"):
    return device.run("join", "--join-file", "-", stdin=join_code(server, "--site", site)).ok


def fleet(device):
    return device.ask("Status").ok["fleet"]


def shown_status(device):
    return subprocess.check_output([BIN / "thumblatch", "--socket", device.socket, "status"], text=True)


def names(device):
    return {each["name"] for each in device.run("operator", "list").ok["operators"]} - {"tess"}


def refusal_of(device, server, relay, answer):
    """What the device says when `answer` comes in place of its next roster."""
    device.stop()
    server.command("site", "set", "North", "--managers-enroll")
    relay.fail(ROSTER, body={"success": True, "data": answer})
    held = relay.fail(ROSTER, hold=True, drop=True)
    device.start()
    held.reached.wait()
    problem = fleet(device)["problem"]
    device.stop()
    held.release()
    return problem


@pytest.mark.parametrize("is_added_again", [False, True])
def test_a_site_that_a_restore_lost_comes_back(device, server, back_up, is_added_again):
    server.add_account("shop", "a password")
    backup = back_up(server)
    server.command("site", "add", "North", "--roaming", "--managers-enroll", "--account", "shop")
    for number in ("1", "2"):
        server.command("roster", "add", "Ana", "--number", number, "--site", "North")
    assert join(device, server)["site"] == "North" and names(device) == {"Ana", "Ana (2)"}
    assert 'site "North"' in shown_status(device)
    before = server.command("site", "list")["sites"][0] | {"version": 0}

    device.stop()
    backup.restore()
    if is_added_again:
        server.command("site", "add", "North", "--managers-enroll", "--account", "shop")
    device.start()
    eventually(lambda: server.command("site", "list")["sites"][0] | {"version": 0} == before)
    server.command("roster", "leave", "2")
    eventually(lambda: names(device) == {"Ana"})
    assert people(server, "South") == {"sam": "operator"}


@only_sqlite
@pytest.mark.parametrize("changes", [1, 2], ids=["equal", "higher"])
def test_a_restored_roster_is_noticed_whatever_its_version(device, server, back_up, changes):
    # Ahead of the clock, each change adds one.
    sql(server, f"UPDATE sites SET version = {1 << 40}")
    server.command("roster", "add", "ana")
    join(device, server, "South")
    backup = back_up(server)
    left = server.command("roster", "leave", "ana")["version"]
    eventually(lambda: names(device) == {"sam"})

    device.stop()
    backup.restore()
    assert server.command("roster", "add", "max")["version"] == left
    if changes == 2:
        server.command("roster", "set", "ana", "--role", "manager")
    device.start()
    eventually(lambda: "max" in names(device))
    assert names(device) == set(people(server, "South")) == {"sam", "max"}


@only_sqlite
def test_a_full_device_says_so_and_takes_the_rest_when_there_is_room(device, server):
    device.hire("ana")
    server.command("site", "add", "North")
    rows = "".join(f"p{number},operator\n" for number in range(999))
    server.command("roster", "import", "-", "--site", "North", stdin="name,role\n" + rows)
    assert join(device, server)["passed_over"] == 1
    assert "could not take 1" in shown_status(device)
    diagnosis = device.ask("Doctor").ok
    (check,) = (each for each in diagnosis["checks"] if each["name"] == "roster")
    assert not diagnosis["healthy"] and "holds 1000 operators" in check["detail"]
    add_administrator(server)
    page = Session(server)
    eventually(lambda: page.all("devices", "concerns") == [["full"]])

    device.run("operator", "remove", "ana").ok
    eventually(lambda: "passed_over" not in fleet(device))
    assert len(names(device)) == 999
    eventually(lambda: page.all("devices", "concerns") == [[]])


@only_sqlite
def test_another_sites_roster_is_refused(device, server, relay):
    server.command("site", "add", "North")
    join(device, server)
    sql(server, f"UPDATE sites SET version = {1 << 40} WHERE name = 'South'")
    other = Member(server).join(join_code(server, "--site", "South")).call("GET", "/roster").data
    assert "another site's" in refusal_of(device, server, relay, other)


@only_sqlite
def test_a_device_follows_the_rotations_that_it_missed(device, server, relay, back_up):
    server.command("site", "add", "North")
    first = join(device, server)["id"]
    ((der,),) = sql(server, "SELECT value FROM secrets WHERE name = 'thumblatch/v1/fleet-key'")
    backup = back_up(server)
    device.stop()
    *_, newest = (server.command("fleet-key", "rotate")["fleet"] for _ in range(3))
    server.command("roster", "add", "ana", "--site", "North")
    device.start()
    eventually(lambda: fleet(device)["id"] == newest)
    assert names(device) == {"ana"}

    # The retired key signs neither a roster nor a successor.
    retired, other = load_der_private_key(der, None), new_key()
    roster = {"format": 1, "fleet": first, "version": 1 << 40, "people": []}
    message = framed("thumblatch/v1/fleet-key-succession", base64.b64decode(point(other)).hex())
    succession = {"key": point(other), "signature": b64u(sign(retired, message))}
    for answer in (
        signed_roster(roster, retired),
        signed_roster(roster, other) | {"successions": [succession]},
    ):
        assert "not signed by the fleet" in refusal_of(device, server, relay, answer)

    # A backup from before the rotation has only the retired key, so the device must join again.
    backup.restore()
    server.command("roster", "add", "bo", "--site", "North")
    device.start()
    eventually(lambda: "not signed by the fleet" in fleet(device).get("problem", ""))
    again = server.command("fleet-key", "rotate")["fleet"]
    assert join(device, server)["id"] == again and names(device) == {"ana", "bo"}
