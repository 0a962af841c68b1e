"""`payment list`: filters, totals by the time of sale and CSV; and naming a payment by the app's own id."""

import csv
import http.client
import io
import json
import subprocess

import pytest
from selenium.webdriver.support.select import Select

from support.accounts import pay, payment, sign_in
from support.admin_page import ADMIN_PASSWORD, Session, add_administrator
from support.approvals import FeedReader
from support.backend import PROGRAM
from support.backend_client import sql
from support.backend_stores import only_sqlite
from support.offline import OFFLINE, drain, outbox, queue
from support.receipts import Till, envelope_of, hash_of
from support.takings import multiply, sell_on_days

pytest_plugins = ["support.accounts", "support.backend_stores", "support.browser"]


def listed(server, *flags):
    return [each["reference"] for each in server.command("payment", "list", *flags)["payments"]]


def text(server, *flags):
    return subprocess.check_output(
        [PROGRAM, "payment", "list", "--database", server.database, *flags]
    ).decode()


def refund(till, name, **changes):
    return till.pay(till.envelope(action="refund", reference="back", fields={"refundOf": name}, **changes))


def test_totals_go_by_the_time_of_sale_in_the_zone_for_each_currency(server):
    north, south = sell_on_days(server)
    days = ("--from", "2026-03-28", "--to", "2026-03-29")
    assert listed(server, *days) == ["summer", "euros", "eve", "midnight", "back", "too much"]
    berlin = (*days, "--time-zone", "Europe/Berlin")
    assert [line.split() for line in text(server, *berlin, "--totals").splitlines()[1:]] == [
        ["2026-03-28", "NGN", "1", "10.00", "0", "0.00", "10.00", "0"],
        ["2026-03-29", "EUR", "1", "7.50", "0", "0.00", "7.50", "0"],
        ["2026-03-29", "NGN", "1", "20.00", "1", "4.00", "16.00", "1"],
        ["all", "EUR", "1", "7.50", "0", "0.00", "7.50", "0"],
        ["all", "NGN", "2", "30.00", "1", "4.00", "26.00", "1"],
    ]
    assert "2026-03-29T00:00:00+01:00" in text(server, *berlin)
    assert listed(server, *days, "--time-zone", "+01:00")[0] == "summer" and "summer" not in listed(
        server, *berlin
    )
    assert listed(server, "--from", "2026-03-29T00:00:00+01:00", "--to", "2026-03-29T08:00:00Z") == [
        "midnight"
    ]
    for flags in (("--site", "south"), ("--device", south.id), ("bo",), ("--id", "euros")):
        assert listed(server, *flags) == ["euros"]
    assert listed(server, "--site", "south", "--device", north.id) == []

    # A time that cannot be right gives way to the arrival, which also dates every online payment.
    for time in ("1970-01-01T00:10:00Z", "2999-01-01T00:00:00Z"):
        north.upload(north.receipt(time=time)).data
    north.pay(north.envelope(time="2026-03-28T12:00:00Z")).data
    assert [each["soldAt"] == each["time"] for each in server.payments()] == [False] * 6 + [True] * 3

    for flags, cause in [
        (("--time-zone", "UTC+1"), "not a time zone"),
        (("--time-zone", "../../../etc/localtime"), "not a time zone"),
        (("--time-zone", "Europe"), "not a time zone"),
        (("--from", "29.03.2026"), "not a date"),
        (("--from", "2026-03-30", "--to", "2026-03-29"), "ends before"),
        (("--site", "suoth"), 'Did you mean "south"'),
        (("--csv",), "neither --json"),
    ]:
        assert cause in server.failure("payment", "list", *flags)["message"]


@only_sqlite
def test_the_csv_keeps_text_as_text_and_adds_up(server):
    till = Till(server)
    payees = ["=cmd|' /C calc'!A0", "08012345678", "+15550100", 'Ünal, "the" baker', "a;@SUM(1)"]
    for number, payee in enumerate(payees):
        till.pay(till.envelope(payee=payee, reference=f"1e{number}")).data
    refund(till, "1e1", payee=payees[1], amount="2.50").data
    assert till.pay(till.envelope(amount="5000.00")).status == 402
    export = text(server, "--csv")
    assert export.startswith("\ufeffsold_at,") and export.endswith("\r\n")
    rows = list(csv.DictReader(io.StringIO(export[1:]), strict=True))
    kept = ["'" + payees[0], "'08012345678", "'+15550100", payees[3], "a;'@SUM(1)"]
    assert [row["payee"] for row in rows[:5]] == kept and rows[0]["reference"] == "'1e0"
    assert [row["net"] for row in rows] == ["10.00"] * 5 + ["-2.50", "0"]
    assert all(None not in row and None not in row.values() for row in rows)


