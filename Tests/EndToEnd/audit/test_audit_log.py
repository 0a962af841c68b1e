"""What the audit log records, and how it is read."""

import base64
import csv
import hashlib
import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

from support import crypto
from support.accounts import PASSWORD, pay, sign_in, token
from support.agent import PINS
from support.stock import copy_database

pytest_plugins = ["support.accounts"]

OPEN = ("--owner", "device", "--proof", "none")


def shown(agent, *flags):
    return agent.run("audit", "show", *flags).ok["entries"]


def test_a_working_day_is_all_there_with_no_name_and_no_secret(connect, peer, app_user, admin_user):
    till = connect(peer, colleague="bo")
    sign_in(till).ok
    access_token = token(till)
    pay(till).ok
    till.run("secret", "put", "door", stdin="the-door-code", user=app_user).ok
    till.run("secret", "get", "door", fingers=["stranger", "ana"], user=app_user).ok
    till.run("key", "create", "pen", "--exportable").ok
    till.run("key", "sign", "pen", "--reason", "Receipt 7", stdin="the-receipt", fingers=["ana"]).ok
    till.run("key", "rotate", "pen").ok
    till.run("key", "retire", "pen").ok
    recovery = crypto.new_key()
    public, private = map(
        till.scratch_file, (crypto.public_pem(recovery.public_key()), crypto.private_bytes(recovery))
    )
    backup = till.run("key", "export", "pen", "--recovery-key", public, fingers=["ana"]).data
    till.run("key", "delete", "pen").ok
    till.run("key", "import", "--private-key", private, stdin=backup).ok
    till.run("key", "create", "inbox", "--use", "decrypt", *OPEN).ok
    till.run("key", "decrypt", "inbox", stdin=till.run("key", "encrypt", "inbox", stdin="the-note").data).ok
    till.run("logout").ok
    till.run("operator", "set-pin", "ana", pin=PINS["ana"], new_pin="the-new-pin").ok
    till.run("lock").ok
    assert till.run("unlock", "bo", pin="a-wrong-pin").code == "wrong_pin"
    assert till.run("unlock", "bo", fingers="stranger").code == "locked_out"
    till.unlock("tess")
    till.run("operator", "unblock", "bo").ok
    till.run("operator", "set-role", "bo", "manager").ok
    till.run("operator", "set-pin", "bo", new_pin="the-new-pin").ok
    till.run("unenroll", "ana").ok
    till.run("recover", "rescue", new_pin="the-new-pin").ok

    entries = shown(till)
    for wanted in [
        {"event": "setup", "subject_name": "tess", "user": 0, "sequence": 1},
        {"event": "operator_added", "operator_name": "tess", "subject_name": "ana", "detail": "operator"},
        {"event": "enrolled", "operator_name": "tess", "subject_name": "ana", "detail": "right-index"},
        {"event": "proof", "operator_name": "ana", "method": "finger", "purpose": "Unlock"},
        {"event": "proof", "operator_name": "tess", "method": "pin"},
        {"event": "login", "operator_name": "ana"},
        {"event": "registered", "operator_name": "ana"},
        {"event": "token", "operator_name": "ana"},
        {"event": "approval", "operator_name": "ana", "method": "finger", "detail": "order-1"},
        {"event": "settled", "detail": "order-1: approved"},
        {"event": "created", "item": "secret:door", "user": app_user[0]},
        {
            "event": "miss",
            "subject_name": "ana",
            "method": "finger",
            "item": "secret:door",
            "user": app_user[0],
        },
        {"event": "release", "operator_name": "ana", "item": "secret:door", "user": app_user[0]},
        {"event": "sign", "purpose": "Receipt 7", "detail": hashlib.sha256(b"the-receipt").hexdigest()},
        *(
            {"event": event, "item": "key:pen"}
            for event in ("rotated", "retired", "exported", "wipe", "imported")
        ),
        {"event": "decrypt", "item": "key:inbox"},
        {"event": "logout", "operator_name": "ana"},
        {"event": "pin_changed", "subject_name": "ana"},
        {"event": "lock", "detail": "request"},
        {"event": "miss", "subject_name": "bo", "method": "pin"},
        {"event": "lockout", "subject_name": "bo", "detail": "3 in a row"},
        {"event": "unblocked", "subject_name": "bo"},
        {"event": "role_changed", "operator_name": "tess", "subject_name": "bo", "detail": "manager"},
        {"event": "pin_reset", "subject_name": "bo"},
        {"event": "unenrolled", "subject_name": "ana"},
        {"event": "wipe", "operator_name": "tess", "subject_name": "ana", "item": "secret:door"},
        {"event": "recover", "subject_name": "rescue"},
    ]:
        assert any(wanted.items() <= entry.items() for entry in entries), wanted

    export = till.run("audit", "export", user=admin_user).data.decode()
    readable = re.sub(r'"signature":"[^"]*"', "", export)
    assert not re.search(r"\b(ana|bo|tess|rescue)\b", readable)
    for secret in [
        *PINS.values(),
        PASSWORD,
        access_token,
        "a-wrong-pin",
        "the-",
        base64.b64encode(b"the-door").decode()[:8],
    ]:
        assert secret not in readable
    for command in ("show", "export", "seal", "key"):
        assert till.run("audit", command, user=app_user).code == "not_permitted"

    # Removing someone erases the only link from their id to their name, and the chain stays whole.
    (ana,) = {entry["operator"] for entry in entries if entry.get("operator_name") == "ana"}
    till.unlock("tess")
    till.run("operator", "remove", "ana").ok
    hers = shown(till, "--operator", ana)
    assert hers[-1]["event"] == "operator_removed" and not re.search(r"\bana\b", json.dumps(hers))
    assert till.run("audit", "show", "--operator", "ana").code == "not_found"
    keys = (
        "--public-key",
        till.scratch_file(till.run("audit", "key").data),
        "--against",
        till.scratch_file(export),
    )
    till.run("audit", "verify", *keys, stdin=till.run("audit", "export").data).ok


