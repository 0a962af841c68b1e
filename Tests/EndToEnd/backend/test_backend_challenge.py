"""thumblatch-backend's challenge dialect."""

import base64
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key

from support.backend import Backend
from support.backend_client import PASSWORD, age, b64u, call, sha256, sql
from support.backend_keys import FORMS, Person, Terminal, bearer, new_key

pytest_plugins = ["support.backend_stores"]

USED = (400, "INVALID_CHALLENGE")
WRONG = (401, "AUTHENTICATION_FAILED")
UNKNOWN = (404, "DEVICE_NOT_REGISTERED")


@pytest.fixture
def server(tmp_path, database):
    with Backend(tmp_path, database=database) as running:
        for user in ["ana", "bo"]:
            running.add_account(user, PASSWORD)
        yield running


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_checked_and_bound_from_registration_to_proof(server, form):
    def text(started):
        return base64.b64decode(started["challenge"]).decode() if form == "base64" else started["challenge"]

    server.restart("--signed-bytes", form)
    others = [other for other in FORMS if other not in (form, "base64")]
    ana = Person(server, "ana", form)
    for other in others:
        assert ana.finish_registration(ana.start_registration().data, form=other).refusal == WRONG
    started = ana.start_registration().data
    assert re.fullmatch(r"tl1\.register\.[\w-]{43}", text(started))
    registered = ana.finish_registration(started).data
    ana.id = started["deviceId"]
    assert (registered["success"], registered["deviceId"], registered["device"]["id"]) == (
        True,
        ana.id,
        ana.id,
    )

    for other in others:
        refused = ana.finish_login(ana.start_login().data, form=other)
        assert (refused.refusal, form in refused.message) == (WRONG, True)
    assert re.fullmatch(r"tl1\.login\.[\w-]{43}", text(ana.start_login().data))
    ana.sign_in()

    asked = ana.status(ana.initiate({"to": "Zoë", "n": [1, None, True]}).data).data
    assert re.fullmatch(r"tl1\.confirm\.[\w-]{43}\." + b64u(sha256(asked["binding"].encode())), text(asked))
    assert json.loads(asked["binding"]) == {
        "confirmationId": asked["confirmationId"],
        "actionType": "transfer",
        "actionPayload": {"to": "Zoë", "n": [1, None, True]},
        "expiresAt": asked["expiresAt"],
    }
    for other in others:
        assert ana.approve(asked, form=other).refusal == (403, "VERIFICATION_FAILED")
    assert ana.approve(asked).data == {
        "success": True,
        "confirmationId": asked["confirmationId"],
        "status": "approved",
    }

    shown = server.command("confirmation", "show", asked["confirmationId"])
    proof = shown["proof"]
    assert (shown["status"], shown["key"], proof["binding"]) == ("approved", ana.id, asked["binding"])
    load_pem_public_key(proof["publicKey"].encode()).verify(
        base64.b64decode(proof["signature"]),
        FORMS[proof["signedBytes"]](proof["challenge"]),
        ec.ECDSA(hashes.SHA256()),
    )


def test_a_challenge_takes_one_answer_from_one_key_for_one_purpose(server):
    ana, bo = Person(server, "ana"), Person.ready(server, "bo")
    ana.register()
    for start, finish, other_finish, seconds in [
        (ana.start_registration, ana.finish_registration, ana.finish_login, 300),
        (ana.start_login, ana.finish_login, ana.finish_registration, 180),
    ]:
        started = start().data
        assert finish(started, key=bo.key).refusal == WRONG
        assert finish(started).refusal == USED
        assert finish(start().data | {"challenge": started["challenge"]}).refusal == WRONG

        started = start().data
        assert other_finish(started).refusal == USED
        server.stop(signal.SIGKILL)
        server.restart()
        with ThreadPoolExecutor(6) as pool:
            assert sorted(answer.status for answer in pool.map(finish, [started] * 6)) == [200] + [400] * 5

        started = start().data
        age(server, "ceremonies", seconds)
        assert finish(started).refusal == USED

        oldest, *rest = [start().data for _ in range(17)]
        assert (finish(oldest).refusal, finish(rest[0]).status) == (USED, 200)
    for junk in ["", "!", "AAAA"]:
        session = ana.start_login().data["sessionId"]
        assert ana.post("/mobile/biometric", sessionId=session, signedChallenge=junk).refusal == WRONG
    assert [device["id"] for device in ana.call("GET", "/devices").data["devices"]] == [ana.id]


