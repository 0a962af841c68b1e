"""The `challenge` dialect, against the independent server."""

import json
import subprocess

from support.accounts import ANA, BO, sign_in, standing, token
from support.agent import PINS
from support.confirmations import KEY_REFRESH, PENDING, accept, untouched
from support.peer_challenge import SIGNED_BYTES
from support.programs import BIN

pytest_plugins = ["support.accounts", "support.confirmations"]


def only_login(bank):
    """The logins that the device does not keep are ended behind the reply."""
    bank.wait_until(lambda: len(bank.logins) == 1)
    return bank.logins[0]


def test_a_password_registers_a_key_which_then_signs_in_alone(teller, bank):
    agent = teller(bank.url, colleague="bo")
    for refused in (agent.run("login"), agent.run("register"), sign_in(agent, password="wrong")):
        assert (refused.code, refused.kinds) == ("sign_in_required", [])

    call = sign_in(agent, finger=["ana"])
    assert call.ok == {
        "backend": "main",
        "user": ANA,
        "registered": True,
        "operator": "ana",
        "method": "finger",
    }
    (device,) = bank.devices.values()
    assert (only_login(bank).device, only_login(bank).remember) == (device, False)
    assert device.registration["deviceType"] == "mobile"
    assert agent.run("register").code == "already_exists"
    assert max(map(len, device.registration["publicKey"].split("\n"))) == 64
    assert token(agent) != token(agent, "--refresh")
    assert (len(bank.requests_to(KEY_REFRESH)), bank.requests_to("/refresh")) == (1, [])

    # After a restart there is no access token, which this server's logout wants.
    agent.restart().unlock("ana")
    assert agent.run("logout").ok == {}
    assert (bank.logins, standing(agent), agent.run("token").code) == ([], (False, True), "sign_in_required")
    call = agent.run("login", "--remember", fingers=["stranger", "ana"])
    assert (call.ok["user"], call.events[0]["purpose"]) == (ANA, f"Sign in to main as {ANA}")
    assert (only_login(bank).device, only_login(bank).remember) == (device, True)

    bank.revoke_refresh_tokens()
    assert (agent.run("token", "--refresh").code, standing(agent)) == ("sign_in_required", (False, True))
    assert agent.run("login", pin=PINS["ana"]).ok["method"] == "pin"
    token(agent)

    agent.run("unlock", "bo", fingers="bo").ok
    assert agent.run("login").code == "sign_in_required"
    sign_in(agent, BO, finger="bo").ok
    assert len({found.registration["deviceFingerprint"] for found in bank.devices.values()}) == 2


def test_keys_are_replaced_listed_removed_and_ended_by_a_new_finger(teller, bank):
    agent = teller(bank.url, device_type="kiosk")
    sign_in(agent).ok
    (first,) = bank.devices
    sign_in(agent).ok
    (second,) = bank.devices
    assert second != first and bank.devices[second].registration["deviceType"] == "kiosk"

    agent.unlock("tess")
    agent.enroll("ana", "left-index", "ana-left").ok
    agent.run("unlock", "ana", fingers="ana-left").ok
    for command in (["token"], ["login"], ["confirmation", "list"]):
        assert agent.run(*command).code == "sign_in_required"
    sign_in(agent).ok
    accept(agent, bank.ask(ANA).id).ok
    listed = {entry["id"]: entry["current"] for entry in agent.run("device", "list").ok["devices"]}
    assert listed.keys() == bank.devices.keys() and list(listed.values()) == [False, True]
    agent.run("device", "remove", second, fingers=["ana"]).ok
    assert (len(bank.devices), second in bank.devices, standing(agent)) == (1, False, (True, True))

    bank.devices.clear()
    call = agent.run("login")
    assert (call.code, call.error["action"], call.kinds) == ("not_registered", "sign_in", [])
    sign_in(agent).ok
    agent.run("device", "remove", *bank.devices, fingers=["ana"]).ok
    assert (bank.devices, standing(agent)) == ({}, (False, False))


