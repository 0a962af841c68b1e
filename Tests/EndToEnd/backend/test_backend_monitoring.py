"""thumblatch-backend's health checks, metrics and rate limit."""

import requests
from prometheus_client.parser import text_string_to_metric_families

from support.backend import Backend
from support.backend_client import Device, call, envelope
from support.backend_keys import Stream, own_address
from support.backend_stores import only_postgresql

pytest_plugins = ["support.backend_stores"]


def get(server, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://127.0.0.1:{server.port}{path}")


def metric(text, name, **labels):
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    named = [sample for sample in samples if sample.name == "thumblatch_backend_" + name]
    return [sample.value for sample in named if labels.items() <= sample.labels.items()]


def test_metrics_count_by_route_and_name_nobody(tmp_path, database):
    with Backend(tmp_path, database=database) as server:
        ana = Device(server, "anastasia")
        ana.register().data
        signed = envelope()
        assert [ana.pay(each).status for each in [signed, envelope(), envelope()]] == [200, 200, 402]
        ana.call("GET", "/user/topup/" + signed["id"]).data
        assert call(server, "ANASTASIA", "/anastasia").status == 404
        assert call(server, "POST", "/auth/login", b" " * 70_000).status == 413
        with Stream(address := own_address(server)):
            text = get(server, "/metrics").text
    top_up = {"method": "POST", "route": "/api/v1/user/topup"}
    assert metric(text, "requests_total", **top_up, status="200") == [2]
    assert metric(text, "requests_total", **top_up, status="402") == [1]
    assert metric(text, "requests_total", route="/api/v1/user/topup/{key}") == [1]
    assert metric(text, "requests_total", route="") == [1, 1]
    buckets = metric(text, "request_duration_seconds_bucket", **top_up)
    assert buckets == sorted(buckets) and buckets[-1:] == metric(
        text, "request_duration_seconds_count", **top_up
    ) == [3]
    assert metric(text, "push_streams") == metric(text, "database_up") == [1]
    for private in ["anastasia", signed["id"], address[-30:-5], "127.0.0.1"]:
        assert private not in text.lower()


@only_postgresql
def test_without_its_database_it_is_alive_but_not_healthy(tmp_path, postgresql, database):
    def state():
        up = metric(get(server, "/metrics").text, "database_up")
        return get(server, "/livez").status_code, get(server, "/healthz").status_code, up

    with Backend(tmp_path, database=database) as server:
        postgresql.crash()
        try:
            assert state() == (200, 503, [0])
        finally:
            postgresql.start()
        assert state() == (200, 200, [1])


def test_each_client_address_has_its_own_allowance(tmp_path):
    """A sign-in takes the whole of the smallest allowance, which then needs a minute to come back."""

    def sign_in(client=None):
        return call(server, "POST", "/auth/login", {}, {"X-Forwarded-For": client} if client else {})

    with Backend(tmp_path, "--rate-limit", 20, "--client-address-header", "x-forwarded-FOR") as server:
        for first, same in [
            ("192.0.2.1", "192.0.2.9, 192.0.2.1"),
            ("192.0.2.2", "::ffff:192.0.2.2"),
            ("2001:db8:0:1::1", "2001:db8:0:1::2"),
            ("2001:db8:0:2::1", "2001:DB8:0:2:0:0:0:1"),
            (None, "not an address"),
        ]:
            assert sign_in(first).status == 400, first
            answer = sign_in(same)
            assert answer.refusal == (429, "RATE_LIMITED"), same
            assert 0 < int(answer.headers["Retry-After"]) <= 60
        other = {"X-Forwarded-For": "192.0.2.3"}
        assert [call(server, "GET", "/healthz", headers=other).status for _ in range(20)] == [200] * 20
        assert sign_in("192.0.2.3").status == 429

        server.restart("--rate-limit", 20)
        assert [sign_in(client).status for client in ["192.0.2.1", "192.0.2.2"]] == [400, 429]
        server.restart("--rate-limit", 0)
        assert [sign_in().status for _ in range(2)] == [400, 400]

        # By default an address has 300 sign-ins at once and 5 more a second, and loopback has any number.
        server.restart("--client-address-header", "X-Forwarded-For")
        allowed = next(count for count in range(20_000) if sign_in("192.0.2.1").status == 429)
        assert allowed >= 300
        assert {sign_in().status for _ in range(2 * allowed)} == {400}