def test_only_a_live_password_login_registers_and_only_its_own_keys(server):
    ana, bo = Person.ready(server, "ana"), Person(server, "bo")
    assert ana.start_registration().refusal == (403, "FORBIDDEN")
    by_key = bearer(ana.tokens["accessToken"])
    assert call(server, "GET", "/biometric/register/options", headers=by_key).refusal == (403, "FORBIDDEN")
    assert bo.start_registration(deviceFingerprint=ana.fingerprint).refusal == (409, "CONFLICT")

    p384 = ec.generate_private_key(ec.SECP384R1()).public_key()
    for changes in [
        {"keyAlgorithm": "RS256"},
        {"publicKey": "junk"},
        {"publicKey": p384.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()},
        {"deviceName": "\x1b[2J"},
        {"deviceName": "x" * 129},
        {"deviceFingerprint": " "},
    ]:
        assert bo.start_registration(**changes).refusal == (400, "INVALID_REQUEST"), changes

    started = bo.start_registration().data
    assert bo.call("POST", "/logout").status == 200
    assert bo.finish_registration(started).refusal == USED
    assert bo.start_login().refusal == UNKNOWN

    again = Person(server, "ana")
    again.fingerprint = ana.fingerprint
    again.register()
    again.sign_in()
    assert not ana.works()
    assert ana.finish_login(ana.start_login().data).refusal == WRONG
    revived = Person(server, "ana")
    revived.key = ana.key
    assert revived.finish_registration(revived.start_registration().data).refusal == (409, "CONFLICT")


def test_removing_a_device_ends_what_it_opened(server):
    ana, spare, bo = (Person.ready(server, user) for user in ["ana", "ana", "bo"])
    first, second = spare.call("GET", "/devices").data["devices"]
    assert (first["id"], second["id"]) == (ana.id, spare.id)
    assert (first["deviceName"], first["deviceType"], first["isActive"]) == ("till", "mobile", True)
    assert first["createdAt"] <= first["lastUsedAt"]

    assert bo.call("DELETE", f"/devices/{ana.id}").refusal == UNKNOWN
    assert bo.call("PUT", "/devices/fcm-token", {"deviceId": ana.id, "fcmToken": ""}).refusal == UNKNOWN
    started = ana.start_login().data
    assert spare.call("DELETE", f"/devices/{ana.id}").data == {"success": True}
    assert spare.call("DELETE", f"/devices/{ana.id}").refusal == UNKNOWN
    assert ana.finish_login(started).refusal == ana.start_login().refusal == UNKNOWN
    assert ana.post("/mobile/refresh", **ana.tokens).refusal == (401, "REFRESH_FAILED")
    assert (ana.works(), spare.works(), bo.works()) == (False, True, True)


def test_tokens_rotate_keep_their_kind_and_last_as_asked(server):
    def span(tokens):
        access, refresh = (
            datetime.fromisoformat(tokens[f"{kind}TokenExpiresAt"]) for kind in ["access", "refresh"]
        )
        return refresh - access + timedelta(minutes=15)

    ana = Person(server, "ana")
    ana.tokens = ana.post("/refresh", **ana.tokens).data
    assert ana.call("GET", "/confirmation/pending").refusal == (403, "FORBIDDEN")
    ana.register()
    ana.sign_in(remember=True)
    first = ana.tokens
    for _ in range(2):
        ana.tokens = ana.post("/mobile/refresh", **ana.tokens).data
    assert (span(ana.tokens), ana.pending()) == (timedelta(days=30), [])
    assert ana.post("/mobile/refresh", **first).refusal == (401, "REFRESH_FAILED")
    assert not ana.works()

    ana.sign_in(remember=False)
    assert span(ana.tokens) == timedelta(hours=12)
    age(server, "families", 11 * 3600)
    ana.tokens = ana.post("/mobile/refresh", **ana.tokens).data
    assert span(ana.tokens) <= timedelta(hours=1)
    age(server, "families", 3600)
    assert (ana.works(), ana.post("/mobile/refresh", **ana.tokens).status) == (False, 401)


