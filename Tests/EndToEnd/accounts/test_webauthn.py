"""The parts of the `webauthn` dialect beside a signed payment with Bearer tokens."""

import json
import urllib.request
from decimal import Decimal

import pytest
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url

from support.accounts import (
    ANA,
    BO,
    LOGOUT,
    PAYEE,
    REFRESH,
    TOPUP,
    login,
    pay,
    pay_untouched,
    payment,
    sign_in,
    standing,
    token,
)

pytest_plugins = ["support.accounts"]


def pay_by_server_pin(agent, pin, **values):
    return pay_untouched(agent, "--server-pin-file", agent.scratch_file(pin), **values)


def test_python_fido2_refuses_an_altered_amount(shop, peer):
    pay(shop).ok
    assertion = peer.assertions[0]
    server, state = assertion.fido2()
    known = [credential for credential, _ in peer.accounts[ANA].enrollments.values()]
    server.authenticate_complete(state, known, assertion.credential)
    altered, response = assertion.credential, assertion.credential["response"]
    signed = base64url_to_bytes(response["clientDataJSON"])
    response["clientDataJSON"] = bytes_to_base64url(signed.replace(b'"12.50"', b'"92.50"'))
    with pytest.raises(ValueError, match="signature"):
        server.authenticate_complete(state, known, altered)


def test_a_cookie_session_signs_in_pays_refreshes_and_ends(connect, make_peer):
    peer = make_peer(cookies=True)
    agent = connect(peer, session="cookie")
    sign_in(agent).ok
    reply = agent.run("token").ok
    assert (reply["token_type"], 800 < reply["expires_in"] <= 900) == ("Cookie", True)
    peer.expire_access_tokens()
    pay(agent).ok
    agent.restart().unlock("ana")
    pay(agent, id="order-2").ok
    assert [request.body for request in peer.requests_to("/auth/refresh")] == [b"{}", b"{}"]
    assert not any("Authorization" in request.headers for request in peer.requests)
    last = token(agent)
    assert agent.run("logout").ok == {}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        send(peer, "/biometric/enrollments", {"Cookie": f"accessToken={last}"})


def test_cookies_and_the_servers_pin_work_with_our_backend(connect, own_backend):
    own_backend.command("account", "set-pin", ANA, "--pin-file", "-", stdin="135790")
    agent = connect(own_backend, session="cookie", idempotent="yes")
    sign_in(agent).ok
    assert pay_by_server_pin(agent, "999999").code == "wrong_pin"
    assert pay_by_server_pin(agent, "135790").ok["balance"] == "87.50"
    assert pay(agent, id="order-2").ok["balance"] == "75.00"
    (device,) = agent.run("device", "list").ok["devices"]
    agent.run("device", "remove", device["id"], fingers="ana").ok
    assert (agent.run("device", "list").ok["devices"], standing(agent)) == ([], (True, False))


def test_the_servers_pin_is_sent_once_and_after_a_refresh(shop, peer):
    peer.accounts[ANA].pin = "4821"
    peer.expire_access_tokens()
    before = len(peer.requests)
    assert pay_by_server_pin(shop, "0000").code == "wrong_pin"
    assert [request.path for request in peer.requests[before:]] == [REFRESH, TOPUP]
    assert (shop.status()["outbox"]["outcome_unknown"], shop.misses("ana", "pin")) == (0, 0)

    paid = pay_by_server_pin(shop, "4821").ok
    assert (paid["outcome"], paid["operator"], paid["method"]) == ("approved", "ana", "server-pin")
    assert pay_by_server_pin(shop, "4821").ok == pay_untouched(shop).ok == paid
    assert (len(peer.topups), peer.assertions) == (1, [])

    peer.fail(TOPUP, drop=True, after=True)
    for _ in range(2):
        assert pay_by_server_pin(shop, "4821", id="order-2").code == "outcome_unknown"
    assert len(peer.topups) == 2

    shop.restart(backend={"approval_proof": "finger"}).unlock("ana")
    assert (pay_by_server_pin(shop, "4821", id="order-3").code, len(peer.topups)) == ("not_permitted", 2)


def send(server, path, headers, body=None):
    request = urllib.request.Request(server.url + path, body and json.dumps(body).encode(), headers)
    request.add_header("Content-Type", "application/json")
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["data"]


