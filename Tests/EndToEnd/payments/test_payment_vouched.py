"""Rostered people pay on their site's devices with one touch and no password."""

import shutil

import pytest

from support.accounts import ANA, PASSWORD, PAYEE, TOPUP, pay, pay_untouched, payment, sign_in, token
from support.backend import Backend
from support.backend_client import call
from support.backend_fleet import join_code
from support.backend_keys import bearer
from support.backend_stores import only_sqlite
from support.offline import OFFLINE, drain, queue
from support.relay import Relay
from support.tpm import tpm_anchor
from support.waiting import eventually

pytest_plugins = ["support.accounts", "support.backups"]


@pytest.fixture
def server(folder, database):
    with Backend(folder / "backend", "--joined-only", database=database) as running:
        for user in ("shop", ANA):
            running.add_account(user, PASSWORD, "NGN", "100.00")
        running.command("site", "add", "north", "--account", "shop")
        for name, role in [("ana", "operator"), ("bo", "operator"), ("mia", "manager")]:
            running.command("roster", "add", name, "--site", "north", "--role", role)
        yield running


@pytest.fixture
def open_till(make_agent, server):
    def start(*people, site="north", way=server):
        """In the first person's session."""
        settings = {"dialect": "webauthn", "url": way.url, "rp_id": "localhost"} | OFFLINE
        agent = make_agent(backend=settings | {"push_url": server.url + "/push"}).set_up()
        agent.run("join", "--join-file", "-", stdin=join_code(server, "--site", site)).ok
        for name in people:
            agent.enroll(name, "right-index", name).ok
        agent.run("unlock", people[0], fingers=people[0]).ok
        return agent

    return start


def refund(of):
    return "--action", "refund", "--field", f"refundOf={of}"


def catch_up(agent, version):
    eventually(lambda: agent.ask("Status").ok["fleet"]["roster"] >= version)


def test_a_site_pays_and_refunds_from_its_account(open_till, server):
    one, two = open_till("ana", "mia"), open_till("bo", "ana")
    backend = one.status()["backends"][0]
    assert (backend["signed_in"], backend["registered"], backend["vouched"]) == (True, True, True)
    sale = pay(one, "--field", "card=4111", "--sensitive", "card", id="first", amount="20").ok
    assert (sale["outcome"], server.balance("shop")) == ("approved", "80.00")
    two.run(*payment(id="back", amount="5"), *refund(sale["transaction_id"]), fingers=["bo"]).ok
    one.run(*payment(id="co-signed", amount="1"), "--role", "manager", fingers=["mia"]).ok

    handed = one.run("authorize", *payment(id="own", amount="2")[1:], fingers=["ana"])
    body = {"amount": 2, "recipientPhone": PAYEE, "verificationToken": handed.data.decode()}
    call(
        server, "POST", TOPUP, body, bearer(token(one)) | {"Idempotency-Key": handed.ok["idempotency_key"]}
    ).data
    assert token(one) != token(one, "--refresh")
    assert one.run("device", "list").code == "sign_in_required"

    one.unlock("tess")
    assert one.run(*payment(id="not-rostered")).code == "sign_in_required"
    one.enroll("ana", "left-index", "ana-left").ok
    one.run("unlock", "ana", fingers="ana").ok
    pay(one, id="new-fingers", amount="3").ok
    assert server.balance("shop") == "79.00"

    # Her own login wins while it lasts.
    sign_in(one).ok
    pay(one, id="private", amount="10").ok
    assert "vouched" not in one.status()["backends"][0]
    one.run("logout").ok
    pay(one, id="shop-again", amount="4").ok
    assert [server.balance(user) for user in ("shop", ANA)] == ["75.00", "90.00"]

    server.command("roster", "leave", "ana")
    eventually(lambda: one.status()["state"] == "locked")
    two.run(*payment(id="rest", amount="15"), *refund(sale["transaction_id"]), fingers=["bo"]).ok
    assert server.balance("shop") == "90.00"
    names = [(each["envelope"]["operator"], each["envelope"]["approver"]) for each in server.payments()]
    assert names[:3] == [("ana", "ana"), ("bo", "bo"), ("ana", "mia")]