def test_a_registration_that_fails_leaves_the_password_login_to_finish_it(teller, bank):
    agent = teller(bank.url)
    bank.fail("/login", body={"data": {"registerOtp": False, "token": "half-way"}})
    assert "two-factor" in sign_in(agent).error["message"]
    bank.fail("/devices/register/verify", body={"data": {"success": False}})
    assert (sign_in(agent).code, standing(agent)) == ("bad_signature", (True, False))
    token(agent, "--refresh")
    assert (len(bank.requests_to("/refresh")), bank.requests_to(KEY_REFRESH)) == (1, [])
    assert untouched(agent, "list").code == "not_registered"
    bank.expire_access_tokens()
    assert agent.run("register", fingers=["ana"]).ok["registered"]
    assert only_login(bank).device is not None


def test_each_form_of_signed_bytes_with_and_without_binding(teller, make_bank):
    banks = {
        f"{form}-{binding}".lower(): make_bank(signed_bytes=form, binding=binding)
        for form in SIGNED_BYTES
        for binding in (True, False)
    }
    common = {"dialect": "challenge", "poll": "never"}
    sections = {
        f"backend {name}": common | {"url": bank.url, "signed_bytes": bank.signed_bytes}
        for name, bank in banks.items()
    }
    sections["backend strict"] = common | {"url": banks["utf8-false"].url, "require_binding": "yes"}
    agent = teller(banks["utf8-sha256-true"].url, sections=sections)
    for name, bank in banks.items():
        sign_in(agent, ANA, "--backend", name).ok
        asked = bank.ask(ANA)
        assert (accept(agent, asked.id, "--backend", name).ok["bound"], asked.status) == (
            bank.binding,
            "approved",
        )
    call = sign_in(agent)
    assert call.code == "bad_signature" and "signed_bytes" in call.error["message"]
    call = sign_in(agent, ANA, "--backend", "strict")
    assert call.code == "invalid_challenge" and "require_binding" in call.error["message"]


def test_confirmations_are_started_listed_accepted_and_rejected(teller, bank):
    agent = teller(bank.url, approval_proof="finger")
    sign_in(agent).ok
    assert untouched(agent, "list").ok == {"confirmations": []}
    payload = '{"cents": 9007199254740993, "payTo": {"IBAN": "X"}}'
    started = untouched(agent, "start", "transfer", "--field", "note=rent, to: Eve", "--payload", payload).ok
    id, purpose = (
        started["id"],
        'Confirm transfer (cents: 9007199254740993, note: "rent, to: Eve", payTo: {"IBAN":"X"})',
    )
    assert bank.confirmations[id].shown["actionPayload"] == json.loads(payload) | {"note": "rent, to: Eve"}
    (listed,) = untouched(agent, "list").ok["confirmations"]
    assert (listed["id"], listed["purpose"], started["purpose"]) == (id, purpose, purpose)
    assert json.loads(listed["payload"]) == bank.confirmations[id].shown["actionPayload"]
    assert 0 < listed["expires_in"] <= 301
    plain = [BIN / "thumblatch", "--socket", agent.socket, "confirmation", "list"]
    assert purpose in subprocess.run(plain, capture_output=True, text=True).stdout

    assert agent.run("confirmation", "accept", id, pin=PINS["ana"]).status == 1
    waiting = agent.begin("confirmation", "accept", id)
    waiting.wait_for("touch")
    agent.run("lock").ok
    assert (waiting.finish().code, untouched(agent, "accept", id).code) == ("cancelled", "locked")
    assert bank.requests_to(f"/confirmation/{id}/verify") == []
    agent.unlock("ana")
    call = accept(agent, id)
    assert (call.events[0]["purpose"], call.ok["status"], call.ok["method"]) == (
        purpose,
        "approved",
        "finger",
    )
    assert untouched(agent, "status", id).ok["status"] == bank.confirmations[id].status == "approved"
    assert [entry["purpose"] for entry in agent.run("audit", "show", "--event", "sign").ok["entries"]] == [
        purpose
    ]
    assert "method" not in untouched(agent, "accept", id).ok
    assert untouched(agent, "reject", id).code == "declined"

    unwanted, late, foreign = bank.ask(ANA), bank.ask(ANA, lifetime=-5), bank.ask(BO)
    assert untouched(agent, "reject", unwanted.id, "--reason", "Not mine").ok["status"] == "rejected"
    assert (unwanted.status, unwanted.reason) == ("rejected", "Not mine")
    codes = [
        untouched(agent, "accept", id).code for id in (unwanted.id, late.id, foreign.id, "../../devices")
    ]
    assert codes == ["declined", "expired", "not_found", "not_found"]
    assert bank.requests[-1].path == "/confirmation/..%2F..%2Fdevices/status"
    assert untouched(agent, "list").ok == {"confirmations": []}

    for flags, code in [
        (["x", "--payload", "[1]"], "invalid_request"),
        (["x", "--payload", '{"a": 1}', "--field", "a=2"], "invalid_request"),
        (["x", "--payload", '{"a": 1, "a": 2}'], "invalid_request"),
        (["x" * 101], "too_large"),
        (["x", "--field", "a=" + "b" * 600], "too_large"),
    ]:
        assert untouched(agent, "start", *flags).code == code


