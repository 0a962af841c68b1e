"""Confirmations, alerts and orders from thumblatch-backend."""

import time
import urllib.error
import urllib.request

import pytest

from support.accounts import ANA, BO, PASSWORD, pay, sign_in, standing, token
from support.agent import PINS
from support.backend import Backend
from support.confirmations import accept, untouched
from support.relay import Relay
from support.tpm import both_anchors

pytest_plugins = ["support.accounts", "support.confirmations"]


@pytest.fixture
def managed(teller, own_backend):
    """ana and bo are signed in, and the session is ana's."""
    own_backend.add_account(BO, PASSWORD, "NGN", "100.00")
    url = own_backend.url
    agent = teller(url + "/auth", colleague="bo", push_url=url + "/push", orders="yes", require_binding="yes")
    for name, user in (("bo", BO.upper()), ("ana", ANA)):
        agent.unlock(name)
        sign_in(agent, user, finger=name).ok
    return agent


def device_of(backend):
    (device,) = backend.command("device", "list")["devices"]
    return device["id"]


def key_of(backend, user):
    (key,) = [key for key in backend.command("key", "list")["keys"] if key["user"] == user]
    return key["id"]


def await_acknowledgements(backend):
    while {order["state"] for order in backend.command("order", "list")["orders"]} != {"done"}:
        time.sleep(0.1)


def test_confirmations_and_alerts_come_over_its_own_stream(managed, own_backend):
    watcher = managed.watch()
    for answer, status in (
        (accept, "approved"),
        (lambda agent, id: untouched(agent, "reject", id), "rejected"),
    ):
        id = own_backend.command("confirmation", "start", ANA, "--type", "refund", "--field", "to=Zoë")["id"]
        assert watcher.wait_for("confirmation", confirmation=id)["purpose"] == "Confirm refund (to: Zoë)"
        answer(managed, id).ok
        assert own_backend.command("confirmation", "show", id)["status"] == status
    for payload in (b'{"a": 1, "a": 2}', b'{"a": ' + b"1" * 60 + b"}"):
        body = b'{"actionType": "t", "actionPayload": ' + payload + b"}"
        headers = {"Authorization": f"Bearer {token(managed)}", "Content-Type": "application/json"}
        request = urllib.request.Request(own_backend.url + "/auth/confirmation/initiate", body, headers)
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    own_backend.command("alert", "send", "Call the office", "--user", ANA)
    watcher.wait_for("security_alert", message="Call the office")
    assert [entry["current"] for entry in managed.run("device", "list").ok["devices"]] == [True]
    managed.run("logout").ok
    managed.run("login", "--remember", fingers=["ana"]).ok
    token(managed, "--refresh")


@both_anchors
def test_orders_lock_sign_out_and_revoke_a_key(managed, own_backend):
    watcher = managed.watch()
    prompt = managed.begin("verify", "--reason", "Open the drawer")
    prompt.wait_for("touch")
    own_backend.command("device", "lock", device_of(own_backend))
    watcher.wait_for("locked", reason="order")
    watcher.wait_for("order", order="lock", backend="main")
    assert prompt.finish().code == "cancelled"

    own_backend.command("account", "sign-out", BO)
    watcher.wait_for("order", order="sign_out", operator="bo")
    managed.unlock("ana")
    assert standing(managed) == (True, True)
    managed.unlock("bo")
    assert standing(managed) == (False, True)
    managed.run("login", fingers=["bo"]).ok

    # An order that comes while the agent is off is fetched when it starts, locked.
    managed.stop()
    own_backend.command("key", "revoke", key_of(own_backend, ANA))
    managed.start()
    await_acknowledgements(own_backend)
    managed.unlock("ana")
    assert (standing(managed), managed.run("login").code) == ((False, False), "sign_in_required")
    sign_in(managed).ok
    managed.unlock("bo")
    token(managed)
    logged = managed.run("audit", "show", "--event", "order").ok["entries"]
    assert [entry.get("item") for entry in logged] == [None, "login:main", "challenge-key:main"]


def test_a_revoked_device_stops_until_it_is_reset(managed, own_backend):
    watcher = managed.watch()
    managed.run("secret", "put", "open", "--owner", "device", "--proof", "none", stdin="x").ok
    own_backend.restart()
    own_backend.command("device", "revoke", device_of(own_backend))
    watcher.wait_for("order", order="revoke_device")
    await_acknowledgements(own_backend)
    for agent in (lambda: managed, managed.restart):
        assert agent().status()["state"] == "locked"
        assert managed.run("unlock", "tess", pin=PINS["tess"]).code == "device_revoked"
        assert [managed.run(*line).code for line in (["token"], ["secret", "get", "open"])] == [
            "device_revoked"
        ] * 2
    managed.ask("Reset", confirm=True).ok
    managed.set_up()
    managed.run("login", "--user", ANA, "--password-file", "-", stdin=PASSWORD, pin=PINS["tess"]).ok
    assert len(own_backend.command("device", "list")["devices"]) == 2


