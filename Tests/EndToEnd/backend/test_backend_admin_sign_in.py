"""Failed sign-ins to the administrator's page, and passkeys, without a browser."""

import pytest

from support.admin_page import ADMIN_PASSWORD, Session, add_administrator, try_passkey, try_sign_in
from support.backend import Backend
from support.backend_client import Authenticator, age, b64u, sql, stored

pytest_plugins = ["support.backend_stores"]

STALE, REFUSED = (400, "INVALID_CHALLENGE"), (403, "VERIFICATION_FAILED")


@pytest.fixture
def server(tmp_path, database):
    with Backend(tmp_path, database=database) as running:
        add_administrator(running)
        yield running


def failures(server):
    """The attempts for each administrator and cause. They lie in two entries if an hour has ended."""
    found = {}
    for entry in server.command("admin", "log", "failed sign-in")["actions"]:
        key = entry["actor"], entry["details"].removesuffix(", last from 127.0.0.1")
        assert key[1] != entry["details"]
        found[key] = found.get(key, 0) + entry["attempts"]
    return found


def test_failed_sign_ins_are_logged_within_bounds(server):
    for name in [ADMIN_PASSWORD, "nobody", "somebody", "anybody", "RITA", "rita", "rita"]:
        assert try_sign_in(server, name, "a wrong guess").status == 401
    assert failures(server) == {("", "no such administrator"): 4, ("rita", "wrong password"): 3}
    assert sql(server, "SELECT count(*) FROM admin_actions WHERE attempts > 0")[0][0] <= 4
    assert ADMIN_PASSWORD.encode() not in stored(server) and b"a wrong guess" not in stored(server)
    assert sum(map(int, Session(server).all("activity", "attempts", search="failed"))) == 7

    age(server, "admin_actions", 91 * 86400, "time")
    server.stop()
    server.restart()
    assert [entry["action"] for entry in server.command("admin", "log")["actions"]] == [
        "admin add",
        "sign in",
    ]


def test_with_a_passkey_the_password_alone_opens_nothing(server):
    def challenge(name="rita"):
        answer = try_sign_in(server, name)
        assert "Set-Cookie" not in answer.headers
        return answer.data["passkey"]["challenge"]

    add_administrator(server, "sam")
    rita, earlier = Session(server), Session(server)
    passkey, sams = rita.add_passkey(), Session(server, "sam").add_passkey()
    assert (rita.get("devices").status, earlier.get("devices").status) == (200, 401)

    asked = challenge()
    for assertion, refusal in [
        (sams.assertion(None, asked), REFUSED),
        (passkey.assertion(None, asked, origin="https://localhost.example"), REFUSED),
        (passkey.assertion(None, asked, rp_id="example.com"), REFUSED),
        (passkey.assertion(None, challenge("sam")), STALE),
        (passkey.assertion(None, rita.perform("passkey begin").data["challenge"]), STALE),
        (passkey.assertion(None, b64u(bytes(56))), STALE),
    ]:
        assert try_passkey(server, assertion).refusal == refusal
    imitation = Authenticator()
    imitation.id, imitation.counter = passkey.id, 100
    assert try_passkey(server, imitation.assertion(None, asked)).refusal == REFUSED
    assert try_passkey(server, passkey.assertion(None, asked), "nobody").refusal == STALE
    waiting = "right password, but no passkey"
    assert failures(server) == {("rita", waiting): 1, ("sam", waiting): 1}

    assert try_passkey(server, passkey.assertion(None, asked)).data["name"] == "rita"
    assert try_passkey(server, passkey.assertion(None, asked)).refusal == STALE
    assert failures(server) == {("sam", waiting): 1}
    assert server.command("admin", "log", "--last", "1")["actions"][0]["details"] == "passkey=laptop"

    asked = challenge()
    server.command("admin", "set-password", "rita", "--password-file", "-", stdin=ADMIN_PASSWORD)
    assert try_passkey(server, passkey.assertion(None, asked)).refusal == STALE
    rita = Session(server, passkey=passkey)
    assert rita.perform("passkey remove", subject=b64u(sams.id)).status == 404
    rita.perform("passkey remove", subject=b64u(passkey.id)).data
    Session(server).get("devices").data


def test_a_passkey_can_be_required_and_a_lost_one_removed(server):
    rita = Session(server)
    server.command("admin", "set", "rita", "--passkey", "required")
    assert rita.get("devices").status == rita.perform("roster add", subject="ana").status == 403
    passkey = rita.add_passkey()
    rita.get("devices").data
    assert "required" in rita.perform("passkey remove", subject=b64u(passkey.id)).message
    (listed,) = server.command("admin", "list")["administrators"]
    assert (listed["passkey"], listed["passkeys"]) == ("required", ["laptop"])

    server.command("admin", "remove-passkeys", "rita")
    assert rita.get("session").status == 401
    rita = Session(server)
    assert rita.answer.data["lacksPasskey"] and rita.get("devices").status == 403
    for number in range(10):
        rita.add_passkey(f"key {number}")
    credential = Authenticator().registration(rita.perform("passkey begin").data["challenge"])
    assert "limit" in rita.perform("passkey add", name="more", credential=credential).message
