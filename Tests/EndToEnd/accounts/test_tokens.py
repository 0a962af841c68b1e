"""Access tokens and their refreshes. The peer ends a login whose refresh token is used twice."""

import errno
import itertools
import signal

import pytest

from support.accounts import (
    BO,
    CHALLENGE,
    REFRESH,
    TOPUP,
    VERIFY,
    pay,
    pay_untouched,
    sign_in,
    standing,
    token,
)

pytest_plugins = ["support.accounts", "support.steps"]


def held_refresh(agent, peer):
    """A call whose refresh token the peer has spent, and the fault that holds back the reply."""
    fault = peer.fail(REFRESH, hold=True, after=True)
    call = agent.begin("token", "--refresh")
    fault.reached.wait()
    return call, fault


def test_a_token_is_reused_until_a_new_one_is_asked_for(shop, peer):
    first = token(shop)
    assert 0 < shop.run("token").ok["expires_in"] <= peer.expires_in
    assert (token(shop), peer.requests_to(REFRESH)) == (first, [])
    second = token(shop, "--refresh")
    assert first != second == token(shop)
    pay(shop).ok
    assert peer.requests_to(TOPUP)[0].headers["Authorization"] == f"Bearer {second}"


def test_an_expired_token_is_never_handed_out_again(shop, peer):
    peer.expires_in = 0
    assert token(shop, "--refresh") != token(shop)


def test_after_a_lock_a_token_comes_by_refresh_without_a_prompt(shop, peer):
    first = token(shop)
    shop.run("lock").ok
    assert shop.run("token").code == "locked"
    shop.run("unlock", fingers="ana").ok
    assert token(shop) != first
    assert len(peer.requests_to(REFRESH)) == 1


def test_twenty_callers_cause_one_refresh(shop, peer):
    shop.restart().unlock("ana")
    fault = peer.fail(REFRESH, hold=True)
    calls = [shop.begin("token") for _ in range(20)]
    fault.reached.wait()
    shop.status()
    fault.release()
    assert len({call.finish().data for call in calls}) == 1
    assert len(peer.requests_to(REFRESH)) == 1


@pytest.mark.parametrize("path", [CHALLENGE, VERIFY, TOPUP])
def test_a_401_is_refreshed_and_replayed(shop, peer, path):
    peer.fail(path, status=401)
    pay(shop).ok
    first, second = peer.requests_to(path)
    assert first.body == second.body
    assert first.headers["Authorization"] != second.headers["Authorization"]
    assert (len(peer.requests_to(REFRESH)), len(peer.topups)) == (1, 1)


def test_a_401_is_replayed_only_once(shop, peer):
    for _ in range(2):
        peer.fail(CHALLENGE, status=401)
    assert pay_untouched(shop).code == "sign_in_required"
    assert (len(peer.requests_to(CHALLENGE)), len(peer.requests_to(REFRESH))) == (2, 1)


def test_a_refresh_that_fails_for_any_other_reason_keeps_the_login(shop, peer):
    faults = [
        ({"drop": True}, "network_error"),
        ({"status": 429, "headers": {"Retry-After": 7}}, "server_error"),
        ({"status": 500}, "server_error"),
        ({"status": 403}, "server_error"),
        ({"status": 404, "body": b"<html>no such page"}, "server_error"),
        ({"body": b"<html>join our network"}, "server_error"),
        ({"body": b'{"data":', "headers": {"Content-Length": 99}}, "network_error"),
        ({"body": {"data": {"accessToken": 7, "refreshToken": []}}}, "server_error"),
        ({"body": bytes(5 << 20)}, "too_large"),
    ]
    for fault, code in faults:
        peer.fail(REFRESH, **fault)
        call = shop.run("token", "--refresh")
        assert (call.code, call.error.get("retry_after")) == (code, 7 if fault.get("status") == 429 else None)
        token(shop, "--refresh")
    assert standing(shop) == (True, True)


def test_a_refused_refresh_ends_the_login(shop, peer):
    peer.revoke_refresh_tokens()
    assert shop.run("token", "--refresh").code == shop.run("token").code == "sign_in_required"
    assert (standing(shop), len(peer.requests_to(REFRESH))) == ((False, False), 1)
    sign_in(shop).ok
    pay(shop).ok


