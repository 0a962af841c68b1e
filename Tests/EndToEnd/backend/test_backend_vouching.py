"""What the backend lets a device do for the people on its site's roster, and what it refuses."""

import base64
import copy
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from support.admin_page import Session, add_administrator
from support.backend import Backend
from support.backend_client import PASSWORD, Device, call, login, sql
from support.backend_fleet import Member, join_code
from support.backend_keys import bearer
from support.receipts import Till, make_receipt, offline_part
from support.releases import RELEASED, STORES
from support.vouching import Cashier, running

pytest_plugins = ["support.backups", "support.samples"]

FORBIDDEN = (403, "FORBIDDEN")
EARLY = "2026-01-01T00:00:00Z"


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


def held(server):
    return [each["hash"] for each in server.command("receipt", "list", "--held")["receipts"]]


def hand_back(device, sealed):
    device.call("POST", "/roster/changes", {"sealed": sealed}).data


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
    assert ana.hand_in(key, time=EARLY)["status"] == "completed"
    assert "left" in ana.hand_in(key, clockTrusted=False)["message"]
    assert unheard.hand_in(key, time=EARLY)["status"] == "pending"
    for each in held(server):
        assert server.command("receipt", "release", each)["status"] == "completed"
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


def test_a_sites_administrator_releases_only_what_the_site_may_spend_now(server):
    add_administrator(server, "sue", "--site", "south")
    sue, south = Session(server, "sue"), member(server, "south")
    key, norths = receipt_key(south), Cashier(member(server, "north"), "ana").payer["account"]

    def release_newest():
        return sue.perform("receipt release", subject=held(server)[-1])

    dee = Cashier(south, "dee")
    signed = dee.envelope(vouched=None)
    signed["offline"] = offline_part(signed, key, "")
    claim = {"state": "queued", "account": "north", "receipt": make_receipt(dee.key, dee.id, signed)}
    south.call("POST", "/ledger/claims", claim).data
    assert release_newest().refusal == FORBIDDEN
    dee.hand_in(key, vouched=dee.payer | {"account": norths})
    assert release_newest().refusal == FORBIDDEN
    # A key that was kept as evidence of one release proves nothing about the next.
    server.command("receipt", "release", held(server)[-1])
    dee.hand_in(key, vouched=dee.payer | {"account": norths})
    assert release_newest().refusal == FORBIDDEN

    cy = Cashier(south, "cy").ready()
    assert [cy.hand_in(key, counter="7")["status"] for _ in range(3)] == ["completed", "pending", "pending"]
    release_newest().data
    server.command("roster", "set", "cy", "--no-account")
    assert release_newest().refusal == FORBIDDEN
    server.command("roster", "set", "cy", "--account", "cy")
    server.command("roster", "add", "cy", "--site", "north")
    server.command("roster", "leave", "cy", "--site", "south")
    assert release_newest().refusal == FORBIDDEN
    assert [server.balance(user) for user in ("north", "cy")] == ["99.00", "98.00"]


def test_a_device_that_has_settled_a_leaving_cannot_backdate_the_leavers_receipts(server):
    till, south = Till(server, "eve"), Member(server)
    south.id, south.key = till.id, till.terminal.key
    till.terminal.token = running(south.join(join_code(server, "--site", "south"))).token
    cy = Cashier(south, "cy").ready()
    server.command("roster", "add", "cy", "--site", "north")
    server.command("roster", "add", "eve", "--site", "north", "--site", "south")
    before = south.roster()["version"]
    for name in ("cy", "eve"):
        server.command("roster", "leave", name, "--site", "south")
    after = south.roster()["version"]
    # A key that a password registered is its owner's, whoever the envelope says it is.
    assert "owner left" in till.outcome(till.receipt(operator="dee", time="2999-01-01T00:00:00Z"))

    for roster, queued, status in [
        (before, 0, "completed"),
        (after, 2, "completed"),
        (after, 0, "pending"),
        (before, 2, "pending"),
    ]:
        south.report(roster=roster, queued=queued).data
        assert cy.hand_in(till.backend_key, time=EARLY)["status"] == status
        assert till.upload(till.receipt(operator="dee", time=EARLY)).data["status"] == status
    add_administrator(server, "sue", "--site", "south")
    sue = Session(server, "sue")
    assert [sue.perform("receipt release", subject=each).refusal for each in held(server)] == [FORBIDDEN] * 5


def test_a_site_cannot_take_a_persons_account(server):
    server.command("roster", "set", "cy", "--name", "Cy Lima")
    for user in ("cy", "dee"):
        assert "belongs to" in server.failure("site", "set", "south", "--account", user)["message"]
    server.command("roster", "leave", "dee")
    assert "leaver's" in server.failure("site", "add", "east", "--account", "dee")["message"]
    assert login(server, "dee").refusal == (403, "ACCOUNT_DISABLED")
    server.command("site", "set", "south", "--account", "north")


def test_paying_without_a_password_can_be_withdrawn(server):
    server.command("roster", "set", "cy", "--account", "spare")
    cy = Cashier(member(server, "south"), "cy").ready()
    assert "not both" in server.failure("roster", "set", "cy", "--account", "cy", "--no-account")["message"]
    assert not server.command("roster", "set", "cy", "--no-account")["person"].get("vouched")
    assert cy.call("GET", "/biometric/auth/options").status == 401
    assert cy.try_login().refusal == FORBIDDEN
    login(server, "spare").data
    server.command("roster", "leave", "cy")
    assert login(server, "spare").refusal == (403, "ACCOUNT_DISABLED")


def test_links_and_leavers_come_back_after_a_restore(server, back_up):
    south = member(server, "south")
    cy, key = Cashier(south, "cy").ready(), receipt_key(south)
    backup = back_up(server)
    for user in ("late", "shop"):
        server.add_account(user, PASSWORD, "NGN", "100.00")
    server.command("roster", "set", "dee", "--account", "late")
    server.command("roster", "leave", "cy")
    people = south.sealed_changes()
    server.command("site", "set", "south", "--account", "shop")
    site = south.sealed_changes()

    backup.restore()
    server.add_account("late", PASSWORD, "NGN", "100.00")
    hand_back(south, people)
    assert cy.hand_in(key, time=EARLY)["status"] == "completed"
    dee = Cashier(south, "dee").ready()
    dee.pay(dee.envelope()).data

    # The site's account has not been added again, and her own must not take its place.
    hand_back(south, site)
    assert dee.try_login().refusal == Cashier(south, "dee").try_login().refusal == FORBIDDEN
    server.add_account("shop", PASSWORD, "NGN", "100.00")
    dee = Cashier(south, "dee").ready()
    dee.pay(dee.envelope()).data
    assert [server.balance(user) for user in ("cy", "late", "shop")] == ["99.00"] * 3
