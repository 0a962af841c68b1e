"""What the backend lets a device do for the people on its site's roster, and what it refuses."""

import base64
import copy
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from support.backend import Backend
from support.backend_client import PASSWORD, Device, call, login, sql
from support.backend_fleet import Member, join_code
from support.backend_keys import bearer
from support.releases import RELEASED, STORES
from support.vouching import Cashier, running

pytest_plugins = ["support.backend_stores", "support.samples"]

FORBIDDEN = (403, "FORBIDDEN")


@pytest.fixture
def server(tmp_path, database):
    """The site north pays from its own account, and at south people pay from theirs."""
    with Backend(tmp_path, database=database) as running:
        for user in ("north", "cy", "dee", "spare"):
            running.add_account(user, PASSWORD, "NGN", "100.00")
        running.command("site", "add", "north", "--account", "north")
        running.command("site", "add", "south")
        for name in ("ana", "bo"):
            running.command("roster", "add", name, "--site", "north")
        running.command("roster", "add", "cy", "--site", "south", "--account", "cy")
        running.command("roster", "add", "dee", "--site", "south")
        yield running


def member(server, site):
    return running(Member(server).join(join_code(server, "--site", site)))


def receipt_key(device):
    point = base64.b64decode(device.call("GET", "/receipt-key").data["publicKey"])
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def test_the_roster_decides_who_uses_which_account_on_which_device(server):
    north, south = member(server, "north"), member(server, "south")
    ana, cy, dee = Cashier(north, "ana").ready(), Cashier(south, "cy").ready(), Cashier(south, "dee")
    for each in (ana, cy):
        each.pay(each.envelope()).data
    assert [server.balance(user) for user in ("north", "cy")] == ["99.00", "99.00"]

    # An account of her name is no link, and she gets no further by knowing its id.
    assert dee.payer["account"] == ""
    options = call(
        server, "GET", "/biometric/register/options", None, bearer(login(server, "dee").data["accessToken"])
    )
    own = base64.urlsafe_b64decode(options.data["user"]["id"] + "==").decode()
    server.command("roster", "set", "dee", "--name", "dee-2")
    nameless = Member(server).join(join_code(server, "--site", "north"))
    for person, how in [
        (dee, {"account": own}),
        (dee, {"account": cy.payer["account"]}),
        (cy, {"account": ana.payer["account"]}),
        (ana, {"member": south}),
        (cy, {"member": north}),
        (ana, {"member": nameless}),
    ]:
        assert person.try_login(**how).refusal == person.try_key(**how).refusal == FORBIDDEN

    # The link does not follow a name to another site.
    server.command("site", "add", "east")
    server.command("roster", "add", "cy", "--site", "east")
    assert Cashier(member(server, "east"), "cy").try_login(account=cy.payer["account"]).refusal == FORBIDDEN

    server.command("roster", "set", "cy", "--account", "spare")
    assert cy.call("GET", "/biometric/auth/options").status == 401
    assert cy.try_login().refusal == FORBIDDEN
    assert "this account" in cy.hand_in(receipt_key(south))["message"]

    # A second machine from the device's disk is found out when the first speaks again.
    clone = running(copy.copy(north), "copy")
    cloned = Cashier(clone, "bo").ready()
    running(north)
    assert cloned.call("GET", "/biometric/auth/options").status == 401
    assert cloned.try_login(running(clone, "copy")).refusal == FORBIDDEN
    ana.try_login(running(north)).data

    server.command("device", "revoke", north.id)
    assert ana.call("GET", "/biometric/auth/options").status == 401
    assert ana.try_login().refusal == ana.try_key().refusal == (403, "DEVICE_REVOKED")
    assert Cashier(member(server, "north"), "bo").ready()


