"""The `supabase` dialect, against a server that Supabase's own client is first shown to accept."""

import signal

import pytest

from support.accounts import ANA, BO, PASSWORD, login, sign_in, token
from support.peer_supabase import API_KEY, LOGIN, LOGOUT, REFRESH, SETUP, Supabase
from support.sign_ins import signed_in, survives_faults

pytest_plugins = ["support.sign_ins"]
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:supabase")

PHONE = "+15550100"


@pytest.fixture
def server():
    with Supabase() as server:
        for user in (ANA, BO, PHONE):
            server.add_account(user, PASSWORD)
        yield server


@pytest.fixture
def clerk(attach, server):
    """In ana's session. She is signed in, and the report of her finger has arrived."""
    agent = attach(server, "supabase")
    sign_in(agent).ok
    server.wait_until(lambda: server.setups)
    return agent


@pytest.fixture
def official(server, monkeypatch):
    """Makes clients of Supabase's own."""
    supabase = pytest.importorskip("supabase", reason="needs Supabase's Python client")
    monkeypatch.setenv("no_proxy", "localhost")
    return lambda: supabase.create_client(
        server.url, API_KEY, supabase.ClientOptions(auto_refresh_token=False)
    )


def refusal(call, *arguments):
    from supabase import AuthApiError

    with pytest.raises(AuthApiError) as caught:
        call(*arguments)
    return caught.value.status, caught.value.code


def test_supabases_own_client_accepts_the_server(server, official):
    client, credentials = official(), {"email": ANA, "password": PASSWORD}
    auth = client.auth
    assert refusal(auth.sign_in_with_password, credentials | {"password": "x"}) == (
        400,
        "invalid_credentials",
    )
    assert auth.sign_in_with_password({"phone": PHONE, "password": PASSWORD}).user.phone == PHONE[1:]
    first = auth.sign_in_with_password(credentials).session
    assert (first.user.email, first.expires_in, auth.get_user().user.id) == (ANA, 3600, server.ids[ANA])

    report = {"enabled": True, "biometric_type": "fingerprint", "device_id": "d1", "device_type": "linux"}
    client.functions.invoke("auth-biometric-setup", {"body": report})
    assert server.setups[ANA].items() >= report.items()

    second = auth.refresh_session().session
    assert auth.refresh_session(first.refresh_token).session.refresh_token == second.refresh_token
    auth.refresh_session()
    assert refusal(auth.refresh_session, first.refresh_token) == (400, "refresh_token_already_used")
    assert refusal(auth.refresh_session, "unknown") == (400, "refresh_token_not_found")

    for scope, survivors in [("local", [True, False]), ("global", [False, False])]:
        for _ in range(2):
            session = auth.sign_in_with_password(credentials).session
        auth.sign_out({"scope": scope})
        assert [one.alive for one in server.sessions[-2:]] == survivors
    server.expire_access_tokens()
    assert refusal(auth.get_user, session.access_token) == (403, "bad_jwt")


def test_sign_in_refresh_and_a_lost_reply(attach, server, official):
    agent = attach(server, "supabase")
    call = sign_in(agent, password="wrong")
    assert (call.code, call.kinds) == ("sign_in_required", []) and "Invalid credentials" in call.error[
        "message"
    ]
    assert agent.run("login").code == agent.run(*login(), "--browser", stdin="x").code == "invalid_request"
    assert sign_in(agent, PHONE).ok["user"] == PHONE
    call = sign_in(agent)
    assert (call.events[0]["purpose"], call.ok["user"]) == (f"Sign in to main as {ANA}", ANA)
    assert official().auth.get_user(token(agent)).user.email == ANA
    assert 0 < agent.run("token").ok["expires_in"] <= 3600 and server.requests_to(REFRESH) == []

    server.fail(REFRESH, drop=True, after=True)
    assert agent.run("token", "--refresh").code == "network_error"
    for _ in range(3):
        agent.restart(signal.SIGKILL).unlock("ana")
        assert official().auth.get_user(token(agent)).user.email == ANA
    assert len(server.sessions[-1].refresh_tokens) == 4


def test_faults_keep_the_login_and_twenty_callers_cause_one_refresh(clerk, server):
    gateway = {"status": 401, "body": {"message": "Invalid API key"}}
    for fault in ({"status": 500}, {"status": 429}, gateway, {"body": {"access_token": "alone"}}):
        server.fail(LOGIN, **fault)
        assert sign_in(clerk, BO).code == "server_error", fault
    survives_faults(clerk, server, REFRESH)


