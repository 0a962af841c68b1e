"""thumblatch-backend's device protocol, and the commands that give orders."""

import base64
import hmac
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.backend import Backend
from support.backend_client import PASSWORD, Device, age, b64u, call, envelope, sql, stored
from support.backend_keys import Person, Stream, Terminal, bearer, new_key, own_address, point

pytest_plugins = ["support.backend_stores"]

USED = (400, "INVALID_CHALLENGE")
WRONG = (403, "VERIFICATION_FAILED")


@pytest.fixture
def server(tmp_path, database):
    with Backend(tmp_path, "--host", "Pay.Example.COM", "--host", "[::1]", database=database) as running:
        for user in ["Ana", "bo"]:
            running.add_account(user, PASSWORD)
        yield running


def kinds(orders):
    return [(order["type"], order.get("account")) for order in orders]


def test_registering_needs_a_login_and_the_key_and_fixes_both_id_and_key(server):
    ana, bo, cy = Person(server, "ana"), Person(server, "bo"), Device(server, "cy")
    till = Terminal(server)
    assert till.session().refusal == (404, "DEVICE_NOT_REGISTERED")
    for body in [
        till.registration(ana, key=new_key()),
        till.registration(bo),
        till.registration(ana) | {"proof": till.proof()},
        till.registration(ana, audience="elsewhere.example"),
    ]:
        assert till.try_register(ana, body).refusal == WRONG
    for changes in [{"publicKey": base64.b64encode(b"\4" + bytes(64)).decode()}, {"name": "a\nb"}]:
        assert till.try_register(ana, till.registration(ana) | changes).refusal == (400, "INVALID_REQUEST")
    assert server.command("device", "list")["devices"] == []

    body = till.registration(ana)
    assert till.try_register(ana, body).data["expiresIn"] == 3600
    assert till.try_register(ana, body).refusal == USED
    till.register(ana, cy)
    listed = call(server, "GET", "/auth/device/v1/orders", headers=bearer(till.token)).data
    assert (listed["orders"], listed["more"], "roster" in listed) == ([], False, False)

    same_id, same_key, odd_id = (Terminal(server, "/auth") for _ in range(3))
    same_id.id, same_key.key, odd_id.id = till.id, till.key, "../x"
    for other, owner in [(same_id, bo), (same_key, bo), (Terminal(server), ana)]:
        assert other.try_register(owner).refusal == (409, "CONFLICT")
    assert odd_id.try_register(bo).refusal == (400, "INVALID_REQUEST")
    (listed,) = server.command("device", "list")["devices"]
    assert (listed["id"], listed["name"], listed["push"], listed["pendingOrders"]) == (
        till.id,
        "till 1",
        False,
        0,
    )
    assert till.id in server.failure("device", "lock", till.id[:8])["message"]


def test_a_proof_works_once_on_one_server_for_one_job(tmp_path, server):
    ana = Person(server, "ana")
    till = Terminal(server).register(ana)
    for audience in ["127.0.0.1", "localhost", "pay.example.com", "::1"]:
        assert till.session(till.proof(audience=audience)).status == 200
    for proof in [
        till.proof(key=new_key()),
        till.proof("audit-seal"),
        till.registration(ana)["proof"],
        till.proof(audience="elsewhere.example"),
        till.proof(audience="elsewhere.example") | {"audience": "localhost"},
        till.proof() | {"nonce": till.nonce()},
    ]:
        assert till.session(proof).refusal == WRONG

    fresh, used = till.proof(), till.proof()
    with ThreadPoolExecutor(6) as pool:
        assert sorted(answer.status for answer in pool.map(till.session, [used] * 6)) == [200] + [400] * 5
    server.stop(signal.SIGKILL)
    server.restart()
    assert (till.session(used).refusal, till.session(fresh).status) == (USED, 200)

    def redated(seconds, secret):
        """As the server would have made it at another time."""
        old = base64.urlsafe_b64decode(till.nonce() + "=")
        body = (int.from_bytes(old[:8], "big") + seconds * 1000).to_bytes(8, "big") + old[8:24]
        return b64u(body + hmac.digest(secret, body, "sha256"))

    ((secret,),) = sql(server, "SELECT value FROM secrets WHERE name LIKE '%nonce%'")
    assert till.session(till.proof(nonce=redated(-100, secret))).status == 200
    with Backend(tmp_path / "other") as other:
        foreign = Terminal(other).nonce()
    for nonce in [redated(-300, secret), redated(0, b"guess"), foreign, used["nonce"] + "=", "_" * 75, "!"]:
        assert till.session(till.proof(nonce=nonce)).refusal == USED, nonce

    assert call(server, "GET", "/auth/devices", headers=bearer(till.token)).status == 401
    assert call(server, "GET", "/device/v1/orders", headers=bearer(ana.tokens["accessToken"])).status == 401
    assert till.token.encode() not in stored(server)
    assert till.orders() == []
    age(server, "device_tokens", 3600)
    assert till.call("GET", "/orders").refusal == (401, "TOKEN_INVALID")