def test_a_confirmation_is_decided_once_and_only_by_its_account(server):
    ana, spare, bo = (Person.ready(server, user) for user in ["ana", "ana", "bo"])
    by_password = Person(server, "ana")
    by_password.id, by_password.key = ana.id, ana.key
    yes, no, late, raced = (by_password.initiate().data for _ in range(4))
    assert (ana.pending(), bo.pending()) == ([yes, no, late, raced], [])

    for answer in [bo.status(yes), bo.approve(yes), bo.reject(yes), bo.approve(yes, ana.id, key=ana.key)]:
        assert answer.refusal == (404, "CONFIRMATION_NOT_FOUND")
    assert by_password.approve(yes).refusal == by_password.reject(yes).refusal == (403, "FORBIDDEN")
    assert ana.approve(yes, bo.id, key=bo.key).refusal == UNKNOWN
    for answer in [
        ana.approve(yes, key=new_key()),
        ana.approve(yes | {"challenge": no["challenge"]}),
        ana.approve(yes | {"challenge": ana.start_login().data["challenge"]}),
    ]:
        assert answer.refusal == (403, "VERIFICATION_FAILED")

    assert [ana.approve(yes).data["status"] for _ in range(2)] == ["approved"] * 2
    assert [ana.reject(no, body).data["status"] for body in [{"reason": "Not me"}, None]] == ["rejected"] * 2
    server.stop(signal.SIGKILL)
    server.restart()
    assert spare.reject(yes).refusal == spare.approve(no).refusal == (409, "CONFLICT")
    assert ana.approve(yes, key=new_key()).status == 403
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda decide: decide(raced), [ana.approve, spare.reject]))
    (winner,) = [answer.data["status"] for answer in answers if answer.status != 409]

    age(server, "confirmations", 300)
    assert ana.approve(late).refusal == ana.reject(late).refusal == USED
    states = ["approved", "rejected", "expired", winner]
    assert [by_password.status(each).data["status"] for each in [yes, no, late, raced]] == states
    listed = server.command("confirmation", "list", "ana")["confirmations"]
    assert ([entry["status"] for entry in listed], listed[1]["reason"], ana.pending()) == (
        states,
        "Not me",
        [],
    )


def test_an_action_is_kept_exactly_and_within_limits(server):
    ana = Person.ready(server, "ana")
    assert Person(server, "bo").initiate().refusal == UNKNOWN

    def initiate(payload):
        return ana.call("POST", "/confirmation/initiate", f'{{"actionType":"t","actionPayload":{payload}}}')

    payload = '{"a":0.1,"b":12345678901234567890.123,"c":-1e3,"d":"\\u0000\\"","e":{},"f":[[]],"g":false}'
    exact = json.loads(payload, parse_float=Decimal)
    kept = ana.status(initiate(payload).data).data
    assert kept["actionPayload"] == json.loads(kept["binding"], parse_float=Decimal)["actionPayload"] == exact

    deep = '{"a":' * 17 + "1" + "}" * 17
    broken_inside = '{"a":[' * 14 + "1e999" + "]}" * 14
    for bad in [
        "[]",
        '"text"',
        "null",
        deep,
        broken_inside,
        '{"a":"\\ud800"}',
        json.dumps({"a": "x" * 8192}),
    ]:
        assert initiate(bad).refusal == (400, "INVALID_REQUEST"), bad
    for kind in ["", "x" * 101, "a\nb"]:
        assert ana.initiate(kind=kind).refusal == (400, "INVALID_REQUEST")

    assert [ana.initiate().status for _ in range(99)] == [200] * 99
    refused = ana.initiate()
    assert (refused.refusal, 0 < int(refused.headers["Retry-After"]) <= 300) == (
        (429, "TOO_MANY_ATTEMPTS"),
        True,
    )
    ana.reject(kept)
    assert ana.initiate().status == 200


def test_malformed_bodies_are_named_and_change_nothing(server):
    ana, by_password = Person.ready(server, "ana"), Person(server, "ana")
    till = Terminal(server).register(ana)
    asked = "/auth/confirmation/" + ana.initiate().data["confirmationId"]
    routes = [
        (f"POST {asked}/verify", ana.tokens["accessToken"]),
        ("POST /auth/devices/register/challenge", by_password.tokens["accessToken"]),
        ("PUT /auth/devices/fcm-token", ana.tokens["accessToken"]),
        ("POST /auth/confirmation/initiate", ana.tokens["accessToken"]),
        ("POST /device/v1/register", ana.tokens["accessToken"]),
        ("PUT /device/v1/push", till.token),
        ("POST /device/v1/orders/acknowledge", till.token),
    ] + [
        (f"POST /auth/{path}", "none")
        for path in [
            "login",
            "devices/register/verify",
            "mobile/challenge",
            "mobile/biometric",
            "mobile/refresh",
            "device/v1/session",
        ]
    ]
    members = (
        "email sessionId deviceId deviceName deviceFingerprint refreshToken actionType proof address through"
    )
    wrong_types = json.dumps(dict.fromkeys(members.split(), 7))
    for route, token in routes:
        for body in [
            b"",
            b"{",
            b"[]",
            b"null",
            b"{}",
            b"\xff\xfe",
            b'{"\\ud800":1}',
            b"[" * 30_000,
            wrong_types,
        ]:
            answer = call(server, *route.split(), body, bearer(token))
            assert answer.refusal == (400, "INVALID_REQUEST"), (route, body)
    for body in [b"{", {"reason": 7}, {"reason": "x" * 513}]:
        assert call(server, "POST", asked + "/reject", body, bearer(ana.tokens["accessToken"])).status == 400
    assert (len(ana.pending()), sql(server, "SELECT count(*) FROM ceremonies")) == (1, [(0,)])