def test_an_app_pays_with_a_handed_over_token(connect, own_backend):
    agent = connect(own_backend)
    sign_in(agent).ok
    arguments = "authorize", *payment()[1:]
    call = agent.run(*arguments, fingers=["ana"])
    assert (call.events[0]["purpose"], own_backend.payments()) == (f"Pay 12.50 NGN to {PAYEE}", [])
    headers = {"Authorization": f"Bearer {token(agent)}", "Idempotency-Key": call.ok["idempotency_key"]}
    body = {"amount": 12.5, "recipientPhone": PAYEE, "verificationToken": call.data.decode()}
    assert send(own_backend, TOPUP, headers, body)["status"] == "completed"
    assert agent.run(*arguments).code == pay_untouched(agent).code == "already_exists"
    assert (Decimal(own_backend.balance(ANA)), agent.status()["outbox"]["outcome_unknown"]) == (87.5, 0)


def test_devices_are_listed_and_removed_on_a_proof(shop, peer, connect):
    sign_in(connect(peer)).ok
    own, other = shop.run("device", "list").ok["devices"]
    assert (own["current"], other["current"]) == (True, False)
    assert own["name"] == f"thumblatch {shop.status()['vault']['device'][:8]}"
    assert shop.run("device", "remove", "nobody").code == "not_found"
    assert shop.run("device", "remove", other["id"], pin="not-her-pin").code == "wrong_pin"
    assert len(peer.accounts[ANA].keys) == 2
    removal = shop.run("device", "remove", other["id"], fingers=["ana"])
    assert other["name"] in removal.events[0]["purpose"]
    assert (shop.run("device", "list").ok["devices"], standing(shop)) == ([own], (True, True))
    shop.run("device", "remove", own["id"], fingers=["ana"]).ok
    assert (standing(shop), pay_untouched(shop).code) == ((True, False), "not_registered")


def test_a_refused_counter_is_mended_by_registering_which_drops_the_old_key(shop, peer):
    keys = peer.accounts[ANA].keys
    ((old, (key, _)),) = keys.items()
    keys[old] = key, 1000
    refusal = pay(shop).error
    assert (refusal["code"], refusal["action"]) == ("not_registered", "register")
    shop.run("register", fingers=["ana"]).ok
    pay(shop).ok
    assert (len(keys), old in keys, len(peer.topups)) == (1, False, 1)


def test_the_login_that_is_not_kept_is_revoked(shop, peer):
    first = token(shop)
    call = shop.begin(*login(BO), stdin=peer.accounts[BO].password)
    shop.run("prompt", "cancel", call.wait_for("touch")["id"]).ok
    assert call.finish().code == "cancelled"
    peer.wait_until(lambda: peer.requests_to(LOGOUT))
    assert peer.requests_to(LOGOUT)[0].headers["Authorization"] != f"Bearer {first}"
    sign_in(shop, BO).ok
    peer.wait_until(lambda: len(peer.requests_to(LOGOUT)) == 2)
    assert peer.requests_to(LOGOUT)[1].headers["Authorization"] == f"Bearer {first}"
    pay(shop).ok


def test_refusals_inside_data_or_by_401_and_a_logout_without_an_access_token(shop, peer):
    refusal = {"success": True, "data": {"success": False, "transactionId": "t1", "message": "Not today"}}
    peer.fail("/biometric/register/verify", body=refusal)
    assert shop.run("register", fingers="ana").code == "declined"
    peer.fail(TOPUP, body=refusal)
    call = pay(shop)
    assert call.code == "declined" and "Not today" in call.error["message"]
    for _ in range(2):
        peer.fail("/biometric/auth/verify", status=401)
    assert (pay(shop, id="order-2").code, standing(shop)) == ("bad_signature", (True, True))
    pay(shop, id="order-3").ok

    shop.run("lock").ok
    shop.unlock("ana")
    assert shop.run("logout").ok == {}
    assert peer.requests_to(LOGOUT)[-1].headers["Authorization"].startswith("Bearer ")


def test_a_token_that_a_lock_held_back_can_be_asked_for_again(shop, peer):
    fault, arguments = peer.fail("/biometric/auth/verify", hold=True), ("authorize", *payment()[1:])
    call = shop.begin(*arguments)
    call.wait_for("touch")
    shop.reader.touch("ana")
    fault.reached.wait()
    shop.run("lock").ok
    fault.release()
    assert call.finish().code == "locked"
    shop.unlock("ana")
    assert shop.run(*arguments, fingers=["ana"]).data.startswith(b"verification-")