def test_orders_wait_in_order_until_their_own_device_acknowledges_them(server):
    till, other = (Terminal(server).register(Person(server, "ana")) for _ in range(2))
    ids = [server.command("device", "lock", till.id)["orders"][0]["id"] for _ in range(3)]
    server.stop(signal.SIGKILL)
    server.restart()
    orders = till.orders()
    assert ([order["id"] for order in orders], kinds(orders)) == (ids, [("lock", None)] * 3)
    assert (till.orders(), other.orders()) == (orders, [])
    assert (
        other.acknowledge(orders[2]).refusal
        == till.acknowledge({"id": "x"}).refusal
        == (404, "ORDER_NOT_FOUND")
    )

    for _ in range(2):
        till.acknowledge(orders[1], unsupported=[ids[0], ids[2]]).data
    till.acknowledge(orders[0]).data
    assert till.orders() == orders[2:]
    listed = server.command("order", "list", till.id)["orders"]
    assert [order["state"] for order in listed] == ["unsupported", "done", "pending"]

    rows = ", ".join(f"('{number}', '{till.id}', 'lock', 0, 'pending')" for number in range(100))
    sql(server, f"INSERT INTO orders (id, device, type, issued, state) VALUES {rows}")
    page = till.call("GET", "/orders").data
    assert (len(page["orders"]), page["more"]) == (100, True)
    till.acknowledge(page["orders"][-1]).data
    page = till.call("GET", "/orders").data
    assert ([order["id"] for order in page["orders"]], page["more"]) == (["99"], False)


def test_signing_out_reaches_one_account_on_one_device_or_on_all(server):
    here, there, unknown, bo = (Person.ready(server, user) for user in ["ana", "ana", "ana", "bo"])
    till, other = Terminal(server).register(here, bo), Terminal(server).register(there)
    here.sign_in()
    assert server.command("account", "sign-out", "ANA", "--device", till.id)["logins"] == 2
    assert [person.works() for person in [here, there, unknown, bo]] == [False, True, True, True]
    assert (kinds(till.orders()), other.orders()) == ([("sign_out", "Ana")], [])

    here.sign_in()
    issued = server.command("account", "sign-out", "ana")["orders"]
    assert [order["device"] for order in issued] == [till.id, other.id]
    assert [person.works() for person in [here, there, unknown, bo]] == [False, False, False, True]


def test_revoking_a_key_of_either_dialect_works_at_once_and_tells_its_device(server):
    ana, loose, cy = Person.ready(server, "ana"), Person.ready(server, "ana"), Device(server, "cy")
    till = Terminal(server).register(ana, cy)
    enrollment = cy.register().data["enrollmentId"]
    signed = envelope()
    token = cy.approve(signed)
    assert [
        (key["id"], key["dialect"], key.get("device")) for key in server.command("key", "list")["keys"]
    ] == [
        (ana.id, "challenge", till.id),
        (loose.id, "challenge", None),
        (enrollment, "webauthn", till.id),
    ]
    assert ana.call("DELETE", f"/devices/{enrollment}").status == 404

    assert [
        len(server.command("key", "revoke", key)["orders"]) for key in [ana.id, loose.id, enrollment]
    ] == [1, 0, 1]
    assert [(order["type"], order["account"], order["publicKey"]) for order in till.orders()] == [
        ("revoke_key", "Ana", point(ana.key)),
        ("revoke_key", "cy", point(cy.key)),
    ]
    assert (ana.works(), ana.start_login().status, loose.works()) == (False, 404, False)
    assert cy.top_up(signed, token).refusal == (403, "APPROVAL_INVALID")
    assert "was revoked" in server.failure("key", "revoke", ana.id)["message"]


