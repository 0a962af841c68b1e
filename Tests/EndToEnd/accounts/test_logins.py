"""Signing in to a backend, and who may use a login."""

import os

import pytest

from support import backend_client
from support.accounts import (
    ANA,
    BO,
    LOGOUT,
    PASSWORD,
    REFRESH,
    login,
    pay,
    pay_untouched,
    payment,
    sign_in,
    standing,
    token,
)
from support.agent import PINS

pytest_plugins = ["support.accounts"]


@pytest.mark.parametrize(("asked", "format"), [("none", "none"), ("direct", "packed")])
def test_one_touch_signs_in_and_registers_a_key_that_py_webauthn_accepts(connect, peer, asked, format):
    peer.attestation = asked
    agent = connect(peer)
    assert standing(agent) == (False, False)
    call = sign_in(agent)
    assert call.ok == dict(backend="main", user=ANA, registered=True, operator="ana", method="finger")
    assert call.kinds == ["prompt", "touch"]
    assert ANA in call.events[0]["purpose"]
    (registration,) = peer.registrations
    result = registration.result
    assert (result.fmt, result.user_verified, result.sign_count) == (format, True, 0)
    assert not result.credential_backed_up
    assert standing(agent) == (True, True)
    pay(agent).ok


def test_a_pin_signs_in_a_phone_number(connect, peer):
    peer.add_account("08099999999", PASSWORD)
    call = connect(peer).run(*login("08099999999"), stdin=PASSWORD, pin=PINS["ana"])
    assert (call.ok["user"], call.ok["method"]) == ("08099999999", "pin")


def test_without_a_login_nothing_is_asked_or_sent(connect, peer):
    agent = connect(peer)
    for command in (["token"], ["register"], payment()):
        call = agent.run(*command)
        assert (call.code, call.error["action"], call.kinds) == ("sign_in_required", "sign_in", [])
    agent.run("logout").ok
    agent.run("lock").ok
    assert sign_in(agent).code == "locked"
    assert peer.requests == []


def wrong_password(agent):
    call = sign_in(agent, BO, password="not-the-password")
    assert (call.code, call.kinds) == ("sign_in_required", [])


def cancelled_prompt(agent):
    call = agent.begin(*login(BO), stdin=PASSWORD)
    agent.run("prompt", "cancel", call.wait_for("prompt")["id"]).ok
    assert call.ignore_touches().code == "cancelled"


@pytest.mark.parametrize("fail", [wrong_password, cancelled_prompt])
def test_a_failed_sign_in_stores_nothing_and_keeps_an_earlier_login(connect, peer, fail):
    agent = connect(peer)
    fail(agent)
    assert standing(agent) == (False, False)
    assert agent.run("token").code == "sign_in_required"
    sign_in(agent).ok
    before = token(agent)
    fail(agent)
    assert token(agent) == before
    token(agent, "--refresh")
    pay(agent).ok
    assert [topup.user for topup in peer.topups] == [ANA]


def test_a_login_outlives_a_failed_registration(connect, peer):
    agent = connect(peer)
    peer.fail("/biometric/register/verify", status=503)
    assert sign_in(agent).code == "server_error"
    assert standing(agent) == (True, False)
    assert pay_untouched(agent).code == "not_registered"
    assert agent.run("register", fingers=["ana"]).ok["user"] == ANA
    pay(agent).ok


def test_register_replaces_the_key_only_once_the_backend_has_the_new_one(shop, peer):
    peer.fail("/biometric/register/verify", status=503)
    assert shop.run("register", fingers=["ana"]).code == "server_error"
    pay(shop, id="old key").ok
    shop.run("register", fingers=["ana"]).ok
    pay(shop, id="new key").ok
    registered = [registration.credential["id"] for registration in peer.registrations]
    assert [assertion.credential["id"] for assertion in peer.assertions] == registered
    assert len(set(registered)) == 2


def test_a_key_that_the_backend_forgot_is_noticed_before_the_prompt(shop, peer):
    peer.accounts[ANA].keys = {b"another device": (b"", 0)}
    assert pay_untouched(shop).error["action"] == "register"
    shop.run("register", fingers=["ana"]).ok
    pay(shop).ok


def test_a_challenge_for_another_relying_party_is_not_signed(connect, peer):
    peer.rp_id = "other.example"
    agent = connect(peer)
    call = sign_in(agent)
    assert (call.code, call.kinds, standing(agent)) == ("invalid_challenge", [], (False, False))