@only_sqlite
def test_the_csv_and_the_page_hide_fields_that_may_be_sensitive(server):
    till = Till(server)
    old = till.pay(till.envelope(fields={"card": "5399838312340000"}, screened=None)).data["transactionId"]
    till.pay(till.envelope()).data
    rows = csv.DictReader(io.StringIO(text(server, "--csv")))
    assert [row["fields"] for row in rows] == ["card: [hidden]", "productCode: AIRTIME"]
    add_administrator(server)
    assert Session(server).get(f"approvals/{old}").data["envelope"]["fields"] == {"card": "[hidden]"}


def test_a_receipt_that_is_declined_before_it_is_posted_is_listed_counted_and_fed(server):
    till, reader, day = Till(server), FeedReader(server), {"time": "2026-03-28T12:00:00Z"}
    euros = till.receipt(reference="euros", currency="EUR", **day)
    for _ in range(2):
        assert till.outcome(euros).startswith("failed")
    assert listed(server) == ["euros"]
    paid = till.envelope(reference="paid")
    till.pay(paid).data
    till.terminal.settle("void").data
    till.upload(till.receipt(reference="void", id="void", **day)).data
    till.upload(till.receipt(reference="taken", id=paid["id"], amount="1.00", **day)).data
    server.command("receipt", "import", "-", stdin=json.dumps(till.receipt(reference="held", **day)))
    assert "held" not in listed(server)
    server.command("receipt", "decline", "held")

    names, events = ["euros", "paid", "void", "taken", "held"], reader.news()
    assert listed(server) == listed(server, "ana") == listed(server, "--device", till.id) == names
    assert [event["data"] for event in events] == server.payments()
    assert [event["type"] == "payment.failed" for event in events] == [name != "paid" for name in names]
    assert (events[0]["data"]["id"], events[0]["data"]["user"]) == (hash_of(euros), "ana")
    totals = server.command("payment", "list", "--from", "2026-03-28", "--to", "2026-03-28")["totals"]
    assert [(each["currency"], each["net"], each["declined"]) for each in totals] == [
        ("EUR", "0.00", 1),
        ("NGN", "0.00", 3),
    ]
    rows = csv.DictReader(io.StringIO(text(server, "--csv")))
    assert [row["net"] for row in rows] == ["0", "10.00", "0", "0", "0"]
    assert envelope_of(server.command("receipt", "show", paid["id"])["receipt"])["reference"] == "paid"
    assert server.balance("ana") == "990.00"


def test_a_long_list_has_each_payment_once(server):
    till = Till(server)
    till.pay(till.envelope()).data
    multiply(server, 2100)
    result = server.command("payment", "list")
    assert len({each["id"] for each in result["payments"]}) == len(result["payments"]) == 2101
    assert result["totals"][0]["net"] == "21010.00"
    add_administrator(server)
    rita = Session(server)
    assert rita.all("takings") == [each["id"] for each in result["payments"]]
    assert rita.get("takings/csv").body.decode() == text(server, "--csv")

    # An export that cannot be finished must not pass for a whole one.
    sql(server, "UPDATE payments SET status = 'damaged' WHERE id = 'copy1500'")
    with pytest.raises(http.client.IncompleteRead):
        rita.get("takings/csv")


def test_an_administrator_gets_only_their_own_sites_takings(server):
    north, _ = sell_on_days(server)
    stray = Till(server, "cleo")
    stray.pay(stray.envelope()).data
    add_administrator(server, "sam", "--site", "south")
    sam = Session(server, "sam")
    assert sam.all("takings", "reference") == ["euros"]
    assert [line["net"] for line in sam.get("takings/totals").data["totals"]] == ["7.50"]
    assert sam.get("takings/csv").body.decode() == text(server, "--csv", "--site", "south")
    for path in ("takings", "takings/totals", "takings/csv"):
        for query in ({"site": "north"}, {"site": "nroth"}, {"device": north.id}, {"device": stray.id}):
            assert sam.get(path, **query).message == "There is no such thing at your sites."


