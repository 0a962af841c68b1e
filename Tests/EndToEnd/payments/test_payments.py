"""Approving a payment: what is shown, signed and paid, and what its id stands for."""

import copy
import hashlib
import signal
from datetime import datetime
from decimal import Decimal

import pytest
import webauthn
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url
from webauthn.helpers.exceptions import InvalidAuthenticationResponse

from support.accounts import ANA, CHALLENGE, PAYEE, TOPUP, pay, pay_until, pay_untouched, payment, sign_in
from support.agent import PINS
from support.backend_client import sql

pytest_plugins = ["support.accounts"]


def signed_text(assertion):
    return base64url_to_bytes(assertion.credential["response"]["clientDataJSON"])


def test_what_is_shown_is_what_is_signed_and_paid(shop, peer):
    call = pay(shop, "--field", 'note=a "b" é', amount="12.5", currency="ngn")
    assert call.events[0]["purpose"] == f'Pay 12.50 NGN to {PAYEE} (note: a "b" é)'
    shown = {"amount": "12.50", "currency": "NGN", "payee": PAYEE, "operator": "ana", "method": "finger"}
    assert call.ok == shown | dict(
        id="order-1", outcome="approved", transaction_id="txn-1", balance="9987.50"
    )
    (assertion,), (topup,) = peer.assertions, peer.topups
    assert topup.body == {"amount": Decimal("12.50"), "recipientPhone": PAYEE, "note": 'a "b" é'}
    assert list(assertion.client_data) == ["type", "challenge", "origin", "crossOrigin", "thumblatch"]
    envelope = assertion.client_data["thumblatch"]
    assert datetime.fromisoformat(envelope.pop("time")).tzname() == "UTC"
    assert int(envelope.pop("counter")) > 0
    assert type(envelope.pop("clockTrusted")) is bool
    assert envelope.pop("device").startswith(peer.registrations[0].credential["deviceName"].split()[1])
    assert envelope == shown | {
        "v": 1,
        "id": topup.key,
        "reference": "order-1",
        "action": "topup",
        "fields": {"note": 'a "b" é'},
        "approver": "ana",
        "previous": "",
    }


@pytest.mark.parametrize(("signed", "altered"), [('"12.50"', '"92.50"'), (PAYEE, "08000000000")])
def test_py_webauthn_refuses_an_altered_amount_or_payee(shop, peer, signed, altered):
    pay(shop).ok
    arguments = copy.deepcopy(peer.assertions[0].arguments)
    assert webauthn.verify_authentication_response(**arguments).user_verified
    text = signed_text(peer.assertions[0]).replace(signed.encode(), altered.encode())
    arguments["credential"]["response"]["clientDataJSON"] = bytes_to_base64url(text)
    with pytest.raises(InvalidAuthenticationResponse, match="signature"):
        webauthn.verify_authentication_response(**arguments)


def test_the_counters_rise_and_the_chain_holds_across_restarts(shop, peer):
    for number, restart in enumerate([None, signal.SIGTERM, signal.SIGKILL, None]):
        pay(shop, id=number).ok
        if restart:
            shop.restart(restart).unlock("ana")
    envelopes = [assertion.client_data["thumblatch"] for assertion in peer.assertions]
    counters = [int(envelope["counter"]) for envelope in envelopes]
    assert counters == sorted(set(counters))
    assert [assertion.result.new_sign_count for assertion in peer.assertions] == [1, 2, 3, 4]
    hashes = [hashlib.sha256(signed_text(assertion)).hexdigest() for assertion in peer.assertions]
    assert [envelope["previous"] for envelope in envelopes] == ["", *hashes[:-1]]