@pytest.mark.parametrize("reachable", [True, False])
def test_logout_destroys_the_login_whatever_the_backend_says(shop, peer, reachable):
    if not reachable:
        peer.fail(LOGOUT, drop=True)
    shop.run("logout").ok
    assert len(peer.requests_to(LOGOUT)) == 1
    assert shop.run("token").code == "sign_in_required"
    shop.restart().unlock("ana")
    assert standing(shop) == (False, False)


def test_logout_revokes_the_tokens_at_our_backend(connect, own_backend):
    agent = connect(own_backend)
    sign_in(agent).ok
    headers = {"Authorization": f"Bearer {token(agent)}"}
    assert backend_client.call(own_backend, "GET", "/user/purchases", headers=headers).status == 200
    agent.run("lock").ok
    agent.unlock("ana")
    agent.run("logout").ok
    assert backend_client.call(own_backend, "GET", "/user/purchases", headers=headers).status == 401


def test_a_new_finger_ends_only_that_operators_login_and_signing_in_makes_it_again(connect, peer):
    agent = connect(peer, colleague="bo")
    sign_in(agent).ok
    agent.unlock("bo")
    sign_in(agent, BO, finger="bo").ok
    agent.unlock("tess")
    agent.enroll("ana", "left-thumb", "ana-thumb").ok
    agent.unlock("bo")
    token(agent)
    agent.unlock("ana")
    assert standing(agent) == (False, False)
    assert agent.run("token").code == pay_untouched(agent).code == "sign_in_required"
    sign_in(agent).ok
    token(agent, "--refresh")
    pay(agent).ok
    assert peer.assertions[0].credential["id"] == peer.registrations[2].credential["id"]


def test_removing_a_finger_in_the_session_ends_the_token_in_memory(shop):
    token(shop)
    shop.run("unenroll", "ana", pin=PINS["ana"]).ok
    assert shop.run("token").code == "sign_in_required"


def test_a_login_belongs_to_its_operator(connect, peer):
    agent = connect(peer, colleague="bo")
    sign_in(agent).ok
    for name in ("tess", "bo"):
        agent.unlock(name)
        assert agent.run("token").code == pay_untouched(agent).code == "sign_in_required"
    sign_in(agent, BO, finger="bo").ok
    agent.run(*payment("by bo"), fingers=["bo"]).ok
    agent.run("logout").ok
    agent.unlock("ana")
    pay(agent, id="by ana").ok
    assert [topup.user for topup in peer.topups] == [BO, ANA]


def test_a_login_belongs_to_its_backend(shop, peer, make_peer):
    other = make_peer()
    shop.restart(**{"backend other": {"dialect": "webauthn", "url": other.url}}).unlock("ana")
    assert shop.run("token", "--backend", "other").code == "sign_in_required"
    assert shop.run("token", "--backend", "third").code == "not_found"
    sign_in(shop, BO, "--backend", "other").ok
    pay(shop, "--backend", "other").ok
    assert pay_untouched(shop).code == "already_exists"
    shop.run("logout", "--backend", "other").ok
    token(shop)
    assert ([topup.user for topup in other.topups], peer.topups) == ([BO], [])
    assert other.requests_to(REFRESH) == []


def test_users_shuts_out_every_unix_user_that_it_does_not_name(shop, peer):
    shop.restart(backend={"users": os.getuid() + 1}).unlock("ana")
    before = len(peer.requests)
    for command in (login(), ["token"], ["register"], ["logout"], payment()):
        assert shop.run(*command, stdin=PASSWORD).code == "not_permitted"
    assert "signed_in" not in shop.status()["backends"][0]
    assert len(peer.requests) == before
    shop.restart(backend={"users": os.getuid()}).unlock("ana")
    pay(shop).ok


def test_a_finger_cannot_choose_the_pin_that_a_backend_asks_for(connect, peer):
    agent = connect(peer, approval_proof="finger-and-pin")
    assert agent.begin("operator", "set-pin", "ana", new_pin="chosen-1").wait_for("prompt")["methods"] == [
        "pin"
    ]


def test_a_pin_reset_ends_the_login_even_with_the_operators_approval(shop):
    shop.unlock("tess")
    shop.run("operator", "set-pin", "ana", "--ask-operator", new_pin="temporary", fingers=["ana"]).ok
    shop.run("operator", "set-pin", "ana", pin="temporary", new_pin="the-technicians").ok
    shop.run("unlock", "ana", pin="the-technicians").ok
    assert (shop.run("token").code, standing(shop)) == ("sign_in_required", (False, False))