def test_a_revoked_device_loses_everything_but_the_way_to_its_order(server):
    before, after, elsewhere = Person(server, "ana"), Person(server, "bo"), Person.ready(server, "ana")
    cy = Device(server, "cy")
    before.register()
    cy.register().data
    till = Terminal(server).register(before, after, cy)
    Terminal(server).register(elsewhere)
    after.register()
    after.sign_in()
    address = own_address(server)
    till.set_push(address).data

    with Stream(address) as stream:
        server.command("device", "revoke", till.id)
        assert stream.push() == {"type": "orders"}
    assert [person.works() for person in [before, after, elsewhere]] == [False, False, True]
    assert [person.start_login().status for person in [before, after, elsewhere]] == [404, 404, 200]
    assert cy.call("GET", "/user/purchases").status == 401
    assert "revoked" in server.command("key", "list", "cy")["keys"][0]

    till.token = till.session().data["deviceToken"]
    (order,) = till.orders()
    assert (order["type"], till.acknowledge(order).status, till.orders()) == ("revoke_device", 200, [order])

    again = Person.ready(server, "bo")
    assert till.try_register(again).refusal == (403, "DEVICE_REVOKED")
    assert (again.works(), again.start_login().status) == (False, 404)
    assert till.try_register(elsewhere).status == 409
    assert elsewhere.works()
    for verb in ["lock", "revoke"]:
        assert server.failure("device", verb, till.id)["code"] == "device_revoked"
    assert ["revoked" in device for device in server.command("device", "list")["devices"]] == [True, False]


def test_a_device_learns_what_became_of_its_own_payments(server):
    def ask(device, signed):
        return device.settle(signed["id"])

    cy, di = Device(server, "cy"), Device(server, "di")
    for user in ["cy", "di"]:
        server.command("account", "set-pin", user, "--pin-file", "-", stdin="246810")
    cy.register().data
    early, by_pin, declined, shared = (envelope(amount=amount) for amount in ["1", "2", "5000", "3"])
    paid = [cy.pay(early).data, cy.top_up(by_pin, None, pin="246810").data]
    till, other = Terminal(server).register(cy, di), Terminal(server).register(Person(server, "bo"))
    # This login is on no device, but the credential is.
    cy.tokens = call(server, "POST", "/mobile/auth/login", {"email": "cy", "password": PASSWORD}).data
    paid.append(cy.pay(declined).body["data"])
    cy.pay(shared).data
    di.top_up(shared, None, pin="246810").data
    assert ask(till, shared).refusal == (409, "CONFLICT")

    server.command("device", "revoke", till.id)
    assert [ask(till, signed).data for signed in [early, by_pin, declined]] == paid
    assert {ask(other, signed).refusal for signed in [early, by_pin, declined]} == {(403, "FORBIDDEN")}
    assert cy.call("POST", f"/device/v1/payments/{early['id']}/settle").refusal == (401, "TOKEN_INVALID")


def test_settling_a_payment_that_has_not_come_voids_it_for_good(server):
    cy = Device(server, "cy")
    cy.register().data
    server.command("account", "set-pin", "cy", "--pin-file", "-", stdin="246810")
    till, late = Terminal(server).register(cy), envelope()
    token = cy.approve(late)
    void = {"status": "failed", "message": "The payment never reached the server."}
    assert till.settle(late["id"]).data == void
    for answer in [cy.top_up(late, token), cy.pay(late), cy.top_up(late, None, pin="246810")]:
        assert (answer.refusal, answer.body["data"]) == ((410, "PAYMENT_VOIDED"), void)
    assert cy.call("GET", "/user/topup/" + late["id"]).data == void
    assert (server.balance("cy"), server.payments()) == ("1000.00", [])
    assert till.settle("x" * 129).refusal == (400, "INVALID_REQUEST")

    ((now,),) = sql(server, "SELECT created FROM voided_keys")
    rows = ", ".join(f"('{number}', '{till.id}', {now})" for number in range(999))
    sql(server, f"INSERT INTO voided_keys VALUES {rows}")
    assert (till.settle("another").status, till.settle(late["id"]).data) == (429, void)
    age(server, "voided_keys", 86_400, column="created")
    assert till.settle("another").data == void
