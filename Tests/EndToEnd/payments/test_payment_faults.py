"""A payment whose way to the backend breaks. It is never paid twice, and never wrongly called declined."""

import signal

import pytest

from support.accounts import (
    BO,
    CHALLENGE,
    LOOK_UP,
    PASSWORD,
    TOPUP,
    VERIFY,
    login,
    pay,
    pay_until,
    pay_untouched,
    payment,
    sign_in,
)

pytest_plugins = ["support.accounts"]

LOSSES = {
    "dropped request": {"drop": True},
    "lost reply": {"drop": True, "after": True},
    "500 before paying": {"status": 500},
    "502 after paying": {"status": 502, "after": True},
    "409": {"status": 409, "after": True},
    "cut reply": {"headers": {"Content-Length": 9999}, "after": True},
    "unreadable reply": {"body": b"<html>", "after": True},
    "oversized reply": {"body": b" " * (5 << 20), "after": True},
}


def assert_unknown(call):
    assert (call.code, call.status) == ("outcome_unknown", 4), call


@pytest.fixture
def careful_peer(make_peer):
    return make_peer(idempotent=True)


@pytest.fixture
def careful_shop(connect, careful_peer):
    """Signed in to a peer that deduplicates, and configured to rely on that."""
    agent = connect(careful_peer, colleague="bo", idempotent="yes")
    sign_in(agent).ok
    return agent


def test_a_plain_backend_never_gets_an_unknown_payment_again(shop, peer):
    for name, loss in LOSSES.items():
        peer.fail(TOPUP, **loss)
        call = pay(shop, id=name)
        assert_unknown(call)
        assert call.error["action"] == "call_technician"
    assert len(peer.requests_to(TOPUP)) == len(LOSSES)
    requests = len(peer.requests)
    for _ in range(2):
        for name in LOSSES:
            assert_unknown(pay_untouched(shop, id=name))
        shop.restart().unlock("ana")
    assert (len(peer.requests), shop.status()["outbox"]["outcome_unknown"]) == (requests, len(LOSSES))


def test_an_idempotent_backend_settles_each_loss_exactly_once(careful_shop, careful_peer):
    for count, (name, loss) in enumerate(LOSSES.items(), 1):
        careful_peer.fail(TOPUP, **loss)
        call = pay(careful_shop, id=name)
        assert_unknown(call)
        assert call.error["action"] == "retry"
        key = careful_peer.requests_to(TOPUP)[-1].headers["Idempotency-Key"]
        settled = (pay_untouched if loss.get("after") else pay)(careful_shop, id=name).ok
        assert (len(careful_peer.topups), careful_peer.topups[-1].key) == (count, key)
        assert settled["transaction_id"] == f"txn-{count}"
        assert pay_untouched(careful_shop, id=name).ok == settled
    assert careful_shop.status()["outbox"] == {"payments": len(LOSSES), "outcome_unknown": 0}


def test_a_timeout_is_unknown(shop, peer):
    shop.restart(backend={"timeout": "3s"}).unlock("ana")
    peer.fail(TOPUP, hold=True, after=True)
    assert_unknown(pay(shop))
    assert_unknown(pay_untouched(shop))
    assert len(peer.requests_to(TOPUP)) == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_payment_is_in_the_outbox_before_it_is_sent(shop, peer, how):
    call = pay_until(shop, peer.fail(TOPUP, hold=True, after=True))
    shop.restart(how)
    assert_unknown(call.finish())
    assert shop.status()["outbox"] == {"payments": 1, "outcome_unknown": 1}
    shop.unlock("ana")
    assert_unknown(pay_untouched(shop))
    assert len(peer.requests_to(TOPUP)) == 1


def test_a_crash_before_sending_leaves_a_payment_that_can_be_tried_again(shop, peer):
    call = pay_until(shop, peer.fail(VERIFY, hold=True, after=True))
    shop.restart(signal.SIGKILL).unlock("ana")
    assert_unknown(call.finish())
    pay(shop).ok
    assert [assertion.result.new_sign_count for assertion in peer.assertions] == [1, 2]
    assert len(peer.requests_to(TOPUP)) == 1


def test_a_request_that_arrives_after_its_resend_pays_nothing(careful_shop, careful_peer):
    pay_until(careful_shop, careful_peer.fail(TOPUP, hold=True, drop=True))
    careful_shop.restart(signal.SIGKILL).unlock("ana")
    settled = pay(careful_shop).ok
    status, _, body = careful_peer.answer(careful_peer.requests_to(TOPUP)[0])
    assert (status, len(careful_peer.topups)) == (200, 1)
    assert settled["transaction_id"].encode() in body


def test_a_failure_while_settling_leaves_the_payment_unknown(careful_shop, careful_peer):
    careful_peer.fail(TOPUP, drop=True)
    assert_unknown(pay(careful_shop))
    faults = [(LOOK_UP, 500), (LOOK_UP, 403), (CHALLENGE, 403), (VERIFY, 403), (TOPUP, 429), (TOPUP, 422)]
    for path, status in faults:
        careful_peer.fail(path, status=status)
        assert_unknown(careful_shop.run(*payment(), fingers=["ana"]))
    assert_unknown(careful_shop.run(*payment(), pin="not-the-pin"))
    pay(careful_shop).ok
    assert len(careful_peer.topups) == 1


