"""thumblatch-backend's command line, database file and HTTP layer."""

import http.client
import json
import shlex
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.backend import PROGRAM
from support.backend_client import Device, call, connect, envelope, sql
from support.backend_stores import only_sqlite

pytest_plugins = ["support.backend_stores"]


@pytest.fixture
def ana(server):
    device = Device(server, "ana")
    assert device.register().status == 200
    return device


@pytest.fixture
def run(tmp_path):
    (tmp_path / "pw").write_text("correct horse\n")

    def run(line):
        done = subprocess.run([PROGRAM, *shlex.split(line)], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_examples_in_the_help_work(run):
    outputs = []
    for command in ["account add", "account credit", "account list", "payment list"]:
        example = run(f"{command} --help")[1].split("Example:\n  thumblatch-backend ")[1]
        outputs.append(run(example))
    assert outputs == [
        (0, 'Added "ana" with 0.00 NGN.\n'),
        (0, '"ana" now has 250.00 NGN.\n'),
        (0, "USER  BALANCE\nana   250.00 NGN\n"),
        (0, "There are no payments.\n"),
    ]


@only_sqlite
def test_mistakes_are_named_and_change_nothing(tmp_path, run, server):
    server.add_account("ana", "pw", "NGN", "5")
    add, serve = "account add bo --password-file pw", "serve --listen 127.0.0.1:0 --rp-id"
    for line, status, words in [
        ("acount list", 2, '"account"'),
        (f"{add} --curency NGN", 2, '"--currency"'),
        (f"{add} --currency XYZ", 2, "ISO 4217"),
        (f"{add} --currency JPY --balance 1.5", 2, "too precise"),
        ("account add bo --password-file missing --currency NGN", 2, "unreadable"),
        ("account add ANA --password-file pw --currency NGN", 1, "already exists"),
        ("account credit anna 5", 1, 'Did you mean "ana"?'),
        ("account credit ana 1,000", 2, "ambiguous"),
        ("account credit ana 1.000", 2, "ambiguous"),
        ("account credit ana 9999999999999.99", 1, "limit"),
        ("payment list nobody", 1, "no account"),
        ("serve", 2, "--rp-id"),
        (f"{serve} https://example.org", 2, "domain name"),
        (f"{serve} example.org --origin https://example.org/", 2, "no path"),
        (f"{serve} example.org --access-token-lifetime 0", 2, "from 1s"),
        (f"{serve} example.org --signed-bytes hex", 2, "utf8, utf8-sha256 or base64"),
        (f"{serve} example.org --host https://example.org", 2, "not a host"),
        (f"{serve} example.org --host example.org:443", 2, "not a host"),
        (f"{serve} example.org --push-base ntfy.example.org", 2, "http or https URL"),
        (f"{serve} example.org --push-token-file pw", 2, "exactly one push base"),
        (f"{serve} example.org --keepalive 5m", 2, "1s to 90s"),
        (f"{serve} example.org --keep-audit 1h", 2, "at least 1d"),
        (f"{serve} example.org --max-streams many", 2, "whole number"),
        (f"{serve} example.org --rate-limit 5", 2, "or 0 for none"),
        (f"{serve} example.org --client-address-header X:", 2, "header's name"),
        ("device lock till", 1, "no device"),
        ("order list till", 1, "no device"),
        ("key revoke 1", 1, "no key"),
        ("confirmation show 1", 1, "no confirmation"),
        ("confirmation start ana --type refund", 1, "no key"),
        ("confirmation start ana --type refund --field amount", 2, "NAME=VALUE"),
        ("confirmation start ana --type refund --field a=1 --field a=2", 2, "twice"),
        ("confirmation start ana --type refund --lifetime 2d", 2, "1s to 1d"),
        ("alert send hello", 2, "--user or --device"),
        ("alert send hello --user ana", 1, "No push address"),
        ("serve --rp-id example.org --listen 8080", 2, "HOST:PORT"),
        (f"serve --rp-id example.org --listen 127.0.0.1:{server.port}", 1, "in use"),
    ]:
        code, text = run(f"{line} --database backend.db")
        assert (code, words in text) == (status, True), text
        code, text = run(f"{line} --database backend.db --json")
        assert (code, words in json.loads(text)["error"]["message"]) == (status, True), text
    assert server.command("account", "list")["accounts"] == [
        {"user": "ana", "currency": "NGN", "balance": "5.00"}
    ]
    assert run("account list --database typo.db")[0] == 1
    assert not (tmp_path / "typo.db").exists()


@only_sqlite
def test_a_listing_cannot_steer_the_terminal(run, ana):
    ana.pay(envelope(approver="\x1b[2J\nforged"))
    _, row = run("payment list --database backend.db")[1].split("\n\n")[0].splitlines()
    assert row.split()[1:] == [
        "ana",
        "completed",
        "500.00",
        "NGN",
        "08012345678",
        r"\u{1b}[2J\u{a}forged",
        "order-1",
        "topup",
    ]


@only_sqlite
def test_a_newer_or_foreign_database_is_refused_untouched(tmp_path, run, server):
    server.stop()
    sql(server, "UPDATE thumblatch_schema SET version = 999")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    for name, cause in [("backend.db", "newer"), ("other.db", "another program"), ("pw", "not a database")]:
        before = (tmp_path / name).read_bytes()
        for command in ["account list", "serve --rp-id localhost --listen 127.0.0.1:0"]:
            code, text = run(f"{command} --database {name}")
            assert (code, cause in text) == (1, True), text
        assert (tmp_path / name).read_bytes() == before


def test_bad_bodies_get_a_clear_error(ana):
    bodies = [
        b"",
        b"{",
        b"[]",
        b"null",
        b"{}",
        b"\xff\xfe",
        b'{"\\ud800":1,"amount":1}',
        b'{"a":"\n"}',
        b"[" * 30_000,
    ]
    for path in [
        "/mobile/auth/login",
        "/mobile/auth/refresh",
        "/biometric/register/verify",
        "/biometric/auth/verify",
        "/user/topup",
    ]:
        for body in bodies:
            assert ana.call("POST", path, body).refusal == (400, "INVALID_REQUEST"), (path, body)
        assert "nested" in ana.call("POST", path, b'{"a":' * 40 + b"1" + b"}" * 40).message
        assert ana.call("POST", path, b" " * 65_537).refusal == (413, "TOO_LARGE")
        assert ana.call("POST", path, iter([b" " * 10_000] * 20)).refusal == (413, "TOO_LARGE")
    assert ana.call("POST", "/user/topup", headers={"Content-Length": str(2**40)}).refusal == (
        413,
        "TOO_LARGE",
    )
    assert ana.pay(envelope()).status == 200


def test_wrong_paths_and_methods_are_explained(server):
    assert "/api/v1/user/topup" in call(server, "POST", "/user/top-up").message
    assert call(server, "GET", "/%ff%0a").refusal == (404, "NOT_FOUND")
    answer = call(server, "GET", "/user/topup")
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")


def test_broken_and_idle_clients_hold_up_neither_others_nor_the_stop(server):
    start = b"POST /api/v1/mobile/auth/login HTTP/1.1\r\nHost: a\r\nContent-Length: 28\r\n\r\n"
    for sent in [b"\0garbage\r\n\r\n", start + b"{", start + b'{"email":"a","password":"b"}']:
        with socket.create_connection(("127.0.0.1", server.port)) as gone:
            gone.sendall(sent)
    with (
        socket.create_connection(("127.0.0.1", server.port)) as idle,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as kept,
    ):
        idle.sendall(start)
        for _ in range(3):
            kept.request("GET", "/healthz")
            assert json.load(kept.getresponse())["success"]
        server.stop(signal.SIGINT)


def test_a_payment_in_hand_is_finished_before_the_stop(server, ana):
    signed = envelope(fields={})
    body = {"amount": 500, "recipientPhone": signed["payee"], "verificationToken": ana.approve(signed)}
    headers = {"Authorization": "Bearer " + ana.tokens["accessToken"], "Idempotency-Key": signed["id"]}
    with (
        connect(server) as writer,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as client,
    ):
        writer.execute("UPDATE accounts SET balance = balance")
        client.request("POST", "/api/v1/user/topup", json.dumps(body), headers)
        # The payment now waits for the database, and requests that do not need it are still answered.
        for _ in range(3):
            assert call(server, "GET", "/nothing").status == 404
        server.process.send_signal(signal.SIGTERM)
        while call(server, "GET", "/nothing").status != 503:
            pass
        writer.rollback()
        assert client.getresponse().status == 200
    server.stop()
    assert server.balance("ana") == "500.00"