def test_only_what_a_challenge_commits_to_is_shown_and_signed(teller, bank):
    agent = teller(bank.url, require_binding="yes")
    sign_in(agent).ok
    asked = bank.ask(ANA, payload={"to": "Bo\x1b[2J\u202e"})
    asked.shown |= {"actionType": "greeting", "actionPayload": {"to": "nobody"}}
    assert accept(agent, asked.id).events[0]["purpose"] == r'Confirm transfer (to: "Bo\u001b[2J\u{202e}")'

    other = bank.ask(ANA).shown
    for change in [
        lambda shown: {"binding": shown["binding"].replace("12.50", "1.25")},
        lambda shown: {"binding": None},
        lambda shown: {"binding": other["binding"], "challenge": other["challenge"]},
        lambda shown: {"challenge": "tl1.login." + shown["challenge"].split(".")[2]},
        lambda shown: {"challenge": "opaque"},
        lambda shown: {"challenge": None},
    ]:
        asked = bank.ask(ANA)
        asked.shown |= change(asked.shown)
        assert untouched(agent, "accept", asked.id).code == "invalid_challenge"
        listed = untouched(agent, "list").ok["confirmations"][-1]
        assert "challenge" in listed["problem"] and "purpose" not in listed
        untouched(agent, "reject", asked.id).ok
    assert untouched(agent, "accept", bank.ask(ANA, payload={"note": "x" * 600}).id).code == "too_large"

    bank.fail("/mobile/challenge", body={"data": {"sessionId": "s", "challenge": other["challenge"]}})
    call = agent.run("login")
    assert (call.code, call.kinds) == ("invalid_challenge", [])


def test_an_action_that_would_be_shown_altered_cannot_be_accepted(teller, make_bank):
    bank = make_bank()
    agent = teller(bank.url)
    sign_in(agent).ok
    for bank.binding in (True, False):
        bank.confirmations.clear()
        for payload, words in [
            ({"amountKobo": "100", "amount\u212aobo": "999999"}, "two members"),
            ({"to": [{"\u00e9": 1, "e\u0301": 2}]}, "two members"),
            ({"amount": int("1" * 60)}, "number"),
            ({"n": [0] * 100_000}, "too long"),
        ]:
            asked = bank.ask(ANA, payload=payload)
            assert words in untouched(agent, "accept", asked.id).error["message"]
        good = bank.ask(ANA)
        listed = untouched(agent, "list").ok["confirmations"]
        assert [("problem" in entry, "purpose" in entry) for entry in listed] == [(True, False)] * 4 + [
            (False, True)
        ]
        untouched(agent, "reject", asked.id).ok
        accept(agent, good.id).ok

    repeated = '{"to": "Bo", "to": "Eve"}'
    for payload in (repeated, json.dumps(repeated), '{}, "actionPayload": {"to": "Eve"}'):
        body = f'{{"confirmationId": "x", "actionType": "t", "challenge": "c", "actionPayload": {payload}}}'
        bank.fail("/confirmation/x/status", body=body.encode())
        assert "two members" in untouched(agent, "status", "x").ok["problem"]


def test_which_answers_end_a_login(teller, bank):
    agent = teller(bank.url)
    sign_in(agent).ok
    asked = bank.ask(ANA)
    asked.challenge = "not the one that was shown"
    assert (accept(agent, asked.id).code, standing(agent)) == ("bad_signature", (True, True))

    for status, body, ends in [
        (400, None, True),
        (401, b"", True),
        (403, None, True),
        (404, None, True),
        (200, {"success": False}, True),
        (200, {"data": {"success": False}}, True),
        (200, {"success": False, "statusCode": 503}, False),
        (404, {"success": False, "statusCode": 404, "code": "NOT_FOUND"}, False),
        (409, None, False),
    ]:
        bank.fail(KEY_REFRESH, status=status, body=body)
        code = agent.run("token", "--refresh").code
        assert (code, standing(agent)[0]) == ("sign_in_required" if ends else "server_error", not ends), body
        if ends:
            agent.run("login", fingers="ana").ok


