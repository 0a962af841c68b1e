"""The `oidc` dialect against a provider that misbehaves on demand."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest
import varlink

from support.accounts import ANA, BO, token
from support.agent import PINS
from support.peer_oidc import CLIENT, DEVICE, DISCOVERY, REVOKE, TOKEN, USERINFO, form
from support.sign_ins import APP_REDIRECT, by_device, by_web_view, signed_in, survives_faults
from support.stock import copy_database

pytest_plugins = ["support.sign_ins"]


def test_faults_keep_the_login_and_twenty_callers_cause_one_refresh(attach, provider):
    agent = attach(provider)
    by_web_view(agent, provider).finish("ana").ok
    agent.restart().unlock("ana")
    for fault in ({"status": 400, "body": b""}, {"status": 503}, {"body": b"[]"}):
        provider.fail(DISCOVERY, **fault)
        assert agent.run("token").code == "server_error"
    survives_faults(agent, provider, TOKEN)


def test_what_a_refresh_keeps_and_what_ends_a_login(attach, provider):
    agent = attach(provider)
    by_web_view(agent, provider).finish("ana").ok
    provider.issued = {"refresh_token": None, "expires_in": "120"}
    assert token(agent, "--refresh") != token(agent, "--refresh")
    assert 0 < agent.run("token").ok["expires_in"] <= 120
    assert len({form(request)["refresh_token"] for request in provider.refreshes()}) == 1
    # Odd members must not cost a token that has been rotated.
    provider.issued = {"expires_in": [], "id_token": 7, "token_type": None}
    assert token(agent, "--refresh") != token(agent, "--refresh")
    provider.issued = {"access_token": 7}
    assert agent.run("token", "--refresh").code == "server_error"
    provider.issued = {}
    token(agent, "--refresh")

    spent = form(provider.refreshes()[-1])["refresh_token"]
    provider.fail(TOKEN, drop=True, after=True)
    assert agent.run("token", "--refresh").code == "network_error"
    assert (agent.run("token", "--refresh").code, signed_in(agent)) == ("sign_in_required", False)

    by_web_view(agent, provider).finish("ana").ok
    provider.fail(TOKEN, status=400, body=b"")
    assert (agent.run("token", "--refresh").code, signed_in(agent)) == ("sign_in_required", False)
    agent.stop()
    assert spent not in agent.log and spent.encode() not in copy_database(agent)


def test_discovery_is_checked_and_can_be_overridden(attach, provider):
    agent = attach(provider)
    for members, code, words in [
        ({"issuer": provider.url + "/other"}, "untrusted_server", "/other"),
        ({"issuer": None}, "server_error", "issuer"),
        ({"token_endpoint": None}, "server_error", "path.token"),
        ({"device_authorization_endpoint": None}, "server_error", "path.device_authorization"),
        ({"device_authorization_endpoint": 7}, "server_error", "path.device_authorization"),
        ({"token_endpoint": provider.url.replace("http:", "ftp:")}, "untrusted_server", "https"),
        ({"token_endpoint": provider.url.replace("//", "//ana@")}, "untrusted_server", "https"),
    ]:
        provider.discovery = members
        call = agent.run("login")
        assert (call.code, call.kinds) == (code, []) and words in call.error["message"], members
    assert {request.path for request in provider.requests} == {DISCOVERY}

    # Some issuers end in a slash, and some endpoints have a query.
    provider.discovery = {"issuer": provider.url + "/", "token_endpoint": provider.url + "/nowhere"}
    provider.discovery["revocation_endpoint"] = provider.url + REVOKE + "?tenant=1"
    provider.claims = {"iss": provider.url + "/"}
    agent.restart(backend={"path.token": TOKEN}).unlock("ana")
    by_web_view(agent, provider, change=lambda url: url + "%2F").finish("ana").ok
    agent.run("logout").ok
    assert not provider.logins[-1].alive


def test_over_tls_no_endpoint_may_be_plain_http(attach, make_provider):
    provider, plain = make_provider(tls=True), make_provider()
    agent = attach(provider, ca_file=provider.ca_file, pins=provider.pin)
    by_web_view(agent, provider).finish("ana").ok
    token(agent, "--refresh")
    provider.discovery = {"token_endpoint": plain.url + TOKEN}
    agent.restart().unlock("ana")
    assert agent.run("token").code == agent.run("login").code == "untrusted_server"
    assert (plain.connections, signed_in(agent)) == (0, True)


def test_what_the_sign_in_page_is_asked_for(attach, provider):
    agent = attach(provider)

    def asked(**discovery):
        provider.discovery = discovery
        call = agent.begin("login", "--redirect-uri", APP_REDIRECT)
        query = parse_qs(urlsplit(call.wait_for("sign_in_page")["url"]).query)
        agent.run("finish-login", stdin=f"{APP_REDIRECT}?error=access_denied&state={query['state'][0]}").ok
        assert call.finish().code == "declined"
        return query

    offline = {"scopes_supported": ["openid", "admin", "email", "offline_access"]}
    strict = offline | {"code_challenge_methods_supported": ["S256"]}
    first, second = asked(), asked(**strict)
    assert (first["scope"], first["prompt"]) == (["openid"], ["login"])
    assert (second["scope"], second["prompt"]) == (["openid email offline_access"], ["login consent"])
    assert all(first[name] != second[name] for name in ("state", "nonce", "code_challenge"))
    assert asked(**offline, prompt_values_supported=["login", "consent"])["prompt"] == ["login consent"]
    assert (
        asked(**offline)["prompt"]
        == asked(**strict, prompt_values_supported=["login"])["prompt"]
        == ["login"]
    )
    page = "/start?prompt=select_account"
    agent.restart(backend={"scope": "orders, openid", "path.authorization": page}).unlock("ana")
    assert asked().items() >= {"scope": ["orders openid"], "prompt": ["select_account"]}.items()


def test_signing_in_again_revokes_the_earlier_login_only_of_another_account(attach, provider):
    agent = attach(provider)
    for user in (ANA, ANA, BO):
        by_web_view(agent, provider, user=user).finish("ana").ok
    provider.wait_until(lambda: not provider.logins[1].alive)
    assert [login.alive for login in provider.logins] == [True, False, True]


def test_an_app_signs_in_over_varlink(attach, provider):
    agent = attach(provider)
    with varlink.Client(f"unix:{agent.socket}") as client, client.open("org.thumblatch.agent") as service:
        with pytest.raises(varlink.VarlinkError, match="more"):
            service.Login()
        replies = service.Login(expect_account=ANA, pin=PINS["ana"], _more=True)
        code = next(replies)
        assert code["complete_url"].endswith(code["user_code"]) and len(code["qr"]) == len(code["qr"][0])
        provider.approve(code, ANA)
        assert list(replies)[-1]["user"] == ANA


def test_a_wrong_id_token_or_reply_is_revoked_and_never_reaches_a_prompt(attach, provider):
    agent = attach(provider)
    for part, members, words in [
        ("claims", {"iss": provider.url + "/other"}, "issuer"),
        ("claims", {"aud": "another app"}, "another client"),
        ("claims", {"aud": [CLIENT, "another app"], "azp": "another app"}, "another client"),
        ("claims", {"aud": None}, "aud"),
        ("claims", {"exp": int(time.time()) - 3600}, "expired"),
        ("claims", {"exp": None}, "exp"),
        ("claims", {"nonce": "replayed"}, "nonce"),
        ("claims", {"nonce": None}, "nonce"),
        ("claims", {"sub": ""}, "subject"),
        ("issued", {"id_token": "not.a.token"}, "ID token"),
        ("issued", {"id_token": 7}, "ID token"),
        ("issued", {"id_token": None}, "ID token"),
        ("issued", {"refresh_token": None}, "offline_access"),
        ("issued", {"token_type": "mac"}, "type"),
        ("issued", {"token_type": "DPoP"}, "type"),
    ]:
        provider.claims, provider.issued = {}, {}
        setattr(provider, part, members)
        call = by_web_view(agent, provider).finish()
        assert (call.code, call.kinds) == ("server_error", ["sign_in_page"]), members
        assert words in call.error["message"] and not provider.logins[-1].alive, members
    assert not signed_in(agent)


def test_which_name_the_prompt_shows(attach, provider):
    agent = attach(provider)
    nameless = {"email": None, "sub": "u-17"}
    for claims, userinfo, shown in [
        ({"aud": [CLIENT, "api"], "azp": CLIENT}, {}, ANA),
        ({"email_verified": False, "preferred_username": "ana.b"}, {}, "ana.b"),
        ({"email": None, "preferred_username": ANA}, {}, f"{ANA} (username)"),
        ({"email": None, "upn": ANA}, {}, f"{ANA} (username)"),
        ({"email": None, "cognito:username": "ana.c"}, {}, "ana.c"),
        ({"email": None, "sub": ANA}, {"email": None, "sub": ANA}, f"{ANA} (subject)"),
        ({"email_verified": "false"}, {}, f"{ANA} (unverified)"),
        ({"email": "ana\x1b[2K\u202e@example.com"}, {}, "ana\\u{1b}[2K\\u{202e}@example.com"),
        ({"email": "a" * 5000}, {}, "a" * 128 + "…"),
        (nameless, {"sub": "u-17"}, ANA),
        (nameless, nameless, "u-17"),
        (nameless, {"sub": "u-18", "email": BO}, "u-17"),
    ]:
        provider.claims, provider.userinfo = claims, userinfo
        call = by_web_view(agent, provider)
        assert call.wait_for("prompt")["purpose"] == f"Sign in to main as {shown}"
        assert call.finish("ana").ok["user"] == shown

    provider.issued = {"id_token": None}
    provider.fail(USERINFO, status=500)
    call = by_device(agent, provider, user=ANA).finish()
    assert (call.code, call.kinds, provider.logins[-1].alive) == ("server_error", ["sign_in_code"], False)

    provider.discovery, nobody = {"userinfo_endpoint": None}, "an account that the provider does not name"
    assert by_device(agent, provider, "--expect-account", nobody, user=ANA).finish().code == "not_permitted"
    call = by_device(agent, provider, user=ANA)
    assert call.wait_for("prompt")["purpose"] == f"Sign in to main as {nobody}"
    call.finish("ana").ok
    token(agent, "--refresh")


def test_accounts_are_told_apart_by_their_subjects(attach, provider):
    agent = attach(provider)
    for provider.claims in ({"sub": "1"}, {"sub": "1", "email": BO}, {"sub": "2", "email": BO}):
        by_web_view(agent, provider).finish("ana").ok
    provider.wait_until(lambda: not provider.logins[1].alive)
    assert [login.alive for login in provider.logins] == [True, False, True]


def test_a_sign_in_that_is_not_confirmed_is_revoked_and_the_earlier_login_stays(attach, provider):
    agent = attach(provider)
    by_web_view(agent, provider).finish("ana").ok

    assert by_web_view(agent, provider, "--timeout", "0.1", user=BO).ignore_touches().code == "timed_out"
    provider.wait_until(lambda: not provider.logins[-1].alive)

    call = by_web_view(agent, provider, user=BO)
    call.wait_for("prompt")
    call.kill()
    provider.wait_until(lambda: not provider.logins[-1].alive)

    # The caller leaves, or the device locks, while the tokens are on their way.
    for interrupt in (lambda call: (call.kill(), agent.status()), lambda _: agent.unlock("tess")):
        slow = provider.fail(TOKEN, hold=True, after=True)
        call = by_web_view(agent, provider, user=BO)
        slow.reached.wait()
        interrupt(call)
        slow.release()
        provider.wait_until(lambda: not provider.logins[-1].alive)
    assert (call.finish().code, call.kinds, signed_in(agent)) == ("locked", ["sign_in_page"], False)

    agent.unlock("ana")
    token(agent)
    assert [login.alive for login in provider.logins] == [True, False, False, False, False]


def test_a_pin_given_beforehand_ties_only_the_expected_account(attach, provider):
    agent = attach(provider)
    call = agent.run("login", pin=PINS["ana"])
    assert call.code == "invalid_request" and "--expect-account" in call.error["message"]
    assert agent.run("login", "--user", ANA, "--password-file", "-", stdin="x").code == "invalid_request"
    assert provider.requests == []

    expecting = "--expect-account", ANA.upper()
    call = by_web_view(agent, provider, *expecting, user=BO, pin=PINS["ana"]).finish()
    assert call.code == "not_permitted" and BO in call.error["message"]
    provider.wait_until(lambda: not provider.logins[-1].alive)
    for provider.claims in ({"email_verified": False}, {"email": None, "preferred_username": ANA}):
        assert by_web_view(agent, provider, *expecting, pin=PINS["ana"]).finish().code == "not_permitted"
    provider.claims = {}
    assert by_web_view(agent, provider, *expecting, pin=PINS["ana"]).finish().ok["method"] == "pin"


def test_a_redirect_counts_once_and_only_with_its_state_and_issuer(attach, provider):
    agent = attach(provider)
    call = agent.begin("login", "--redirect-uri", APP_REDIRECT + "?till=3")
    redirect = provider.redirect(call.wait_for("sign_in_page"), ANA)
    for wrong, code in [
        (redirect.replace("state=", "state=x"), "not_found"),
        (redirect + "&code=second", "invalid_request"),
        (redirect + "&broken=%f", "invalid_request"),
        (APP_REDIRECT, "invalid_request"),
        ("", "invalid_request"),
    ]:
        assert agent.run("finish-login", stdin=wrong).code == code, wrong
    agent.run("finish-login", stdin=f"{redirect}#fragment\r\n").ok
    assert agent.run("finish-login", stdin=redirect).code == "not_found"
    call.finish("ana").ok

    provider.discovery = {"authorization_response_iss_parameter_supported": True}
    for change, code in [
        (lambda url: url + "%2Fother", "untrusted_server"),
        (lambda url: url.partition("&iss=")[0], "untrusted_server"),
        (lambda url: url.replace("code=", "error=access_denied&x="), "declined"),
        (lambda url: url.replace("code=", "error=invalid_scope&x="), "server_error"),
        (lambda url: url.replace("code=", "x="), "server_error"),
    ]:
        assert by_web_view(agent, provider, change=change).finish().code == code
    assert len(provider.requests_to(TOKEN)) == 1
    for address in ("no address", "com.example.till:/cb#part"):
        assert agent.run("login", "--redirect-uri", address).code == "invalid_request"


def test_only_the_unix_user_who_began_a_sign_in_can_finish_it(attach, provider, app_user):
    agent = attach(provider)
    call = agent.begin("login", "--redirect-uri", APP_REDIRECT)
    redirect = provider.redirect(call.wait_for("sign_in_page"), ANA)
    assert agent.run("finish-login", stdin=redirect, user=app_user).code == "not_found"
    agent.run("finish-login", stdin=redirect).ok
    call.finish("ana").ok


def test_a_wait_for_the_person_ends_with_the_session_or_the_caller(attach, provider):
    agent = attach(provider)
    provider.device = {"interval": 3600, "expires_in": 1e30}
    for flags, kind in [((), "sign_in_code"), (("--redirect-uri", APP_REDIRECT), "sign_in_page")]:
        call = agent.begin("login", *flags)
        call.wait_for(kind)
        assert agent.run("login").code == "busy"
        call.kill()
        agent.status()
        call = agent.begin("login", *flags)
        call.wait_for(kind)
        agent.run("lock").ok
        assert call.finish().code == "locked"
        agent.unlock("ana")
    assert provider.requests_to(TOKEN) == []


def test_polling_slows_down_when_told_to_and_outlasts_a_fault(attach, provider):
    agent = attach(provider)
    provider.device = {"interval": 0}
    provider.fail(TOKEN, drop=True)
    told = provider.fail(TOKEN, status=400, body={"error": "slow_down", "code": "own.slow"}, hold=True)
    call = by_device(agent, provider, user=ANA)
    told.reached.wait()
    start = time.monotonic()
    told.release()
    call.wait_for("prompt")
    assert time.monotonic() - start >= 6
    call.finish("ana").ok
    assert len(provider.requests_to(TOKEN)) == 3


def test_a_device_code_that_expires_or_is_unfit_to_show(attach, provider):
    agent = attach(provider)
    provider.fail(TOKEN, status=400, body={"error": "expired_token"})
    assert agent.run("login").code == "timed_out"
    provider.device = {"expires_in": 0.2}
    assert agent.run("login").code == "timed_out"
    for members in [
        {"verification_uri": "javascript:alert(1)"},
        {"verification_uri_complete": "file:///nothing"},
        {"user_code": "AB\x1b[2J"},
        {"device_code": None},
    ]:
        provider.device = members
        call = agent.run("login")
        assert (call.code, call.kinds) == ("server_error", []), members
    provider.fail(DEVICE, status=400, body={"error": "invalid_scope", "error_description": "No such scope"})
    message = agent.run("login").error["message"]
    assert "invalid_scope" in message and "No such scope" in message
