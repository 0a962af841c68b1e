"""thumblatch-backend's passwords and tokens."""

from concurrent.futures import ThreadPoolExecutor
from http.cookies import SimpleCookie

import pytest

from support.backend import Backend
from support.backend_client import PASSWORD, Device, age, call, envelope, login, sql, stored

pytest_plugins = ["support.backend_stores"]


@pytest.fixture
def ana(server):
    device = Device(server, "ana")
    assert device.register().status == 200
    return device


def refresh(server, tokens):
    return call(server, "POST", "/mobile/auth/refresh", {"refreshToken": tokens["refreshToken"]})


def bearer(tokens):
    return {"Authorization": "Bearer " + tokens["accessToken"]}


def works(server, tokens):
    return {200: True, 401: False}[call(server, "GET", "/user/purchases", headers=bearer(tokens)).status]


def test_a_wrong_password_and_an_unknown_account_look_alike(server, ana):
    assert works(
        server,
        call(server, "POST", "/mobile/auth/login", {"phoneNumber": " ANA ", "password": PASSWORD}).data,
    )
    wrong = login(server, "ana", "guess")
    assert wrong.refusal == (401, "AUTHENTICATION_FAILED")
    for user in ["nobody", "ana\0", "' OR 1=1 --", ""]:
        assert login(server, user).body == wrong.body
    assert login(server, "ana", "").body == wrong.body


@pytest.mark.parametrize("user", ["ana", "nobody"])
def test_guesses_are_throttled_even_when_sent_together(server, ana, user):
    with ThreadPoolExecutor(16) as pool:
        statuses = sorted(
            answer.status for answer in pool.map(lambda n: login(server, user, str(n)), range(16))
        )
    assert statuses == [401] * 10 + [429] * 6
    server.restart()
    answer = login(server, user)
    assert answer.refusal == (429, "TOO_MANY_ATTEMPTS")
    assert 0 < int(answer.headers["Retry-After"]) <= 30
    assert works(server, refresh(server, ana.tokens).data)

    age(server, "login_failures", 30, column="latest")
    assert login(server, user, "guess").status == 401
    answer = login(server, user)
    assert answer.status == 429 and 30 < int(answer.headers["Retry-After"]) <= 60
    age(server, "login_failures", 60, column="latest")
    assert [login(server, user).status for _ in range(2)] == ([200, 200] if user == "ana" else [401, 429])


def test_a_refresh_token_lasts_until_its_successor_is_used(server, ana):
    elsewhere = login(server, "ana").data
    lost, kept = refresh(server, ana.tokens).data, refresh(server, ana.tokens).data
    assert len({tokens["refreshToken"] for tokens in [ana.tokens, lost, kept]}) == 3
    newest = refresh(server, kept).data
    assert works(server, newest)

    assert refresh(server, ana.tokens).refusal == (401, "REFRESH_FAILED")
    assert not works(server, newest)
    assert refresh(server, newest).refusal == (401, "REFRESH_FAILED")
    assert works(server, refresh(server, elsewhere).data)


def test_a_login_cannot_fork(server, ana):
    first, second = refresh(server, ana.tokens).data, refresh(server, ana.tokens).data
    newest = refresh(server, first).data
    assert refresh(server, second).status == 401
    assert not works(server, newest)


def test_tokens_expire_and_do_only_their_own_job(tmp_path, database):
    with Backend(tmp_path, "--access-token-lifetime", "10m", database=database) as server:
        tokens = Device(server, "ana").tokens
        assert tokens["expiresIn"] == 600
        swapped = {"accessToken": tokens["refreshToken"], "refreshToken": tokens["accessToken"]}
        assert not works(server, swapped)
        assert refresh(server, swapped).status == 401
        age(server, "tokens", 600)
        assert call(server, "GET", "/user/purchases", headers=bearer(tokens)).refusal == (
            401,
            "TOKEN_EXPIRED",
        )
        age(server, "tokens", 86_400)
        tokens = refresh(server, tokens).data
        assert (works(server, tokens), tokens["expiresIn"]) == (True, 600)
        server.restart()
        assert sql(server, "SELECT count(*) FROM tokens WHERE kind = 'access'") == [(1,)]
        age(server, "tokens", 30 * 86_400)
        assert refresh(server, tokens).status == 401


