"""schemathesis holds thumblatch-backend to the OpenAPI description that it serves."""

import json
import re
import tempfile

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from support import backend_client, backend_keys
from support.approvals import FeedReader, hand_in, make_token
from support.backend import Backend
from support.backend_client import Answer, Device, envelope, sha256
from support.backend_fleet import Member, chained
from support.backend_keys import Person, Terminal, bearer, own_address
from support.receipts import Till
from support.vouching import Cashier, running

pytest_plugins = ["support.backend_stores"]

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
hypothesis.configuration.set_hypothesis_home_dir(tempfile.gettempdir() + "/thumblatch-hypothesis")


@pytest.fixture
def server(tmp_path, database, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Backend(tmp_path, database=database) as running:
        yield running


@pytest.fixture
def operations(server):
    schema = schemathesis.openapi.from_url(server.url + "/openapi.json")
    schema.validate()
    return [result.ok() for result in schema.get_all_operations()]


def test_generated_requests_get_described_answers(server, operations):
    ana = Device(server, "ana")
    ana.register().data
    person = Person.ready(server, "ana")
    tokens = dict.fromkeys(["access", "paying", "password"], ana.tokens["accessToken"])
    tokens |= {"key": person.tokens["accessToken"], "device": Member(server).join().register(ana).token}
    tokens["service"] = FeedReader(server).token

    def fuzz(operation):
        needs = [name for option in operation.definition.raw.get("security", []) for name in option]
        modes = strategies.one_of(
            operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode
        )
        statuses = set()

        @hypothesis.seed(1)
        @hypothesis.settings(
            max_examples=12, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
        )
        @hypothesis.given(modes)
        def check(case):
            if operation.path.endswith("/json"):
                case.query = (case.query or {}) | {"poll": "1"}
            response = case.call(headers=bearer(tokens[needs[0]]) if needs else None)
            case.validate_response(response, checks=CHECKS)
            statuses.add(response.status_code)

        check()
        if needs:
            assert statuses - {401}, operation.label

    for operation in operations:
        fuzz(operation)
    assert "error" not in server.log.read_text()


def test_every_route_that_names_a_token_refuses_a_request_without_one(server, operations):
    guarded = [operation for operation in operations if "security" in operation.definition.raw]
    assert len(guarded) > 30
    for operation in guarded:
        url = f"http://127.0.0.1:{server.port}{re.sub('{.*}', 'x', operation.path)}"
        answer = requests.request(operation.method, url, data="not JSON")
        assert (answer.status_code, answer.json()["code"]) == (401, "TOKEN_INVALID"), operation.label


def test_every_successful_answer_is_as_described(server, operations, monkeypatch):
    """Generated requests cannot sign, so real clients walk through the routes too."""
    unseen = {operation.label for operation in operations}

    def send(method, path, body=None, headers=None):
        (operation,) = (
            each
            for each in operations
            if each.method.upper() == method
            and re.fullmatch(re.sub("{.*}", "[^/]+", each.path), path.split("?")[0])
        )
        sent = json.dumps(body) if isinstance(body, dict) else body
        response = requests.request(
            method, f"http://127.0.0.1:{server.port}{path}", data=sent, headers=headers
        )
        operation.Case().validate_response(response, checks=CHECKS)
        if response.status_code == 200:
            unseen.discard(operation.label)
        return response

    def call(_, method, path, body=None, headers=None):
        response = send(method, "/api/v1" + path, body, headers)
        return Answer(response.url, response.status_code, response.headers, response.json())

    for module in [backend_client, backend_keys]:
        monkeypatch.setattr(module, "call", call)

    ana, signed = Device(server, "ana"), envelope()
    enrollment = ana.register().data["enrollmentId"]
    assert [ana.pay(each).status for each in [signed, envelope(amount="5000")]] == [200, 402]
    for path in ["/user/topup/" + signed["id"], "/user/purchases", "/biometric/enrollments", "/healthz"]:
        ana.call("GET", path).data

    person = Person.ready(server, "ana")
    person.set_push(own_address(server)).data
    first, second = person.initiate().data, person.initiate().data
    assert person.works() and len(person.pending()) == 2
    for answer in [person.approve(first), person.reject(second), person.status(first)]:
        answer.data

    till = Terminal(server).register(ana)
    ana.call("DELETE", "/biometric/enrollments/" + enrollment).data
    (order,) = till.orders()
    for till.base in ["/device/v1", "/auth/device/v1"]:
        till.register(ana).orders()
        for answer in [till.session(), till.set_push(""), till.acknowledge(order)]:
            answer.data
        assert [till.settle(key).data["status"] for key in [signed["id"], "never"]] == ["completed", "failed"]

    for base in ["", "/auth"]:
        member = Member(server, base).join()
        assert member.roster() and member.report().data and member.hand_in(chained([{"event": "lock"}])).data
        member.call("POST", "/roster/changes", {"sealed": []}).data
        hand_in(member, member.key, make_token(member.id, member.key, 1)).data
    assert send("GET", "/api/v1/feed", None, bearer(FeedReader(server).token)).json()["data"]["events"]
    assert send("GET", "/api/v1/jwks.json").json()["keys"]

    server.command("roster", "add", "ana", "--account", "ana")
    server.command("site", "set", "main", "--roaming")
    for base in ["", "/auth"]:
        member = Member(server, base).join()
        member.call("PUT", "/site/keyring", {"keyring": "ring"}).data
        name = {"person": member.call("GET", "/site").data["people"][0]["person"], "part": "uses"}
        records = [{"name": name, "tag": "tag", "sealed": "AAAA"}]
        member.call("PUT", "/site/records", {"keyring": sha256(b"ring").hex(), "records": records}).data
        assert member.call("POST", "/site/records/read", {"names": [name]}).data["records"] == records
        member.call("PUT", "/enrollments", {"people": []}).data
    Cashier(running(Member(server).join()), "ana").ready()

    shop = Till(server, "bo")
    for shop.terminal.base in ["/device/v1", "/auth/device/v1"]:
        for answer in [shop.terminal.call("GET", "/receipt-key"), shop.add_manager("maya", shop.user.key)]:
            answer.data
        assert shop.upload(shop.receipt(currency="EUR")).data["status"] == "failed"
        lost = {"key": "lost", "state": "approved"}
        assert shop.terminal.call("POST", "/ledger/compare", {"to": "", "payments": [lost]}).data
        claim = {"state": "damaged", "unsigned": {"key": "lost", "amount": "1", "currency": "NGN"}}
        assert shop.terminal.call("POST", "/ledger/claims", claim).data["status"] == "pending"
        sale = shop.upload(shop.receipt()).data["transactionId"]
    shop.pay(shop.envelope(action="refund", fields={"refundOf": sale})).data

    person.call("DELETE", "/devices/" + person.id).data
    for path in ["/mobile/auth/refresh", "/auth/mobile/refresh", "/auth/refresh", "/auth/logout"]:
        ana.call("POST", path, {"refreshToken": ana.tokens["refreshToken"]}).data
    for method in ["POST", "PUT"]:
        send(method, "/api/v1/push/topic", b"\xff")
    for path in ["/api/v1/push/topic/json?poll=1", "/healthz", "/livez", "/metrics"]:
        send("GET", path)
    assert unseen == set()
