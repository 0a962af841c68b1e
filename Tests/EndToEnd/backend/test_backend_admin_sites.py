"""Administrators who have only some sites, without a browser."""

import json
import re
from types import SimpleNamespace

import pytest

from support.admin_page import Session, add_administrator, try_sign_in
from support.backend import Backend
from support.backend_client import PASSWORD
from support.backend_fleet import Member
from support.programs import ROOT
from support.receipts import Till, hash_of

pytest_plugins = ["support.backend_stores"]

UNSEEN, FORBIDDEN = (404, "NOT_FOUND"), (403, "FORBIDDEN")
SOURCES = ROOT / "Sources/Server/BackendServer/AdminPage"
# They are read from the code, so that a new view or action cannot be left out here.
VIEWS = re.findall(r'\("([a-z*/-]+)", (?:list|\{)', (SOURCES / "AdminPage.swift").read_text())
ACTIONS = re.findall(r'PageAction\(\s*(?:command: )?"(.*?)"', (SOURCES / "PageAction.swift").read_text())


def open_shop(server, rita, name, number):
    """A site with a person, an open join code, and a till that has a payment and a held receipt."""
    rita.perform("site add", subject=name).data
    site = next(one["id"] for one in rita.get("sites").data["items"] if one["name"] == name)
    rita.perform("roster add", subject=f"{name} clerk", number=number, site=site).data
    till, member = Till(server, f"{name.lower()}-account"), Member(server)
    member.id, member.key = till.id, till.terminal.key
    member.join(rita.perform("join-code add", site=site, name=f"{name} till").data["code"]).report(
        queued=3
    ).data
    till.terminal.token = member.token
    held = till.receipt()
    server.command("receipt", "import", "-", stdin=json.dumps(held))
    rita.perform("device lock", subject=till.id).data
    return SimpleNamespace(
        site=site,
        till=till,
        device=till.id,
        key=till.enrollment,
        payment=till.pay(till.envelope()).data["transactionId"],
        held=hash_of(held),
        code=rita.perform("join-code add", site=site, devices="3").data["id"],
        person=rita.all("people", site=site)[0],
    )


@pytest.fixture
def fleet(tmp_path, database):
    """rita has the whole fleet, and nora only North."""
    with Backend(tmp_path, database=database) as server:
        add_administrator(server)
        rita = Session(server)
        north, south = open_shop(server, rita, "North", "1"), open_shop(server, rita, "South", "2")
        add_administrator(server, "nora", "--site", "north")
        yield SimpleNamespace(
            server=server, rita=rita, nora=Session(server, "nora"), north=north, south=south
        )


def attempts(shop):
    """For each action, a request about that shop."""
    at_site = {"subject": shop.person, "site": shop.site}
    return {
        "receipt release": {"subject": shop.held},
        "receipt decline": {"subject": shop.held},
        "device lock": {"subject": shop.device},
        "key revoke": {"subject": shop.key},
        "device revoke": {"subject": shop.device},
        "site set": {"subject": shop.site, "managers-enroll": "yes"},
        "roster add": {"subject": "Newcomer", "site": shop.site},
        "roster set": at_site | {"role": "manager", "name": "Renamed"},
        "roster leave": at_site,
        "join-code add": {"site": shop.site},
        "join-code cancel": {"subject": shop.code},
    }