def test_our_backend_debits_exactly_and_declines_insufficient_funds(connect, own_backend):
    agent = connect(own_backend, idempotent="yes")
    sign_in(agent).ok
    pay(agent, "--field", "productCode=AIRTIME", id="a", amount="0.10").ok
    assert Decimal(pay(agent, id="b", amount="0.20").ok["balance"]) == Decimal("99.70")
    declined = pay(agent, id="c", amount="99.71")
    assert (declined.code, declined.status) == ("declined", 1)
    assert pay(agent, id="d", currency="EUR").code == "declined"
    assert own_backend.balance(ANA) == "99.70"
    own_backend.command("account", "credit", ANA, "1")
    assert pay_untouched(agent, id="c", amount="99.71").error == declined.error
    pay(agent, id="e", amount="100.70").ok
    assert own_backend.balance(ANA) == "0.00"


def test_a_sign_count_that_the_peer_refuses_leads_to_a_new_registration(shop, peer):
    keys = peer.accounts[ANA].keys
    keys.update({id: (key, 50) for id, (key, _) in keys.items()})
    assert pay(shop).code == "not_registered"
    shop.run("register", fingers=["ana"]).ok
    pay(shop).ok


def test_a_sign_count_that_our_backend_refuses_leads_to_a_new_registration(connect, own_backend):
    agent = connect(own_backend)
    sign_in(agent).ok
    sql(own_backend, "UPDATE enrollments SET counter = 50")
    assert pay(agent).code == "not_registered"
    agent.run("register", fingers=["ana"]).ok
    pay(agent).ok


def test_the_challenge_is_fetched_before_the_prompt_opens(shop, peer):
    fault = peer.fail(CHALLENGE, hold=True)
    call = shop.begin(*payment())
    fault.reached.wait()
    assert "prompt" not in shop.status()
    fault.release()
    call.wait_for("prompt")
    assert peer.assertions == []
    call.finish(["ana"]).ok
    assert len(peer.requests_to(CHALLENGE)) == 1


def test_a_pin_approves_unless_approval_proof_asks_for_more(shop, peer):
    assert shop.run(*payment("pin"), pin=PINS["ana"]).ok["method"] == "pin"
    shop.restart(backend={"approval_proof": "finger"}).unlock("ana")
    assert shop.run(*payment("finger"), pin=PINS["ana"]).status != 0
    assert pay(shop, id="finger").events[0]["methods"] == ["finger"]
    shop.restart(backend={"approval_proof": "finger-and-pin"}).unlock("ana")
    shop.run(*payment("both"), pin=PINS["ana"], fingers=["ana"]).ok
    methods = [assertion.client_data["thumblatch"]["method"] for assertion in peer.assertions]
    assert methods == ["pin", "finger", "finger-and-pin"]


def test_nothing_is_signed_without_the_operators_own_proof(connect, peer):
    agent = connect(peer, colleague="bo")
    sign_in(agent).ok
    assert agent.run(*payment(), pin=PINS["bo"]).code == "wrong_pin"
    call = agent.begin(*payment())
    call.wait_for("touch")
    agent.reader.touch("bo")
    call.wait_for("miss")
    agent.run("lock").ok
    assert call.ignore_touches().code in ("cancelled", "locked")
    assert (peer.assertions, agent.status()["outbox"]["payments"]) == ([], 0)
    agent.unlock("ana")
    pay(agent, amount="1").ok


@pytest.mark.parametrize(("amount", "code"), [("12.50", None), ("20000", "declined")])
def test_the_same_id_gives_the_same_outcome_with_no_prompt_and_no_request(shop, peer, amount, code):
    first = pay(shop, amount=amount)
    assert first.code == code
    requests = len(peer.requests)
    for _ in range(2):
        again = pay_untouched(shop, amount=amount)
        assert (again.result, again.error) == (first.result, first.error)
        shop.restart(signal.SIGKILL).unlock("ana")
    assert len(peer.requests) == requests


def test_an_id_is_refused_for_any_other_payment(shop, peer):
    def refuse_others():
        for other in ({"amount": "12.51"}, {"currency": "EUR"}, {"payee": "0800"}):
            assert pay_untouched(shop, **other).code == "already_exists"
        assert pay_untouched(shop, "--field", "a=b").code == "already_exists"

    call = shop.begin(*payment())
    call.wait_for("touch")
    refuse_others()
    shop.reader.touch("ana")
    call.finish().ok
    refuse_others()
    assert len(peer.topups) == 1


