"""A backend with rows in every table, and the independent clients that can use each row."""

import json
from pathlib import Path
from types import SimpleNamespace

from support.admin_page import Session, add_administrator, try_sign_in
from support.approvals import FeedReader, hand_in, make_token
from support.backend import Backend
from support.backend_client import PASSWORD, login, sha256, sql
from support.backend_fleet import Member, chained, join_code
from support.backend_keys import Person, new_key, own_address, poll
from support.frozen_clients import freeze
from support.receipts import Till
from support.system_bus import wait_until

LISTS = "account payment device key confirmation site roster join-code admin manager order receipt"


def listings(backend):
    lines = [f"{noun} list" for noun in LISTS.split()] + ["device health", "admin log"]
    return {line: backend.command(*line.split()) for line in lines}


def empty_tables(backend):
    names = (
        "SELECT name FROM sqlite_master WHERE type = 'table'"
        if isinstance(backend.database, Path)
        else "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    )
    return [table for (table,) in sql(backend, names) if not sql(backend, f"SELECT 1 FROM {table} LIMIT 1")]


def refund(amount, of):
    return {"action": "refund", "amount": amount, "fields": {"refundOf": of}}


def add_logins(backend, kept):
    for user in ("bo", "guessed", "leaver"):
        backend.add_account(user, PASSWORD)
    for _ in range(9):
        assert login(backend, "guessed", "a guess").status == 401
    bo = kept.bo = Person.ready(backend, "bo")
    bo.approve(bo.initiate().data).data
    bo.reject(bo.initiate().data, {"reason": "Not mine"}).data
    kept.confirmation, kept.login = bo.initiate().data, bo.start_login().data
    kept.newcomer = Person(backend, "bo")
    kept.registration = kept.newcomer.start_registration().data
    kept.revoked = Person.ready(backend, "bo")
    backend.command("key", "revoke", kept.revoked.id)


def add_fleet(backend, kept):
    member = kept.member = Member(backend)
    member.id, member.key = kept.till.id, kept.till.terminal.key
    member.join().report().data
    # A new run of the device ends its other tokens, so the till takes this one.
    started = member.session(member.proof() | {"run": "first"}).data
    member.token = kept.till.terminal.token = started["deviceToken"]
    member.call("POST", "/ledger/compare", {"to": "mark", "payments": []}).data
    kept.code, kept.cancelled = join_code(backend, "--name", "Till 2"), backend.command("join-code", "add")
    backend.command("join-code", "cancel", kept.cancelled["id"])
    backend.command("fleet-key", "rotate")
    kept.revoked_in_advance = Member(backend)
    kept.revoked_in_advance.id = "0" * 32
    backend.command("device", "revoke", kept.revoked_in_advance.id)
    person = backend.command("roster", "add", "Cleo", "--number", "1042")["person"]["id"]
    backend.command("roster", "add", "Lee", "--account", "leaver")
    backend.command("roster", "set", "Lee", "--name", "leaver")
    backend.command("roster", "leave", "leaver")
    rostered = {"event": "rostered", "subject": "op1", "detail": person}
    kept.entries = chained([rostered, {"event": "miss", "method": "finger", "operator": "op1"}])
    member.hand_in(kept.entries).data
    assert member.hand_in(chained([{"event": "lock"}], kept.entries[-1]), key=new_key()).status == 403
    for _ in range(2):
        backend.command("device", "lock", member.id)
    member.acknowledge(member.orders()[0]).data
    kept.spent_proof, kept.fresh_proof = member.proof(), member.proof()
    member.session(kept.spent_proof).data
    add_administrator(backend)
    kept.rita = Session(backend)
    add_administrator(backend, "sam", "--passkey", "required", "--site", "main")
    kept.passkey = Session(backend, "sam").add_passkey()
    assert try_sign_in(backend, "sam", "a guess").status == 401


def add_site(backend, kept):
    backend.command("site", "add", "North", "--roaming", "--managers-enroll", "--account", "guessed")
    backend.command("roster", "add", "1042", "--site", "North=manager")
    kept.north_code = join_code(backend, "--site", "North", "--devices", "2")
    north = Member(backend).join(kept.north_code)
    north.report(passedOver=1).data
    north.call("PUT", "/site/keyring", {"keyring": "ring"}).data
    name = {"person": north.call("GET", "/site").data["people"][0]["person"], "part": "credentials"}
    records = [{"name": name, "tag": "tag", "sealed": "AAAA"}]
    north.call("PUT", "/site/records", {"keyring": sha256(b"ring").hex(), "records": records}).data
    north.call(
        "PUT", "/enrollments", {"people": [{"person": name["person"], "fingers": 1, "pin": True}]}
    ).data


def add_payments(backend, kept):
    till, kept.manager = kept.till, new_key()
    till.add_manager("maya", kept.manager).data
    backend.command("account", "set-pin", "ana", "--pin-file", "-", stdin="246810")
    kept.sale = till.envelope(amount="100.00")
    kept.paid = till.pay(kept.sale).data["transactionId"]
    till.pay(till.envelope(**refund("30.00", kept.paid))).data
    till.send("/user/topup", till.envelope(), pin="246810").data
    till.terminal.settle("void").data
    kept.first, kept.late, after_gap = (till.receipt() for _ in range(3))
    assert [till.outcome(each) for each in (kept.first, after_gap)] == ["completed"] * 2
    kept.failed, kept.held = till.receipt(amount="5000.00"), till.receipt(sealed={"card": "4111"})
    assert till.outcome(kept.failed).startswith("failed")
    backend.command("receipt", "import", "-", stdin=json.dumps(kept.held))
    assert till.outcome(till.receipt(currency="USD")).startswith("failed")
    lost = {"key": "lost", "amount": "1.00", "currency": "NGN", "payee": "0700"}
    till.terminal.call(
        "POST", "/ledger/claims", {"state": "approved", "account": "ana", "unsigned": lost}
    ).data


def add_feed(backend, kept):
    kept.token_key, reader = new_key(), FeedReader(backend)
    hand_in(kept.member, kept.token_key, make_token(kept.member.id, kept.token_key, 1)).data
    reader.news()
    kept.service_token, kept.cursor = reader.token, reader.cursor


def record(sample, database):
    with Backend(sample.folder.parent / "backend", database=database) as backend:
        kept = SimpleNamespace(till=Till(backend))
        add_logins(backend, kept)
        add_fleet(backend, kept)
        add_payments(backend, kept)
        add_site(backend, kept)
        add_feed(backend, kept)
        address = own_address(backend)
        kept.topic = address.removeprefix(backend.url)
        kept.bo.set_push(address).data
        backend.command("alert", "send", "Delivered", "--user", "bo")
        wait_until(lambda: poll(address))
        # These come last, since an approval lasts only a minute.
        kept.challenge, kept.approved = kept.till.user.challenge("auth"), kept.till.envelope()
        kept.token = kept.till.verify(kept.approved).data["verificationToken"]
    backend.command("alert", "send", "Waiting", "--user", "bo")
    # The sample's test gives it another address before there is anything to send.
    kept.webhook = backend.command("webhook", "add", "books", "--url", backend.url + "/none")["secret"]
    assert empty_tables(backend) == [], (
        "give each table a row here, and use it in releases/test_released_backend.py"
    )
    sample.facts["listings"] = listings(backend)
    (sample.folder / "clients.json").write_text(json.dumps(vars(kept), default=freeze))
    sample.keep_database(database)