def test_nothing_of_another_site_is_shown_or_changed(fleet):
    server, rita, nora, north, south = fleet.server, fleet.rita, fleet.nora, fleet.north, fleet.south
    stray = Till(server, "unjoined-account")
    stray.pay(stray.envelope()).data
    assert try_sign_in(server, "rita", "a guess").status == 401
    hidden = [
        "south",
        "unjoined",
        stray.id,
        *(value for value in vars(south).values() if isinstance(value, str)),
    ]

    assert len(VIEWS) >= 11
    for view in VIEWS:
        if "*" in view:
            own, *others = (
                [north.device, south.device, stray.id]
                if "devices" in view
                else [north.payment, south.payment, south.held]
            )
            assert nora.get(view.replace("*", own)).status == 200
            absent = nora.get(view.replace("*", "absent"))
            for other in others:
                assert rita.get(view.replace("*", other)).status == 200
                assert (absent.refusal, nora.get(view.replace("*", other)).body) == (UNSEEN, absent.body)
            continue
        for query in [{}, {"search": "south"}, {"site": south.site}, {"device": south.device}]:
            answer = nora.get(view, **query)
            # The takings refuse another site's name, and their export is no JSON.
            shown = (str(answer.body) if "takings" in view else json.dumps(answer.data)).lower()
            assert [word for word in hidden if word.lower() in shown] == [], (view, query)
        if view not in ("summary", "takings/totals", "takings/csv"):
            assert 0 < len(nora.all(view)) < len(rita.all(view)), view
    assert nora.get("summary").data == {"active": 1, "attention": 1, "queued": 3, "held": 1}
    assert set(nora.all("activity", "action")) == {"roster add", "join-code add", "device lock", "sign in"}
    assert nora.all("activity", "actor", search="sign") == ["nora"]

    assert {*attempts(south), "site add"} == set(ACTIONS)
    before = server.command("admin", "log")
    for action, form in attempts(south).items():
        assert nora.perform(action, **form).refusal == UNSEEN, action
    assert nora.perform("site add", subject="East").refusal == FORBIDDEN
    assert nora.perform("device revoke", subject="0" * 32).refusal == UNSEEN
    assert server.command("admin", "log") == before
    for action, form in attempts(north).items():
        assert nora.perform(action, **form).status == (409 if action == "receipt decline" else 200), action

    server.command("admin", "set", "nora", "--site", "South")
    assert nora.all("devices") == [south.device]
    assert "Newcomer" not in str(nora.get("activity").data)
    server.command("admin", "set", "nora", "--all-sites")
    assert len(nora.all("devices")) == 3


def test_nothing_reaches_another_site_by_way_of_a_person_or_an_account(fleet):
    server, nora, north, south = fleet.server, fleet.nora, fleet.north, fleet.south
    server.add_account("customer", PASSWORD)
    server.command("roster", "add", "Both", "--number", "3", "--site", "North", "--site", "South=manager")
    both = {"subject": nora.all("people", search="both")[0], "site": north.site}
    clerk = {"subject": north.person, "site": north.site}
    lost = {"key": "lost", "amount": "1.00", "currency": "NGN", "payee": "0700"}
    claim = {"state": "approved", "account": "customer", "unsigned": lost}
    north.till.terminal.call("POST", "/ledger/claims", claim).data
    (claimed,) = set(nora.all("receipts", filter="held")) - {north.held}
    before = server.command("admin", "log")

    for action, form in [
        ("roster add", {"subject": "South clerk", "site": north.site}),
        ("roster add", {"subject": "South clerk", "number": "002", "site": north.site}),
        ("roster add", {"subject": "2", "site": north.site}),
        ("roster add", {"subject": south.person, "site": north.site}),
        ("roster add", {"subject": "Other", "number": "2", "site": north.site}),
        ("roster add", {"subject": "Customer", "site": north.site}),
        ("roster add", {"subject": "Other", "account": "customer", "site": north.site}),
        ("roster set", clerk | {"name": "customer"}),
        ("roster set", clerk | {"number": "2"}),
        ("roster set", clerk | {"account": "customer"}),
        ("roster set", both | {"name": "Renamed"}),
        ("roster set", both | {"number": "4"}),
        ("site set", {"subject": north.site, "account": "customer"}),
        ("site set", {"subject": north.site, "roaming": "yes"}),
        ("site set", {"subject": north.site, "name": south.site}),
        ("receipt release", {"subject": claimed}),
    ]:
        answer = nora.perform(action, **form)
        assert answer.refusal == FORBIDDEN and "South" not in answer.message, form
    for action, form in [
        ("roster leave", {"subject": both["subject"]}),
        ("roster leave", both | {"site": south.site}),
        ("roster leave", {"subject": "South clerc", "site": north.site}),
        ("roster set", {"subject": both["subject"], "role": "technician"}),
        ("roster set", both | {"site": "South=technician"}),
        ("roster set", {"subject": south.person, "site": north.site, "role": "manager"}),
        ("join-code add", {"name": "Till"}),
    ]:
        assert nora.perform(action, **form).refusal == UNSEEN, form
    assert server.command("admin", "log") == before

    nora.perform("roster add", subject="South clerk", number="5", site=north.site).data
    nora.perform("roster set", **both, role="technician").data
    nora.perform("roster leave", **both).data
    people = server.command("roster", "list", "--site", "South")["people"]
    assert [(one["name"], one["role"], "left" in one) for one in people] == [
        ("South clerk", "operator", False),
        ("Both", "manager", False),
    ]
    last = server.command("admin", "log", "--last", "1")["actions"][0]
    assert (last["actor"], last["subject"], last["details"]) == ("nora", "Both", "site=North")