@pytest.mark.parametrize("by", ["access", "refresh", "both"])
def test_logout_ends_one_login(server, ana, by):
    tokens = login(server, "ana").data
    body = None if by == "access" else {"refreshToken": tokens["refreshToken"]}
    headers = None if by == "refresh" else bearer(tokens)
    assert call(server, "POST", "/auth/logout", body, headers).status == 200
    assert (works(server, tokens), refresh(server, tokens).status) == (False, 401)
    assert call(server, "POST", "/auth/logout", body, headers).status == (401 if by == "access" else 200)
    assert works(server, ana.tokens)


def test_a_session_can_live_in_cookies(server, ana):
    def jar(answer):
        assert answer.status == 200
        return SimpleCookie("\n".join(answer.headers.get_all("Set-Cookie")))

    def sent(cookies):
        return {
            "Cookie": "theme=dark; " + "; ".join(f"{name}={part.value}" for name, part in cookies.items())
        }

    first = jar(call(server, "POST", "/auth/login", {"email": "ana", "password": PASSWORD}))
    assert {
        name: (part["httponly"], part["secure"], part["samesite"], part["path"], part["max-age"])
        for name, part in first.items()
    } == {
        "accessToken": (True, True, "Strict", "/", "900"),
        "refreshToken": (True, True, "Strict", "/", "2592000"),
    }
    assert call(server, "GET", "/biometric/enrollments", headers=sent(first)).data["enrollments"]
    assert (
        call(server, "GET", "/user/purchases", headers=sent(first) | {"Authorization": "Bearer x"}).status
        == 401
    )

    answer = call(server, "POST", "/auth/refresh", {}, sent(first))
    second = jar(answer)
    assert answer.data == {"expiresIn": 900}
    assert second["refreshToken"].value != first["refreshToken"].value
    assert call(server, "POST", "/auth/refresh", {}).refusal == (401, "REFRESH_FAILED")

    cleared = jar(call(server, "POST", "/auth/logout", {}, sent(second)))
    assert [(part.value, part["max-age"]) for part in cleared.values()] == [("", "0")] * 2
    assert call(server, "GET", "/user/purchases", headers=sent(second)).refusal == (401, "TOKEN_INVALID")
    assert call(server, "POST", "/auth/refresh", {}, sent(second)).refusal == (401, "REFRESH_FAILED")
    assert works(server, ana.tokens)


def test_every_other_route_needs_a_token(server):
    for route in [
        "GET /biometric/register/options",
        "POST /biometric/register/verify",
        "GET /biometric/auth/options",
        "POST /biometric/auth/verify",
        "GET /biometric/enrollments",
        "DELETE /biometric/enrollments/1",
        "POST /user/topup",
        "GET /user/topup/1",
        "GET /user/purchases",
        "POST /auth/logout",
        "POST /auth/devices/register/challenge",
        "GET /auth/devices",
        "DELETE /auth/devices/1",
        "PUT /auth/devices/fcm-token",
        "POST /auth/confirmation/initiate",
        "GET /auth/confirmation/pending",
        "GET /auth/confirmation/1/status",
        "POST /auth/confirmation/1/verify",
        "POST /auth/confirmation/1/reject",
        "POST /device/v1/register",
        "PUT /device/v1/push",
        "GET /device/v1/orders",
        "POST /device/v1/orders/acknowledge",
    ]:
        for headers in [None, {"Authorization": "Bearer"}, {"Authorization": "Bearer guess"}]:
            assert call(server, *route.split(), headers=headers).refusal == (401, "TOKEN_INVALID"), route


def test_no_password_or_token_is_readable_on_disk(tmp_path, server, ana):
    assert login(server, "typed in the wrong box").status == 401
    secrets = [
        PASSWORD,
        "typed in the wrong box",
        ana.tokens["accessToken"],
        ana.tokens["refreshToken"],
        ana.approve(envelope()),
    ]
    kept = stored(server)
    assert b"$argon2id$" in kept
    assert [secret for secret in secrets if secret.encode() in kept] == []
    if server.database == tmp_path / "backend.db":
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("backend.db*")} == {0o600}