def test_a_vouched_login_only_pays_as_its_person_on_its_device(server):
    one, two = member(server, "north"), member(server, "north")
    ana, bo, ana_there = (Cashier(*each).ready() for each in [(one, "ana"), (one, "bo"), (two, "ana")])
    server.command("account", "set-pin", "north", "--pin-file", "-", stdin="246810")
    key = server.command("key", "list")["keys"][1]["id"]
    for method, path in [
        ("GET", "/biometric/register/options"),
        ("POST", "/biometric/register/verify"),
        ("GET", "/biometric/enrollments"),
        ("DELETE", "/biometric/enrollments/" + key),
        ("POST", "/auth/devices/register/challenge"),
        ("GET", "/auth/devices"),
        ("DELETE", "/auth/devices/" + key),
        ("POST", "/auth/confirmation/initiate"),
        ("POST", "/device/v1/register"),
    ]:
        assert ana.call(method, path, {}).refusal == FORBIDDEN, path
    assert ana.call("POST", "/device/v1/keys", {}).status == 401
    assert "refreshToken" not in ana.tokens
    assert ana.top_up(ana.envelope(), None, pin="246810").refusal == FORBIDDEN

    for changes in [
        {"operator": "bo", "approver": "bo"},
        {"approver": "bo"},
        {"vouched": bo.payer},
        {"vouched": None},
        {"device": two.id},
    ]:
        assert ana.verify(ana.assertion(ana.envelope(**changes))).refusal == (403, "VERIFICATION_FAILED")
        if "device" not in changes:
            assert "names another" in ana.hand_in(receipt_key(one), **changes)["message"]
    owner = Device.__new__(Device)
    owner.backend, owner.tokens = server, login(server, "north").data
    for other in (bo, ana_there, owner):
        assert other.verify(ana.assertion(ana.envelope())).refusal == (404, "DEVICE_NOT_REGISTERED")
        signed = ana.envelope()
        assert other.top_up(signed, ana.approve(signed)).refusal == (403, "APPROVAL_INVALID")
    assert ana.try_key(person=bo.payer["person"]).refusal == ana.try_key(two).refusal == (409, "CONFLICT")
    assert server.balance("north") == "100.00"

    ana.pay(ana.envelope()).data
    seen = [len(each.call("GET", "/user/purchases").data["purchases"]) for each in (bo, ana_there, owner)]
    assert seen == [1, 0, 1]


def test_a_leaver_stops_and_the_sites_account_goes_on(server):
    till = member(server, "north")
    server.command("roster", "add", "north", "--site", "north")
    ana, bo, unheard = Cashier(till, "ana").ready(), Cashier(till, "bo").ready(), Cashier(till, "ana")
    for name in ("ana", "north"):
        server.command("roster", "leave", name)
    assert ana.call("GET", "/biometric/auth/options").status == 401
    assert ana.try_login().refusal == FORBIDDEN
    key = receipt_key(till)
    assert ana.hand_in(key, time="2026-01-01T00:00:00Z")["status"] == "completed"
    assert "left" in ana.hand_in(key, clockTrusted=False)["message"]
    assert unheard.hand_in(key, time="2026-01-01T00:00:00Z")["status"] == "pending"
    for held in server.command("receipt", "list", "--held")["receipts"]:
        assert server.command("receipt", "release", held["hash"])["status"] == "completed"
    bo.pay(bo.envelope()).data
    login(server, "north").data
    assert server.balance("north") == "96.00"


@pytest.mark.parametrize(
    ("archive", "database"),
    [(RELEASED / "0.2.0" / f"backend-{store}.tar.xz", store) for store in STORES.values()],
    indirect=["database"],
    ids=STORES.values(),
)
def test_a_link_from_before_vouching_counts_only_once_it_is_set_again(database, sample, folder):
    old = SimpleNamespace(database=sample.restore_database(database))
    ((account,),) = sql(old, "SELECT id FROM accounts WHERE name = 'bo'")
    sql(old, f"UPDATE people SET account = '{account}' WHERE name = 'Cleo'")
    with Backend(folder / "backend", database=database) as server:
        till = member(server, "main")
        server.command("roster", "set", "Cleo", "--role", "manager")
        assert Cashier(till, "Cleo").try_login(account=account).refusal == FORBIDDEN
        assert server.command("roster", "set", "Cleo", "--account", "bo")["person"]["vouched"]
        assert Cashier(till, "Cleo").ready().payer["account"] == account


def test_a_new_password_ends_the_old_one_and_its_logins(server):
    before = Device(server, "eve")
    server.command("account", "set-password", "eve", "--password-file", "-", stdin="another one\n")
    assert before.call("GET", "/user/purchases").status == login(server, "eve").status == 401
    login(server, "eve", "another one").data
    failure = server.failure("account", "set-password", "eve", "--password-file", "-", stdin="")
    assert "empty" in failure["message"]
