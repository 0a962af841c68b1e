"""The administrator's page without a browser: its guards, its record, and its searches."""

import functools
import json
import os
import pwd
import re
import time

from support.admin_page import ADMIN_PASSWORD, Session, add_administrator, fetch, try_sign_in
from support.backend import Backend
from support.backend_client import PASSWORD, age, connect, login, sql, stored
from support.backend_fleet import Member, chained
from support.backend_keys import new_key
from support.programs import ROOT
from support.receipts import Till, hash_of

pytest_plugins = ["support.backend_stores"]

ENDED, FORBIDDEN = (401, "TOKEN_INVALID"), (403, "FORBIDDEN")
SCRIPTS = "".join(path.read_text() for path in (ROOT / "web/admin").glob("*.js"))
COMMANDS = sorted({*re.findall(r'command: "(.*?)"', SCRIPTS), "receipt release", "receipt decline"})
VIEWS = "session summary devices devices/a payments receipts approvals/a approvals/a/receipt"
VIEWS += " people join-codes activity passkeys sites takings takings/totals takings/csv"


def log(server, *arguments):
    actions = server.command("admin", "log", *arguments)["actions"]
    return [
        tuple(action[name] for name in ["actor", "via", "action", "subject", "details"]) for action in actions
    ]


def test_only_an_administrators_own_page_gets_in(server, tmp_path):
    assert {fetch(server, "GET", path).status for path in ["", "/app.js", "/api/devices"]} == {404}
    assert try_sign_in(server).status == 404
    short = server.failure("admin", "add", "rita", "--password-file", "-", stdin="eleven long")
    assert "at least 12 characters" in short["message"]
    add_administrator(server)
    taken = server.failure("admin", "add", "RITA", "--password-file", "-", stdin=ADMIN_PASSWORD)
    assert taken["code"] == "already_exists"
    for path in (ROOT / "web/admin").iterdir():
        answer = fetch(server, "GET", f"/{path.name}")
        assert answer.body == path.read_bytes()
        assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert fetch(server, "GET", "/absent.js").status == 404

    server.add_account("ana", PASSWORD)
    wrong = [
        try_sign_in(server, *given) for given in [("rita", "wrong"), ("nobody", "wrong"), ("ana", PASSWORD)]
    ]
    assert wrong[0].refusal == (401, "AUTHENTICATION_FAILED")
    assert wrong[0].body == wrong[1].body == wrong[2].body
    assert login(server, "rita", ADMIN_PASSWORD).status == 401
    credentials = {"name": "rita", "password": ADMIN_PASSWORD}
    assert fetch(server, "POST", "/api/session", credentials).refusal == FORBIDDEN

    rita, again = Session(server, " Rita"), Session(server)
    cookie = rita.answer.headers["Set-Cookie"]
    assert re.fullmatch(r"__Host-[\w-]+=[\w-]{43}; Path=/; HttpOnly; Secure; SameSite=Strict", cookie)
    token = rita.headers["Cookie"].split("=")[1]
    assert token not in str(rita.answer.body)
    assert token.encode() not in stored(server) and ADMIN_PASSWORD.encode() not in stored(server)

    for view in VIEWS.split():
        assert fetch(server, "GET", f"/api/{view}").refusal == ENDED
        sibling = rita.headers | {"Sec-Fetch-Site": "same-site"}
        assert fetch(server, "GET", f"/api/{view}", None, sibling).refusal == FORBIDDEN
    assert len(COMMANDS) == 12
    for command in COMMANDS:
        assert rita.perform(command, {"Cookie": None}, subject="a").refusal == ENDED
        for forged in [None, "", again.headers["X-CSRF-Token"]]:
            assert rita.perform(command, {"X-CSRF-Token": forged}, subject="a").refusal == FORBIDDEN
        assert rita.perform(command, {"Sec-Fetch-Site": "cross-site"}, subject="a").refusal == FORBIDDEN
        assert rita.get(command.replace(" ", "/")).status == 405
    preflight = fetch(server, "OPTIONS", "/api/device/revoke", None, {"Origin": "https://other.test"})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (405, None)

    with Backend(tmp_path / "other", database=server.database) as replica:
        assert fetch(replica, "GET", "/api/session", None, rita.headers).data["name"] == "rita"
        assert (
            "Max-Age=0" in fetch(replica, "DELETE", "/api/session", None, rita.headers).headers["Set-Cookie"]
        )
    assert rita.get("session").refusal == ENDED

    for _ in range(2):
        age(server, "admin_sessions", 20 * 60, "used")
        again.get("session").data
    age(server, "admin_sessions", 31 * 60, "used")
    assert again.get("session").refusal == ENDED
    rita = Session(server)
    age(server, "admin_sessions", 12 * 3600, "opened")
    assert rita.get("session").refusal == ENDED

    rita = Session(server)
    assert sql(server, "SELECT count(*) FROM admin_sessions") == [(1,)]
    assert {try_sign_in(server, password="wrong").status for _ in range(10)} == {401}
    assert try_sign_in(server).refusal == (429, "TOO_MANY_ATTEMPTS")
    assert login(server, "rita").status == 401
    server.command("admin", "set-password", "rita", "--password-file", "-", stdin="another long secret")
    assert (rita.get("session").refusal, try_sign_in(server).status) == (ENDED, 401)

    rita = Session(server, password="another long secret")
    add_administrator(server, "sam")
    server.command("admin", "remove", "rita")
    assert [each["name"] for each in server.command("admin", "list")["administrators"]] == ["sam"]
    assert rita.get("session").refusal == ENDED
    server.command("admin", "remove", "sam")
    assert fetch(server, "GET", "").status == 404