@pytest.mark.parametrize("first_leaves", [False, True])
def test_a_second_call_with_the_id_joins_the_prompt_and_another_payment_is_busy(shop, peer, first_leaves):
    first = shop.begin(*payment())
    first.wait_for("touch")
    second = shop.begin(*payment())
    second.wait_for("touch")
    assert second.events[0]["id"] == first.events[0]["id"]
    if first_leaves:
        first.kill()
    assert pay_untouched(shop, id="order-2").code == "busy"
    shop.reader.touch("ana")
    assert second.finish().ok["outcome"] == "approved"
    assert first_leaves or first.finish().ok == second.ok
    assert (len(peer.requests_to(CHALLENGE)), len(peer.requests_to(TOPUP))) == (1, 1)


def test_a_call_that_joins_may_bring_the_pin(shop, peer):
    first = shop.begin(*payment())
    first.wait_for("touch")
    assert shop.begin(*payment(), pin="not-the-pin").ignore_touches().code == "wrong_pin"
    second = shop.begin(*payment(), pin=PINS["ana"]).ignore_touches()
    assert first.ignore_touches().ok == second.ok
    assert (second.ok["method"], len(peer.topups)) == ("pin", 1)


def test_the_prompt_ends_with_its_last_caller(shop, peer):
    watcher = shop.watch()
    call = shop.begin(*payment())
    call.wait_for("touch")
    call.kill()
    watcher.wait_for("prompt_ended", outcome="cancelled")
    pay(shop).ok
    assert len(peer.topups) == 1


def test_a_caller_who_leaves_after_the_touch_finds_the_outcome_later(shop, peer):
    fault = peer.fail(TOPUP, hold=True)
    pay_until(shop, fault).kill()
    again = shop.begin(*payment())
    shop.status()
    fault.release()
    assert (again.finish().ok["outcome"], len(peer.requests_to(TOPUP))) == ("approved", 1)


def test_an_exact_amount_is_paid_however_many_zeros_follow_it(shop, peer):
    for amount, currency, paid in [("840.00", "JPY", "840"), ("12.5000", "EUR", "12.50")]:
        assert pay(shop, id=currency, amount=amount, currency=currency).ok["amount"] == paid
        assert peer.assertions[-1].client_data["thumblatch"]["amount"] == paid
    assert [float(done.body["amount"]) for done in peer.topups] == [840, 12.5]


def test_bad_values_are_refused_by_name_before_any_prompt(shop, peer):
    requests = len(peer.requests)
    mistakes = [
        *(([], {"amount": text}, "decimal number") for text in ("", "1e3", "NaN", "12.", "١٢", "1 000")),
        ([], {"amount": "12,50"}, "ambiguous"),
        ([], {"amount": "-5"}, "negative"),
        ([], {"amount": "0.00"}, "zero"),
        ([], {"amount": "1.005"}, "too precise"),
        ([], {"amount": "1.5", "currency": "JPY"}, "too precise"),
        ([], {"amount": "9" * 30}, "15 digits"),
        ([], {"currency": "XYZ"}, "XYZ"),
        ([], {"payee": " "}, "payee"),
        ([], {"payee": "0800\nPay 1.00 NGN"}, "payee"),
        ([], {"id": " "}, "payment id"),
        (["--field", "Amount=1"], {}, "Amount"),
        (["--field", "recipientPhone=1"], {}, "recipientPhone"),
    ]
    for flags, values, cause in mistakes:
        call = pay_untouched(shop, *flags, **values)
        assert (call.code, call.status) == ("invalid_request", 2), call
        assert cause in call.error["message"], call
    assert (len(peer.requests), shop.status()["outbox"]["payments"]) == (requests, 0)