def test_a_refusal_ends_the_login_in_each_of_its_forms(clerk, server):
    for body in [
        None,
        {"code": "session_expired", "message": "Session expired"},
        {"code": 400, "error_code": "user_banned", "msg": "User is banned"},
        {"code": 400, "error_code": "a_code_of_next_year", "msg": "Invalid Refresh Token"},
        {"error": "invalid_grant", "error_description": "Already used"},
    ]:
        if body:
            server.fail(REFRESH, status=400, body=body)
        else:
            server.sessions[-1].alive = False
        assert (clerk.run("token", "--refresh").code, signed_in(clerk)) == ("sign_in_required", False), body
        sign_in(clerk).ok


def test_logout_ends_this_devices_session_and_no_other(clerk, server, official):
    official().auth.sign_in_with_password({"email": ANA, "password": PASSWORD})
    phone = server.sessions[-1]
    # With a good access token, with an expired one, and with none.
    for before in (lambda: None, server.expire_access_tokens, lambda: clerk.restart().unlock("ana")):
        clerk.run("biometric-setup", "report").ok
        before()
        clerk.run("logout").ok
        assert [session for session in server.sessions if session.alive] == [phone] and not signed_in(clerk)
        sign_in(clerk).ok
    assert len(server.requests_to(LOGOUT)) == 4

    call = clerk.begin(*login(BO), stdin=PASSWORD)
    clerk.run("prompt", "cancel", call.wait_for("prompt")["id"]).ok
    assert call.ignore_touches().code == "cancelled"
    server.wait_until(lambda: not server.sessions[-1].alive)
    assert [(session.user, session.alive) for session in server.sessions[-2:]] == [(ANA, True), (BO, False)]


def test_a_slow_server_does_not_hold_up_a_change_of_fingers_and_still_hears_of_it(clerk, server):
    clerk.restart().unlock("ana")
    slow = server.fail(REFRESH, hold=True)
    clerk.run("unenroll", "ana", fingers="ana").ok
    assert server.setups[ANA]["enabled"]
    slow.release()
    server.wait_until(lambda: not server.setups[ANA]["enabled"])


def test_finger_unlock_is_reported_and_read_back(clerk, server):
    report = server.setups[ANA]
    assert (
        report.items() >= {"enabled": True, "biometric_type": "fingerprint", "device_type": "linux"}.items()
    )
    assert report["public_key"].startswith("-----BEGIN PUBLIC KEY-----") and report["platform"] == "linux"
    server.expire_access_tokens()
    shown = clerk.run("biometric-setup", "show").ok
    assert (shown["enabled"], shown["device_id"], shown["is_this_device"]) == (
        True,
        report["device_id"],
        True,
    )
    assert shown["enabled_at"].endswith("Z")

    # She removes her last finger. That ends the login, so an access token for the report is fetched first.
    clerk.restart().unlock("ana")
    clerk.run("unenroll", "ana", fingers="ana").ok
    server.wait_until(lambda: not server.setups[ANA]["enabled"])
    clerk.unlock("ana")
    assert clerk.run("token").code == clerk.run("biometric-setup", "show").code == "sign_in_required"

    # A technician enrolls her while no token of hers is at hand, so the next sign-in reports it.
    clerk.unlock("tess")
    clerk.enroll("ana", "left-thumb", "thumb").ok
    clerk.unlock("ana")
    assert not server.setups[ANA]["enabled"]
    sign_in(clerk, finger="thumb").ok
    assert clerk.run("biometric-setup", "show").ok["enabled"]
    token(clerk, "--refresh")

    server.setups[ANA]["device_id"] = "her phone"
    assert not clerk.run("biometric-setup", "show").ok["is_this_device"]
    clerk.run("biometric-setup", "report").ok
    assert clerk.run("biometric-setup", "show").ok["is_this_device"]


def test_a_missing_or_hanging_function_holds_nothing_up(attach, server):
    agent = attach(server, "supabase")
    for _ in range(2):
        server.fail(SETUP, status=404, body={"code": "NOT_FOUND", "message": "Function not found"})
    sign_in(agent).ok
    call = agent.run("biometric-setup", "show")
    assert call.code == "server_error" and "Function not found" in call.error["message"]
    server.fail(SETUP, body={"biometric_enabled": "perhaps"})
    assert (agent.run("biometric-setup", "show").code, signed_in(agent)) == ("server_error", True)

    # Reports arrive in the order in which they were made.
    slow = server.fail(SETUP, hold=True)
    sign_in(agent).ok
    slow.reached.wait()
    agent.run("unenroll", "ana", fingers="ana").ok
    assert server.setups == {}
    slow.release()
    server.wait_until(lambda: server.setups.get(ANA, {}).get("enabled") is False)


def test_the_switch_is_reported_in_each_session_until_that_works(clerk, server):
    server.fail(SETUP, status=503)
    clerk.run("finger-unlock", "off", "ana", fingers="ana").ok
    clerk.wait_for_log("was not told of finger unlock")
    assert server.setups[ANA]["enabled"]
    clerk.restart().unlock("ana")
    server.wait_until(lambda: not server.setups[ANA]["enabled"])
