"""Two machines that were set up from one disk image, and one machine whose disk was put back."""

import shutil

import pytest

from support.accounts import ANA, PASSWORD, payment, sign_in
from support.agent import PINS
from support.backend import Backend
from support.backend_fleet import Member, join_code
from support.offline import OFFLINE, drain
from support.system_bus import wait_until

pytest_plugins = ["support.accounts", "support.backend_stores"]


@pytest.fixture
def server(folder, database):
    with Backend(folder / "backend", database=database) as running:
        running.add_account(ANA, PASSWORD, "NGN", "100.00")
        yield running


@pytest.fixture
def original(connect, server):
    agent = connect(server, **OFFLINE, push_url=server.url + "/push", poll="never")
    agent.run("join", "--join-file", "-", stdin=join_code(server, "--name", "Till 1")).ok
    sign_in(agent).ok
    return agent


def sell(server, *sales):
    """Each sale is an agent and an id. The backend is down meanwhile, and the agents are left stopped."""
    server.stop()
    for agent, id in sales:
        agent.restart().unlock("ana")
        assert agent.run(*payment(id=id, amount="1"), "--offline", pin=PINS["ana"]).ok["outcome"] == "queued"
        agent.stop()
    server.restart()


def copy_of(agent, make_agent):
    """It is not running."""
    copy = make_agent(backend=agent.settings["backend main"])
    copy.stop()
    shutil.copytree(agent.state, copy.state, dirs_exist_ok=True)
    return copy


def device(server):
    (entry,) = server.command("device", "list")["devices"]
    return entry


def receipts(server):
    return {each["envelope"]["reference"]: each for each in server.command("receipt", "list")["receipts"]}


def test_a_clone_is_named_held_refused_and_revoked(original, server, make_agent):
    original.stop()
    clone = copy_of(original, make_agent)
    sell(server, (original, "original-1"), (clone, "clone-1"))
    drain(original.start())
    clone.start()
    wait_until(lambda: device(server)["clones"] and "clone-1" in receipts(server))
    assert "reset" in wait_until(lambda: clone.checks().get("clone"))["remedy"]
    assert "has a clone" in server.log.read_text() and "clone" not in original.checks()

    # It stays the clone over a restart, and takes no counter away from the original.
    sell(server, (original, "original-2"), (clone, "clone-2"))
    clone.start()
    wait_until(lambda: "clone-2" in receipts(server))
    drain(original.start())
    found = receipts(server)
    assert {id: each["status"] for id, each in found.items()} == {
        "original-1": "completed",
        "clone-1": "pending",
        "clone-2": "pending",
        "original-2": "completed",
    }
    assert "clone of the device" in found["clone-2"]["message"]
    for id in ("clone-1", "clone-2"):
        server.command("receipt", "release", found[id]["hash"])
    drain(clone)
    assert (server.balance(ANA), len(device(server)["clones"])) == ("96.00", 1)

    code = join_code(server, "--name", "Till 2")
    refused = clone.run("join", "--join-file", "-", stdin=code)
    assert refused.code == "already_exists" and "thumblatch reset" in refused.error["message"]
    assert device(server)["name"] == "Till 1"

    # The original acknowledges the revocation while the clone is off.
    clone.stop()
    server.command("device", "revoke", device(server)["id"])
    wait_until(lambda: device(server)["pendingOrders"] == 0)
    clone.start()
    wait_until(lambda: "error" in clone.status()["vault"])
    assert clone.run("unlock", "ana", pin=PINS["ana"]).code == "device_revoked"
    clone.run("reset", "--confirm").ok
    clone.set_up().run("join", "--join-file", "-", stdin=code).ok
    assert [each["name"] for each in server.command("device", "list")["devices"]] == ["Till 1", "Till 2"]


def test_a_disk_that_is_put_back_is_no_clone_and_loses_no_sale(original, server, folder):
    original.stop()
    image = shutil.copytree(original.state, folder / "image")
    sell(server, (original, "forgotten"))
    drain(original.start())
    original.stop()
    shutil.copytree(image, original.state, dirs_exist_ok=True)
    sell(server, (original, "same-counter"), (original, "next"))
    original.start()
    wait_until(lambda: "next" in receipts(server))
    found = receipts(server)
    assert [each["status"] for each in found.values()] == ["completed", "pending", "completed"]
    server.command("receipt", "release", found["same-counter"]["hash"])
    drain(original)
    assert (server.balance(ANA), device(server)["clones"]) == ("97.00", [])


def test_a_revoked_device_is_told_so_at_every_contact(server):
    member = Member(server).join()
    assert "Thumblatch-Revoked" not in member.report().headers
    server.command("device", "revoke", member.id)
    (order,) = member.orders()
    member.acknowledge(order).data
    assert member.orders() == [order]
    for answer in (member.report(), member.settle("any"), member.call("GET", "/receipt-key")):
        assert answer.headers["Thumblatch-Revoked"] == "yes"
