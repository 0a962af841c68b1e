"""Fixtures and steps for the `oidc` and `supabase` dialects. Tests load them with `pytest_plugins`."""

import pytest

from support.accounts import ANA
from support.peer_oidc import Provider

APP_REDIRECT = "com.example.till:/signed-in"


@pytest.fixture
def make_provider():
    providers = []

    def make(kind=Provider, **options):
        providers.append(kind(**options))
        return providers[-1]

    yield make
    for provider in providers:
        provider.stop()


@pytest.fixture
def provider(make_provider):
    return make_provider()


@pytest.fixture
def attach(make_agent):
    """Starts an agent for a server, in ana's session. She is not signed in yet."""

    def start(server, dialect="oidc", **settings):
        agent = make_agent(backend={"dialect": dialect, "url": server.url} | server.settings | settings)
        agent.set_up().hire("ana")
        agent.run("unlock", "ana", fingers="ana").ok
        return agent

    return start


def signed_in(agent):
    return agent.status()["backends"][0]["signed_in"]


def by_device(agent, provider, *flags, **person):
    """A sign-in by the device grant, up to the person's approval at the provider."""
    call = agent.begin("login", *flags)
    provider.approve(call.wait_for("sign_in_code"), **person)
    return call


def by_web_view(agent, provider, *flags, user=ANA, change=lambda url: url, **options):
    """A sign-in in an app's own web view, up to the moment when the app has handed over the redirect."""
    call = agent.begin("login", "--redirect-uri", APP_REDIRECT, *flags, **options)
    agent.run("finish-login", stdin=change(provider.redirect(call.wait_for("sign_in_page"), user))).ok
    return call


def survives_faults(agent, server, path):
    """Fails a refresh at `path` in every way that is not the server's own refusal."""
    faults = [
        ({"drop": True}, "network_error"),
        ({"status": 429, "headers": {"Retry-After": 7}}, "server_error"),
        ({"status": 409}, "server_error"),
        ({"status": 503}, "server_error"),
        (
            {"status": 500, "body": {"error": "invalid_grant", "error_code": "session_expired"}},
            "server_error",
        ),
        ({"status": 400, "body": b"<html>the proxy did not understand"}, "server_error"),
        ({"status": 401, "body": {"error": "invalid_client", "message": "Invalid API key"}}, "server_error"),
        ({"status": 403, "body": b"<!DOCTYPE html><title>Access denied</title>"}, "server_error"),
        ({"status": 403, "body": {"error": "Forbidden"}}, "server_error"),
        ({"status": 400, "body": {"error": "temporarily_unavailable"}}, "server_error"),
        ({"status": 404, "body": b""}, "server_error"),
        ({"status": 307, "headers": {"Location": server.url + path}}, "server_error"),
        ({"body": b"<html>join our network"}, "server_error"),
        ({"body": b'{"access_token":', "headers": {"Content-Length": 500}}, "network_error"),
        ({"body": b" " * (4 << 20) + b"{}"}, "too_large"),
        ({"body": b"[]"}, "server_error"),
        ({"body": {"access_token": 7, "token_type": "bearer"}}, "server_error"),
        ({"body": {"access_token": "a\r\nX-Evil: 1", "token_type": "bearer"}}, "server_error"),
    ]
    for fault, code in faults:
        server.fail(path, **fault)
        call = agent.run("token", "--refresh")
        assert call.code == code, (str(fault)[:200], call)
        assert call.error.get("retry_after") == (7 if fault.get("status") == 429 else None)
    agent.run("token", "--refresh").ok

    slow = server.fail(path, hold=True, after=True)
    call = agent.begin("token", "--refresh")
    slow.reached.wait()
    agent.run("lock").ok
    agent.run("unlock", fingers="ana").ok
    assert signed_in(agent)
    slow.release()
    assert call.finish().code == "locked"
    agent.restart().unlock("ana")

    before = len(server.requests_to(path))
    slow = server.fail(path, hold=True)
    calls = [agent.begin("token") for _ in range(20)]
    slow.reached.wait()
    agent.status()
    slow.release()
    assert len({call.finish().data for call in calls}) == 1
    assert len(server.requests_to(path)) == before + 1

    agent.restart(backend={"timeout": "1s"}).unlock("ana")
    server.fail(path, hold=True)
    call = agent.run("token")
    assert call.code == "network_error" and "1s" in call.error["message"]

    server.stop_listening()
    assert agent.run("token", "--refresh").code == "network_error"
    agent.run("unlock", fingers="ana").ok
    assert signed_in(agent)
    agent.run("logout").ok
    assert not signed_in(agent)