def test_only_the_account_that_paid_can_settle(careful_shop, careful_peer):
    careful_peer.fail(TOPUP, drop=True, after=True)
    assert_unknown(pay(careful_shop))
    sign_in(careful_shop, BO).ok
    careful_shop.unlock("bo")
    sign_in(careful_shop, BO, finger="bo").ok
    for name in ("bo", "ana"):
        careful_shop.unlock(name)
        assert_unknown(pay_untouched(careful_shop))
    sign_in(careful_shop).ok
    pay_untouched(careful_shop).ok
    assert len(careful_peer.topups) == 1


def test_the_account_cannot_change_while_a_payment_is_being_settled(careful_shop, careful_peer):
    careful_peer.fail(TOPUP, drop=True, after=True)
    assert_unknown(pay(careful_shop))
    # A refused look-up is replayed with the newest login's token, whose account knows no such payment.
    fault = careful_peer.fail(LOOK_UP, hold=True, status=401)
    settling = careful_shop.begin(*payment())
    fault.reached.wait()
    switch = careful_shop.run(*login(BO), stdin=PASSWORD, fingers="ana")
    fault.release()
    settling.finish("ana").ok
    assert (len(careful_peer.topups), switch.code) == (1, "busy")


def test_a_failure_before_sending_may_be_retried(shop, peer):
    peer.fail(CHALLENGE, drop=True)
    assert pay_untouched(shop).code == "network_error"
    for fault, code in [({"drop": True, "after": True}, "network_error"), ({"status": 500}, "server_error")]:
        peer.fail(VERIFY, **fault)
        assert pay(shop).code == code
    peer.fail(VERIFY, status=400, body={"success": False, "code": "INVALID_CHALLENGE", "message": "Too late"})
    assert pay(shop).code == "invalid_challenge"
    assert peer.requests_to(TOPUP) == []
    pay(shop).ok
    assert shop.status()["outbox"] == {"payments": 1, "outcome_unknown": 0}


def test_a_refused_connection_for_the_payment_itself_may_be_retried(shop, peer, make_peer):
    fault = peer.fail(VERIFY, hold=True)
    call = pay_until(shop, fault)
    peer.stop_listening()
    fault.release()
    assert call.finish().code == "network_error"
    assert (len(peer.assertions), shop.status()["outbox"]["outcome_unknown"]) == (1, 0)
    moved = make_peer()
    shop.restart(backend={"url": moved.url}).unlock("ana")
    sign_in(shop).ok
    pay(shop).ok


def test_declined_is_final_and_a_refusal_before_the_prompt_is_not(shop, peer):
    peer.fail(CHALLENGE, status=403)
    assert pay_untouched(shop).code == "not_permitted"
    peer.fail(VERIFY, status=403)
    declined = pay(shop)
    assert declined.code == "declined"
    assert pay_untouched(shop).error == declined.error
    assert peer.requests_to(TOPUP) == []


@pytest.mark.parametrize("path", [VERIFY, TOPUP])
def test_a_lock_after_the_touch_does_not_stop_the_payment(shop, peer, path):
    fault = peer.fail(path, hold=True)
    call = pay_until(shop, fault)
    shop.run("lock").ok
    assert pay_untouched(shop).code == "locked"
    fault.release()
    assert (call.finish().ok["outcome"], len(peer.topups)) == ("approved", 1)


def test_a_payment_whose_token_is_refused_after_a_lock_waits_for_the_next_session(shop, peer):
    fault = peer.fail(TOPUP, hold=True, status=401)
    call = pay_until(shop, fault)
    shop.run("lock").ok
    fault.release()
    assert (call.finish().code, peer.topups) == ("locked", [])
    shop.unlock("ana")
    pay(shop).ok


def test_a_refused_resend_stays_unknown_since_the_first_may_still_land(connect, make_peer):
    peer = make_peer(idempotent=True)
    agent = connect(peer, colleague="bo", idempotent="yes")
    sign_in(agent).ok
    peer.fail(TOPUP, drop=True)
    peer.fail(TOPUP, status=403)
    assert [pay(agent).code for _ in range(3)] == ["outcome_unknown", "outcome_unknown", None]
    assert "balance" in pay_untouched(agent).ok
    agent.unlock("bo")
    assert "balance" not in pay_untouched(agent).ok


def test_an_unknown_payment_is_never_shown_to_another_server(careful_shop, careful_peer, make_peer):
    careful_peer.fail(TOPUP, drop=True, after=True)
    assert_unknown(pay(careful_shop))
    other = make_peer(idempotent=True)
    careful_shop.restart(backend={"url": other.url}).unlock("ana")
    sign_in(careful_shop).ok
    assert_unknown(pay_untouched(careful_shop))
    assert other.requests_to(LOOK_UP) == other.requests_to(TOPUP) == []