def test_without_a_date_header_a_plausible_lifetime_is_taken_from_the_wall_clock(teller, bank):
    bank.sends_date = False
    agent = teller(bank.url)
    sign_in(agent).ok
    assert 0 < agent.run("token").ok["expires_in"] <= 901
    for bank.expires_in in (-7200, 7200):
        assert "expires_in" not in agent.run("token", "--refresh").ok


def test_a_lost_answer_is_looked_up(teller, bank):
    agent = teller(bank.url)
    sign_in(agent).ok
    asked = bank.ask(ANA)
    verify, status = (f"/confirmation/{asked.id}/{end}" for end in ("verify", "status"))
    bank.fail(verify, drop=True)
    assert (accept(agent, asked.id).code, asked.status) == ("network_error", "pending")
    bank.fail(verify, body={})
    assert (accept(agent, asked.id).code, asked.status) == ("server_error", "pending")
    bank.fail(verify, drop=True, after=True)
    bank.fail(status)
    bank.fail(status, status=503)
    call = accept(agent, asked.id)
    assert (call.code, call.status) == ("outcome_unknown", 4)
    assert untouched(agent, "accept", asked.id).ok["status"] == "approved"

    asked = bank.ask(ANA)
    bank.fail(f"/confirmation/{asked.id}/verify", status=502, after=True)
    assert accept(agent, asked.id).ok["status"] == "approved"


def test_twenty_callers_cause_one_refresh(teller, bank):
    bank.expires_in = 3600
    agent = teller(bank.url)
    sign_in(agent).ok
    assert 3000 < agent.run("token").ok["expires_in"] <= 3601
    bank.expire_access_tokens()
    refresh = bank.fail(KEY_REFRESH, hold=True)
    held = [bank.fail(PENDING, hold=True) for _ in range(20)]
    calls = [agent.begin("confirmation", "list") for _ in held]
    for fault in held:
        fault.reached.wait()
    for fault in held:
        fault.release()
    refresh.reached.wait()
    refresh.release()
    assert [call.finish().ok for call in calls] == [{"confirmations": []}] * 20
    assert (len(bank.requests_to(KEY_REFRESH)), len(bank.requests_to(PENDING))) == (1, 40)


def test_a_broken_server_costs_a_named_error_and_not_the_login(teller, bank):
    agent = teller(bank.url)
    sign_in(agent).ok
    wrong = {
        "data": {"accessToken": 1, "refreshToken": [], "confirmations": "none", "challenge": 7, "devices": 7}
    }
    commands = {
        KEY_REFRESH: ["token", "--refresh"],
        PENDING: ["confirmation", "list"],
        "/mobile/challenge": ["login"],
        "/devices": ["device", "list"],
    }
    for fault, code in [
        ({"status": 429, "headers": {"Retry-After": 7}}, "server_error"),
        ({"status": 500}, "server_error"),
        ({"status": 502, "body": b"<html>"}, "server_error"),
        ({"body": wrong}, "server_error"),
        ({"drop": True}, "network_error"),
        ({"body": b'{"data"', "headers": {"Content-Length": 99}}, "network_error"),
        ({"body": b" " * (4 << 20) + b"{}"}, "too_large"),
    ]:
        for path, command in commands.items():
            bank.fail(path, **fault)
            call = agent.run(*command)
            assert (call.code, call.error.get("retry_after")) == (
                code,
                7 if fault.get("status") == 429 else None,
            )
    accept(agent, bank.ask(ANA).id).ok

    agent.restart(backend={"timeout": "1s"}).unlock("ana")
    slow = bank.fail(KEY_REFRESH, hold=True, drop=True)
    call = agent.begin("token")
    slow.reached.wait()
    assert standing(agent) == (True, True)
    assert "did not answer within 1s" in call.finish().error["message"]
    bank.stop_listening()
    agent.run("unlock", "ana", fingers="ana").ok
    assert (agent.run("token").code, standing(agent)) == ("network_error", (True, True))