@only_sqlite
@tpm_anchor
def test_a_first_payment_can_be_offline_and_later_ones_write_no_more(open_till, server):
    till = open_till("ana", "bo", "mia")
    eventually(lambda: "queued" in till.status()["outbox"])
    server.stop()
    assert pay_untouched(till, id="first", amount="1").code == "network_error"
    assert queue(till, id="first", amount="1").ok["outcome"] == "queued"
    till.run("unlock", "bo", fingers="bo").ok
    queue(till, "--role", "manager", finger="mia", id="second", amount="2").ok
    # The key is destroyed before the backend has heard of it.
    till.unlock("tess")
    till.enroll("bo", "left-index", "bo-left").ok
    server.restart()
    drain(till)
    assert server.balance("shop") == "97.00"

    till.run("unlock", "ana", fingers="ana").ok
    pay(till, id="third", amount="1").ok
    writes = till.status()["vault"]["anchor_writes"]
    till.run("lock").ok
    till.run("unlock", "ana", fingers="ana").ok
    pay(till, id="fourth", amount="1").ok
    assert till.status()["vault"]["anchor_writes"] == writes
    events = [each["event"] for each in till.run("audit", "show").ok["entries"]]
    assert events[-5:] == ["lock", "proof", "proof", "approval", "settled"]
    assert len(server.command("key", "list")["keys"]) == 2


@only_sqlite
def test_a_person_pays_from_the_account_that_is_linked_now(open_till, server):
    server.add_account("cy", PASSWORD, "NGN", "100.00")
    server.command("site", "add", "south")
    server.command("roster", "add", "cy", "--site", "south")
    with Relay(server) as relay:
        till = open_till("cy", site="south", way=relay)

        def sell(id):
            return till.run(*payment(id=id, amount="1"), fingers=["cy"])

        assert sell("unlinked").code == "sign_in_required"
        catch_up(till, server.command("roster", "set", "cy", "--account", "cy")["version"])
        sell("linked").ok
        relay.fail(TOPUP, drop=True, after=True)
        assert sell("lost").code == "outcome_unknown"
        assert pay_untouched(till, id="lost", amount="1").ok["outcome"] == "approved"

        catch_up(till, server.command("roster", "set", "cy", "--account", ANA)["version"])
        sell("moved").ok
        server.command("key", "revoke", server.command("key", "list", ANA)["keys"][0]["id"])
        eventually(lambda: server.command("order", "list")["orders"][-1]["state"] == "done")
        sell("new-key").ok
        assert [server.balance(user) for user in ("cy", ANA)] == ["98.00", "98.00"]

        # A disk that is put back repeats the key's counter, so the key makes way for another.
        till.stop()
        shutil.copytree(till.state, till.folder / "copy")
        till.start().run("unlock", "cy", fingers="cy").ok
        sell("forgotten").ok
        till.stop()
        shutil.rmtree(till.state)
        (till.folder / "copy").rename(till.state)
        till.start().run("unlock", "cy", fingers="cy").ok
        refused = sell("after").error
        assert (refused["code"], refused["action"]) == ("not_registered", "retry")
        sell("after").ok


def test_a_restored_backend_gets_back_the_device_the_person_and_the_key(open_till, server, back_up):
    server.command("site", "add", "south")
    backup = back_up(server)
    server.command("roster", "add", "cy", "--site", "south", "--account", ANA)
    till = open_till("cy", site="south")
    sale = till.run(*payment(id="online", amount="20"), fingers=["cy"]).ok["transaction_id"]
    server.stop()
    queue(till, finger="cy", id="offline", amount="3").ok
    backup.restore()
    drain(till)
    till.run(*payment(id="back", amount="5"), *refund(sale), fingers=["cy"]).ok
    assert server.balance(ANA) == "82.00"
    assert server.command("receipt", "list", "--held")["receipts"] == []