@only_sqlite
def test_the_page_filters_adds_up_and_exports(server, browser):
    sell_on_days(server)
    add_administrator(server)
    browser.open(f"http://127.0.0.1:{server.port}/admin/#/takings?from=2026-03-28&to=2026-03-29&zone=UTC")
    browser.type("[name=name]", "rita")
    browser.type("[name=password]", ADMIN_PASSWORD + "\n")
    browser.find("tr", "66.00")
    browser.type("[name=zone]", "Europe/Berlin\n")
    browser.find("tr", "26.00")
    browser.find(".list tr", "2026-03-29 00:00:00")
    Select(browser.find("[name=site]")).select_by_visible_text("north")
    browser.click("button", "Show")
    browser.gone("tr", "EUR")
    browser.click("a", "Export CSV")
    flags = ("--from", "2026-03-28", "--to", "2026-03-29", "--time-zone", "Europe/Berlin", "--site", "north")
    assert browser.downloaded("payments.csv").decode() == text(server, "--csv", *flags)
    browser.type("[name=zone]", "Berlin\n")
    browser.find("[role=alert]", "is not a time zone")


def test_the_backend_finds_a_payment_by_the_apps_id_unless_it_is_ambiguous(server):
    till = Till(server)

    def sell(reference, device=till.id, **changes):
        return till.pay(till.envelope(reference=reference, device=device, **changes))

    def shown(*name):
        return envelope_of(server.command("receipt", "show", *name)["receipt"])

    own, other = sell("s1").data["transactionId"], Till(server, "bo")
    assert shown("s1")["reference"] == "s1"
    other.pay(other.envelope(reference="s1")).data
    message = server.failure("receipt", "show", "s1")["message"]
    assert "ambiguous" in message and own in message and other.id in message
    assert shown("s1", "--device", other.id)["device"] == other.id
    refund(till, "s1").data
    assert server.payments()[-1]["refundOf"] == own

    # The same account pays on other tills.
    for device in ("till-2", "till-3"):
        sell("s2", device).data
    assert "2 top-ups of this account have the app's id" in refund(till, "s2", device="till-4").message
    refund(till, "s2", device="till-3").data
    sell("s3", "till-2").data
    assert sell("s3", "till-3", amount="5000.00").status == 402
    assert "no completed top-up" in refund(till, "s3", device="till-3").message
    refund(till, "s3", device="till-4").data

    server.command("receipt", "import", "-", stdin=json.dumps(other.receipt(reference="held")))
    assert shown("held")["reference"] == "held"
    assert server.command("receipt", "release", "held")["status"] == "completed"


def test_a_refund_by_the_apps_id_waits_for_a_sale_that_is_held(server):
    def hold(maker, reference):
        server.command("receipt", "import", "-", stdin=json.dumps(maker.receipt(reference=reference)))

    def waits(name, **changes):
        answer = till.verify(till.envelope(action="refund", fields={"refundOf": name}, **changes))
        return answer.status != 200 and answer.refusal == (409, "TOP_UP_PENDING")

    till, stranger = Till(server), Till(server, "bo")
    till.pay(till.envelope(reference="s1", device="till-2")).data
    hold(stranger, "s1")
    assert not waits("s1")
    hold(till, "s1")
    hold(till, "s2")
    assert waits("s1") and waits("s2") and waits("s2", device="till-3")
    assert not waits("s1", device="till-2")

    back = till.receipt(reference="back", action="refund", fields={"refundOf": "s1"})
    assert "so is the top-up" in till.outcome(back)
    assert "Decide on that first" in server.failure("receipt", "release", "back")["message"]
    server.command("receipt", "release", "s1", "--device", till.id)
    assert server.command("receipt", "release", "back")["status"] == "completed"
    _, sale, refunded = server.payments()
    assert refunded["refundOf"] == sale["id"]


def test_a_refund_on_the_device_names_its_sale_by_the_apps_id(connect, own_backend):
    def refund_of(name):
        return "--action", "refund", "--field", f"refundOf={name}"

    agent = connect(own_backend, **OFFLINE)
    sign_in(agent).ok
    own_backend.command("account", "set-pin", "ana@example.com", "--pin-file", "-", stdin="246810")
    pay(agent, "--field", "table=4", id="signed").ok
    agent.run(*payment(id="by PIN"), "--server-pin-file", agent.scratch_file("246810")).ok
    for name in ("signed", "by PIN"):
        first = pay(agent, *refund_of(name), id=f"back {name}").ok
        assert agent.run(*payment(id=f"back {name}"), *refund_of(name)).ok == first

    own_backend.stop()
    queue(agent, id="queued").ok
    assert agent.run(*payment(id="too soon"), *refund_of("queued")).code == "busy"
    queue(agent, *refund_of("queued"), id="back queued").ok
    own_backend.restart()
    drain(agent)
    assert {entry["outcome"] for entry in outbox(agent).values()} == {"approved"}
    assert own_backend.balance("ana@example.com") == "100.00"
    signed = [event["data"] for event in FeedReader(own_backend).news() if "envelope" in event["data"]]
    assert all("receipt" in each for each in signed)
