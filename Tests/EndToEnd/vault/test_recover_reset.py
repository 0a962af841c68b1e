"""Getting back in, and starting again."""

import json
from pathlib import Path

from support.accounts import PAYEE, TOPUP, pay
from support.agent import PINS
from support.tpm import both_anchors, tpm_anchor

pytest_plugins = ["support.accounts"]


@both_anchors
def test_recover_adds_a_technician_who_gets_nobodys_items(till, admin_user):
    till.run("secret", "put", "s", stdin="value").ok
    assert till.run("recover", "rescue", new_pin="rescue-pin", user=admin_user).code == "not_permitted"
    assert till.run("recover", "TESS", new_pin="rescue-pin").code == "already_exists"
    assert till.status()["operator"] == "ana"

    assert till.run("recover", "rescue", new_pin="rescue-pin").ok["name"] == "rescue"
    assert till.status()["state"] == "locked"
    till.run("unlock", "rescue", pin="rescue-pin").ok
    assert till.run("secret", "get", "s").code == "not_found"
    assert till.run("operator", "set-pin", "tess", new_pin="for-tess-now").ok["name"] == "tess"
    till.unlock("ana")
    assert till.run("secret", "get", "s", fingers=["ana"]).data == b"value"


@both_anchors
def test_reset_saves_open_payments_and_erases_everything_else(shop, peer, anchor, admin_user):
    pay(shop, id="paid").ok
    peer.fail(TOPUP, drop=True, after=True)
    assert pay(shop, "--field", "note=x", id="open", amount="7.25").code == "outcome_unknown"
    shop.run("key", "create", "k", "--owner", "device", "--proof", "none").ok
    assert shop.run("reset").code == shop.ask("Reset").code == "invalid_request"
    assert shop.run("reset", "--confirm", user=admin_user).code == "not_permitted"
    assert shop.status()["operator"] == "ana"
    old_key, old_database = shop.run("audit", "key").data, shop.database.read_bytes()
    device = shop.status()["vault"]["device"]
    assert shop.reader.command("LIST").split() == ["ana"]

    waiting = shop.begin("verify", "--reason", "Open")
    waiting.wait_for("touch")
    report = shop.run("reset", "--confirm").ok
    assert waiting.ignore_touches().code == "cancelled"
    assert (report["payments_saved"], report["notes"]) == (1, [])
    file = Path(report["payments_file"])
    saved = json.loads(file.read_text())
    expected = {
        "id": "open",
        "state": "outcome_unknown",
        "amount": "7.25",
        "payee": PAYEE,
        "fields": {"note": "x"},
    }
    assert saved.items() >= expected.items() and saved["approvals"] and file.stat().st_mode & 0o077 == 0
    assert saved["idempotency_key"] == peer.requests_to(TOPUP)[-1].headers["Idempotency-Key"]

    assert shop.status()["state"] == "unprovisioned" and shop.reader.command("LIST").split() == []
    assert shop.run("unlock", "ana", pin=PINS["ana"]).code == "unprovisioned"
    assert shop.run("recover", "rescue", new_pin="rescue-pin").code == "unprovisioned"
    if anchor == "tpm":
        assert shop.tpm.handles("nv-index") == []

    shop.set_up()
    assert [person["name"] for person in shop.run("operator", "list").ok["operators"]] == ["tess"]
    assert shop.run("key", "list").ok["keys"] == [] and shop.status()["outbox"]["payments"] == 0
    assert shop.run("audit", "key").data != old_key and file.exists()
    first = shop.run("audit", "show").ok["entries"][0]
    assert first["event"] == "reset" and device in first["detail"]

    shop.stop()
    shop.database.write_bytes(old_database)
    assert shop.start().run("key", "sign", "k").code in ("vault_stale", "vault_unavailable")
    notes = shop.run("reset", "--confirm", "--discard-payments").ok["notes"]
    assert "no payments could be saved" in notes[0] and "chip may still hold" in notes[-1]
    shop.set_up()


def test_reset_erases_nothing_if_the_payments_cannot_be_saved(shop, peer):
    peer.fail(TOPUP, drop=True)
    assert pay(shop).code == "outcome_unknown"
    obstacle = shop.state / f"payments-{shop.status()['vault']['device']}.jsonl"
    obstacle.mkdir()
    assert shop.run("reset", "--confirm").code == "storage_failed"
    shop.unlock("ana")
    assert shop.status()["outbox"]["outcome_unknown"] == 1
    obstacle.rmdir()
    assert shop.run("reset", "--confirm").ok["payments_saved"] == 1


@tpm_anchor
def test_reset_spares_the_payments_of_a_vault_that_only_does_not_open_for_now(shop, peer):
    peer.fail(TOPUP, drop=True)
    assert pay(shop).code == "outcome_unknown"
    shop.tpm.kill()
    call = shop.restart().run("reset", "--confirm")
    assert call.code == "not_permitted" and "--discard-payments" in call.error["message"]
    shop.tpm.start()
    assert shop.run("reset", "--confirm").ok["payments_saved"] == 1