def test_filters(till):
    for name in ("a", "b"):
        till.run("secret", "put", name, *OPEN).ok
        till.run("secret", "get", name).ok

    def events(*flags):
        return [entry["event"] for entry in shown(till, *flags)]

    everything = shown(till)
    assert events("--item", "a") == events("--last", 2) == ["created", "release"]
    assert events("--event", "setup", "--event", "enrolled") == ["setup", "enrolled"]
    assert events("--operator", "ANA")[:4] == ["operator_added", "consent", "enrolled", "proof"]
    assert (
        shown(till, "--since", "1h")
        == shown(till, "--since", "2020-01-01", "--until", "2999-01-01")
        == everything
    )
    assert shown(till, "--until", "1h") == shown(till, "--since", "2999-01-01T00:00:00+02:00") == []
    moment = everything[-1]["time"]
    assert shown(till, "--until", moment) + shown(till, "--since", moment) == everything


def test_a_spreadsheet_gets_text(till):
    till.run("key", "create", "k", *OPEN).ok
    kept = ['Plain, with "quotes"', "Größe 日本語", "3 coffees", 'mark"\u0301']
    guarded = [
        "=1+1",
        "+44 20",
        "-2",
        "@SUM(A1)",
        "＝1+1",
        "08012345678",
        "1/2",
        "1e5",
        "'quoted",
        "12 Dec",
        "March 3",
        "10 AM",
        "TRUE",
    ]
    for reason in [*kept, *guarded, "a;=1+1; -2;b"]:
        till.run("key", "sign", "k", f"--reason={reason}").ok
    till.unlock("tess")
    till.run("operator", "add", "=cmd|x", new_pin="pin-of-cmd").ok

    def sheet(*flags):
        data = till.run("audit", "export", "--format", "csv", *flags).data
        assert data.startswith(b"\xef\xbb\xbfsequence,") and data.count(b"\n") == data.count(b"\r\n")
        return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""), strict=True))

    rows = sheet()
    purposes = [row["purpose"] for row in rows if row["event"] == "sign"]
    assert purposes == [*kept, *(f"'{text}" for text in guarded), "a;'=1+1;' -2;b"]
    assert [(row["sequence"], row["time"], row["hash"]) for row in rows] == [
        (str(entry["sequence"]), entry["time"], entry["hash"]) for entry in shown(till)
    ]
    assert "subject_name" not in rows[-1]
    assert sheet("--names")[-1].items() >= {"operator_name": "tess", "subject_name": "'=cmd|x"}.items()


def test_the_log_is_bounded_and_still_verifies(make_agent):
    agent = make_agent(audit={"max_entries": 150}).set_up()
    agent.run("key", "create", "k", *OPEN).ok
    key = ("--public-key", agent.scratch_file(agent.run("audit", "key").data))

    def sign(times):
        for _ in range(times):
            agent.ask("Sign", name="k", data=os.urandom(8)).ok
        return agent.scratch_file(agent.run("audit", "export").data), len(copy_database(agent))

    (first, _), (second, _), (third, size), (last, final_size) = sign(0), sign(150), sign(151), sign(150)
    assert final_size < size * 1.1
    verdict = agent.run("audit", "verify", last, *key).ok
    assert verdict["last"] - verdict["first"] + 1 == 150 == len(last.read_text().splitlines()) - 1
    hashes = [json.loads(line)["hash"] for line in last.read_text().splitlines()[:-1]]
    assert [entry["hash"] for entry in shown(agent)] == hashes
    assert [entry["hash"] for entry in shown(agent, "--last", 120)] == hashes[-120:]
    agent.run("audit", "verify", second, *key, "--against", first).ok
    assert agent.run("audit", "verify", third, *key, "--against", second).error["fault"] == "unlinked"

    # Each new entry now drops the oldest, also while an export is being read.
    with ThreadPoolExecutor() as pool:
        signing = pool.submit(sign, 60)
        while not signing.done():
            export = agent.run("audit", "export")
            agent.run("audit", "verify", *key, stdin=export.data).ok
    verdict = agent.run("audit", "verify", signing.result()[0], *key).ok

    agent.restart(audit={"max_entries": 100})
    assert (
        agent.run("audit", "verify", *key, stdin=agent.run("audit", "export").data).ok["first"]
        == verdict["last"] + len(["lock", "started"]) - 99
    )


def test_a_wrong_pin_is_logged_against_the_unix_user_who_sent_it(till, app_user, admin_user):
    call = till.begin("verify", "--reason", "Open the drawer", "--use-pin", user=admin_user)
    prompt = call.wait_for("prompt")["id"]
    for user in (app_user, admin_user):
        assert till.run("prompt", "pin", prompt, "ana", pin="wrong-pin", user=user).code == "wrong_pin"
    till.run("prompt", "pin", prompt, "ana", pin=PINS["ana"], user=admin_user).ok
    call.finish().ok
    misses = [(entry["user"], entry.get("purpose")) for entry in shown(till) if entry["event"] == "miss"]
    assert misses == [(app_user[0], None), (admin_user[0], "Open the drawer")]