def test_orders_are_polled_for_a_webauthn_login_from_before_they_were_on(connect, own_backend):
    agent = connect(own_backend)
    sign_in(agent).ok
    assert own_backend.command("device", "list")["devices"] == []
    agent.restart(backend={"orders": "yes", "poll": "1s"}).unlock("ana")
    watcher = agent.watch()
    while not own_backend.command("device", "list")["devices"]:
        time.sleep(0.1)
    pay(agent).ok
    own_backend.command("key", "revoke", key_of(own_backend, ANA))
    watcher.wait_for("order", order="revoke_key", operator="ana")
    assert standing(agent)[1] is False


def test_a_sign_in_warns_if_the_waiting_orders_cannot_be_fetched(connect, own_backend):
    with Relay(own_backend) as relay:
        agent = connect(relay, orders="yes", poll="never")
        assert "warning" not in sign_in(agent).ok
        # A round that the first sign-in started may take one fault, and its retries a few more.
        for _ in range(20):
            relay.fail("/device/v1/orders", status=503)
        assert "may still end this login" in sign_in(agent).ok["warning"]


def test_a_waiting_order_spares_a_later_login(connect, own_backend):
    agent = connect(own_backend, orders="yes", poll="never")
    sign_in(agent).ok
    pay(agent).ok
    own_backend.command("account", "sign-out", ANA)
    sign_in(agent).ok
    agent.restart().unlock("ana")
    await_acknowledgements(own_backend)
    assert standing(agent) == (True, True)
    token(agent)


def test_orders_come_through_ntfy(teller, make_ntfy, folder):
    ntfy = make_ntfy()
    with Backend(folder / "backend", "--push-base", ntfy.url) as backend:
        backend.add_account(ANA, PASSWORD, "NGN", "1.00")
        agent = teller(backend.url + "/auth", push_url=ntfy.url, orders="yes")
        watcher = agent.watch()
        sign_in(agent).ok
        for _ in range(2):
            agent.unlock("ana")
            backend.command("device", "lock", device_of(backend))
            watcher.wait_for("locked", reason="order")


def test_an_order_is_carried_out_once_and_never_from_a_push(teller, make_bank, make_ntfy):
    """The independent server has no device protocol, so its replies are scripted."""
    ntfy = make_ntfy()
    bank = make_bank(publish=ntfy.publish)
    orders = []
    bank.scripted |= {
        "/device/v1/nonce": {"nonce": "n"},
        "/device/v1/register": {"deviceToken": "t", "expiresIn": 3600},
        "/device/v1/session": {"deviceToken": "t", "expiresIn": 3600},
        "/device/v1/push": {},
        "/device/v1/orders": {"orders": orders},
        "/device/v1/orders/acknowledge": {},
    }
    agent = teller(bank.url, push_url=ntfy.url, orders="yes")
    watcher = agent.watch()
    sign_in(agent).ok
    for kind in ("orders", "lock", "sign_out", "revoke_key", "revoke_device"):
        forged = {"id": "f", "type": kind, "account": ANA}
        bank.push(ANA, forged | {"orders": [forged | {"type": "revoke_device"}]})
    bank.push(
        ANA, {"type": "security_alert", "alertType": "device_revoked", "deviceId": next(iter(bank.devices))}
    )
    watcher.wait_for("security_alert")
    assert standing(agent) == (True, True)

    # It stays in the list, as if every acknowledgement were lost.
    orders += [{"id": "o1", "type": "lock"}, {"id": "o2", "type": "self_destruct"}]
    bank.fail("/device/v1/orders", status=401)
    bank.push(ANA, {"type": "orders"})
    watcher.wait_for("order", order="lock")
    assert watcher.kinds.count("order") == 1
    agent.restart().unlock("ana")
    orders.append({"id": "o3", "type": "sign_out", "account": BO})
    bank.push(ANA, {"type": "orders"})
    last = {"through": "o3", "unsupported": ["o2"]}
    bank.wait_until(lambda: last in [sent.json for sent in bank.requests_to("/device/v1/orders/acknowledge")])
    assert (agent.status()["state"], standing(agent)) == ("unlocked", (True, True))