def test_a_change_and_its_record_come_together_or_not_at_all(server, monkeypatch):
    monkeypatch.delenv("SUDO_USER", raising=False)
    me = pwd.getpwuid(os.geteuid()).pw_name
    add_administrator(server)
    rita = Session(server)
    rita.perform("roster add", subject="ana", role="manager").data
    code = rita.perform("join-code add", name="Till 7").data["code"]
    device = Member(server).join(code).id
    server.command("device", "list")
    monkeypatch.setenv("SUDO_USER", "sam")
    server.command("roster", "set", "ana", "--role", "operator")
    server.command("device", "lock", device)

    assert rita.perform("roster add", subject="ana").refusal == (409, "CONFLICT")
    assert rita.perform("device revoke", subject="absent").refusal == (404, "NOT_FOUND")
    assert rita.perform("join-code cancel", subject=code).refusal == (404, "NOT_FOUND")
    assert "boss" in rita.perform("roster add", subject="bo", role="boss").message
    assert "colour" in rita.perform("roster add", subject="bo", colour="red").message
    server.failure("roster", "leave", "nobody")
    sql(server, "ALTER TABLE admin_actions RENAME TO away")
    assert rita.perform("device revoke", subject=device).status == 500
    sql(server, "ALTER TABLE away RENAME TO admin_actions")
    assert "revoked" not in rita.get(f"devices/{device}").data["device"]

    assert log(server) == [
        (me, "command", "admin add", "rita", ""),
        ("rita", "page", "sign in", "", ""),
        ("rita", "page", "roster add", "ana", "role=manager"),
        ("rita", "page", "join-code add", "", "name=Till 7"),
        (f"{me} (sudo: sam)", "command", "roster set", "ana", "role=operator"),
        (f"{me} (sudo: sam)", "command", "device lock", device, ""),
    ]
    assert log(server, "ROSTER", "--last", "1") == log(server)[4:5]
    assert rita.all("activity", "action", search="till 7") == ["device lock", "join-code add"]
    assert code.encode() not in stored(server)
    for command in COMMANDS:
        assert "has no command" not in server.failure(*command.split(), "a", "b")["message"]


def test_each_concern_is_found(server):
    add_administrator(server)
    rita = Session(server)
    expected = {}
    for concerns, report in [
        ([], {"queued": 3}),
        ([], {"reader": "cooling", "queued": 4}),
        (["reader"], {"reader": "absent"}),
        (["reader", "unknown", "technician"], {"reader": "failed", "outcomeUnknown": 1, "technicians": 0}),
        (["audit"], {}),
        (["silent"], {}),
    ]:
        member = Member(server).join()
        member.report(**report).data
        expected[member.id] = concerns
        if concerns == ["audit"]:
            entries = chained([{"event": "lock"}] * 3)
            for entry in entries[::2]:
                member.hand_in([entry]).data
    sql(server, f"UPDATE devices SET last_seen = last_seen - 90000000 WHERE id = '{member.id}'")
    sql(server, f"UPDATE device_health SET reported = reported - 90000000 WHERE device = '{member.id}'")
    gapped, stolen = Till(server), Till(server, "bo")
    whole, _, after_gap, held = gapped.receipt(), gapped.receipt(), gapped.receipt(), stolen.receipt()
    server.command("device", "revoke", stolen.id)
    for till, receipt in [(gapped, whole), (gapped, after_gap), (stolen, held)]:
        till.upload(receipt).data
    expected |= {gapped.id: ["chain"], stolen.id: ["held"]}

    assert dict(zip(rita.all("devices"), rita.all("devices", "concerns"), strict=True)) == expected
    assert set(rita.all("devices", filter="attention")) == {name for name in expected if expected[name]}
    assert rita.all("devices", filter="revoked") == [stolen.id]
    assert rita.get("summary").data == {"active": 7, "attention": 6, "queued": 7, "held": 1}
    assert rita.all("receipts", filter="flagged") == [hash_of(after_gap)]
    assert rita.all("receipts", filter="held") == rita.all("receipts", device=stolen.id) == [hash_of(held)]
    assert rita.all("receipts", search=hash_of(whole)) == [hash_of(whole)]