def test_the_rotated_token_is_on_disk_before_the_access_token_is_handed_out(shop):
    token(shop, "--refresh")
    shop.restart(signal.SIGKILL).unlock("ana")
    token(shop)


@pytest.mark.parametrize("next_session", [None, "tess"])
def test_a_session_that_ends_during_a_refresh_gets_no_token_and_loses_none(shop, peer, next_session):
    call, fault = held_refresh(shop, peer)
    shop.unlock(next_session) if next_session else shop.run("lock").ok
    fault.release()
    assert call.finish().code == "locked"
    assert shop.run("token").code == ("sign_in_required" if next_session else "locked")
    shop.restart().unlock("ana")
    token(shop)


def test_a_caller_who_leaves_during_a_refresh_does_not_lose_the_rotated_token(shop, peer):
    call, fault = held_refresh(shop, peer)
    call.kill()
    shop.status()
    fault.release()
    token(shop, "--refresh")
    shop.restart().unlock("ana")
    token(shop)


def test_a_refresh_does_not_undo_a_logout(shop, peer):
    call, fault = held_refresh(shop, peer)
    shop.run("logout").ok
    fault.release()
    assert (call.finish().code, standing(shop)) == ("sign_in_required", (False, False))


def test_a_new_login_owes_nothing_to_the_refresh_of_the_one_before(shop, peer):
    call, fault = held_refresh(shop, peer)
    sign_in(shop, BO).ok
    current = token(shop, "--refresh")
    fault.release()
    assert call.finish().code == "sign_in_required"
    assert token(shop) == current
    pay(shop).ok
    assert peer.topups[0].user == BO


def test_a_lost_reply_from_a_strict_server_ends_in_one_request_to_sign_in(shop, peer):
    peer.fail(REFRESH, drop=True, after=True)
    assert shop.run("token", "--refresh").code == "network_error"
    assert shop.run("token", "--refresh").code == "sign_in_required"
    assert standing(shop) == (False, False)


def test_a_rotated_token_is_kept_even_if_the_access_token_beside_it_is_unusable(shop, peer):
    rotate = peer._rotate
    peer._rotate = lambda request: rotate(request) | {"accessToken": 7}
    assert shop.run("token", "--refresh").code == "server_error"
    peer._rotate = rotate
    token(shop, "--refresh")


def test_a_stop_waits_for_the_refresh_under_way(shop, peer):
    watcher = shop.watch()
    call, fault = held_refresh(shop, peer)
    shop.process.send_signal(signal.SIGTERM)
    watcher.wait_for("locked")
    fault.release()
    assert call.finish().code == "locked"
    assert shop.process.wait() == 0
    shop.restart().unlock("ana")
    token(shop)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("server", ["peer", "own_backend"])
def test_a_kill_at_each_step_of_a_refresh_leaves_a_login_or_one_request_to_sign_in(
    request, connect, make_stepper, server
):
    """Our backend takes a spent token again until its successor is used. The peer does not."""
    agent = connect(request.getfixturevalue(server))
    stepper, outcomes = make_stepper(agent), []
    agent.run("unlock", "ana", fingers="ana").ok
    sign_in(agent).ok

    for number in itertools.count(1):
        stepper.at(number, lambda step: agent.process.kill() or errno.EIO)
        call = agent.run("token", "--refresh")
        stepper.watch()
        if call.status == 0:
            break
        agent.restart(signal.SIGKILL).run("unlock", "ana", fingers="ana").ok
        outcomes.append(agent.run("token").code)
        if outcomes[-1]:
            assert standing(agent) == (False, False)
            sign_in(agent).ok
    assert outcomes[0] is None and outcomes[-1] is None
    assert set(outcomes) == ({None, "sign_in_required"} if server == "peer" else {None})


def test_a_proof_older_than_refresh_proof_is_asked_for_again(shop):
    shop.restart(backend={"refresh_proof": "1ms"}).unlock("ana")
    assert shop.run("token", pin="not-her-pin").code == "wrong_pin"
    call = shop.run("token", fingers=["ana"])
    assert (call.kinds, call.ok["method"]) == (["prompt", "touch"], "finger")