def fill(server, devices, payments):
    """Adds devices called "Till N", and copies of the newest payment."""
    with connect(server) as database, database:
        mark = "?" if isinstance(server.database, os.PathLike) else "%s"
        rows = [
            (f"{n:032x}", point_of(new_key()), f"Till {n}", int(time.time() * 1000)) for n in range(devices)
        ]
        columns = "id, public_key, name, registered, last_seen"
        database.cursor().executemany(
            f"INSERT INTO devices ({columns}) VALUES ({mark}, {mark}, {mark}, 0, {mark})", rows
        )
        same = "account, status, amount, balance_after, members, created, family, "
        same += "credential, client_data, authenticator_data, signature"
        database.execute(
            f"""WITH RECURSIVE counted(n) AS
              (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {payments})
            INSERT INTO payments (id, key, {same}) SELECT 'copy' || n, 'copy' || n, {same}
            FROM counted, (SELECT * FROM payments ORDER BY sequence DESC LIMIT 1) AS newest ORDER BY n"""
        )


def point_of(key):
    numbers = key.public_key().public_numbers()
    return b"\4" + numbers.x.to_bytes(32) + numbers.y.to_bytes(32)


def test_searching_and_paging_a_large_fleet(server, monkeypatch):
    # Letters are signed as the agent signs them, without escapes.
    monkeypatch.setattr(json, "dumps", functools.partial(json.dumps, ensure_ascii=False))
    add_administrator(server)
    rita, till = Session(server), Till(server, "Cashier@example.com")
    odd = '50%_off! O\'Neil \\ "Zoë"'
    old = till.pay(till.envelope(payee="0800OLD", reference=odd)).data["transactionId"]
    usual = till.pay(till.envelope()).data["transactionId"]
    fill(server, devices=3000, payments=21000)
    named = Member(server).join(server.command("join-code", "add", "--name", odd)["code"])

    pages = rita.pages("devices", search="TILL 1")
    found = [(item["name"].lower(), item["id"]) for page in pages for item in page["items"]]
    # Both the till and one of the many are called "till 1".
    assert found == sorted(set(found)) and len(found) == 1112
    assert {page["total"] for page in pages} == {1112} and len(pages[0]["items"]) == 50
    for text in ["%", "_", "!", "'", "\\", "zoë", odd, named.id[4:24]]:
        assert rita.all("devices", search=text) == [named.id], text
    assert rita.all("devices", after="absent") == []

    first = rita.get("payments").data
    second = rita.get("payments", after=first["next"]).data
    assert [item["id"] for item in first["items"] + second["items"]] == [
        f"copy{21000 - n}" for n in range(100)
    ]
    assert [len(page["items"]) for page in rita.pages("payments", search="0800old")] == [0, 1]
    for text in [odd, old]:
        assert rita.all("payments", search=text) == [old], text
    assert rita.all("payments", device=till.id) == rita.all("payments", search="till 1") == [usual, old]
    assert len(rita.get("payments", search="cashier@").data["items"]) == 50
    assert rita.all("payments", search="%") == rita.all("payments", filter="failed") == []
    for query in [{"after": "x"}, {"after": -(2**63)}, {"filter": "odd"}, {"search": "a" * 600}]:
        assert rita.get("payments", **query).refusal == (400, "INVALID_REQUEST")

    for number in range(60):
        rita.perform("roster add", subject=f"p{number:02}").data
    assert rita.all("people", "name") == [f"p{number:02}" for number in range(60)]
    assert rita.get("people", search="P5").data["total"] == 10
