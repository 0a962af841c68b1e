"""Several thumblatch-backend processes on one database, and a PostgreSQL that goes away."""

import copy
import http.client
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from urllib.parse import quote

import pytest

from support.backend import PROGRAM, Backend
from support.backend_client import PASSWORD, Device, call, envelope, login, sql
from support.backend_keys import Person, Stream, Terminal, own_address, poll, publish
from support.backend_stores import PostgreSQL, only_postgresql

pytest_plugins = ["support.backend_stores"]


@pytest.fixture
def replicas(tmp_path, database):
    """They start together, on a database that has no tables yet."""
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        starts = [pool.submit(Backend, tmp_path / name, database=database) for name in "ab"]
        running = [stack.enter_context(start.result()) for start in starts if not start.exception()]
        assert [start.exception() for start in starts] == [None, None]
        yield running


def at(replica, client):
    twin = copy.copy(client)
    twin.backend = replica
    return twin


def race(replicas, action, count=8):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, replicas * (count // 2)))


def statuses(answers):
    return sorted(answer.status for answer in answers)


def test_what_is_good_once_is_good_once_among_all_replicas(replicas):
    ana = Device(replicas[0], "ana")
    ana.register().data
    assertion = ana.assertion(envelope())
    assert statuses(race(replicas, lambda r: at(r, ana).verify(assertion))) == [200] + [400] * 7

    person = Person.ready(replicas[0], "ana")
    ceremony = person.start_login().data
    assert statuses(race(replicas, lambda r: at(r, person).finish_login(ceremony))) == [200] + [400] * 7

    till = Terminal(replicas[0]).register(person)
    proof = till.proof()
    assert statuses(race(replicas, lambda r: at(r, till).session(proof))) == [200] + [400] * 7
    assert statuses(race(replicas, lambda r: login(r, "ana", "guess"), 16)) == [401] * 10 + [429] * 6


def test_a_payment_that_races_its_settling_is_paid_or_void_and_never_both(replicas):
    ana = Device(replicas[0], "ana")
    ana.register().data
    till = at(replicas[1], Terminal(replicas[0]).register(ana))
    paid = 0
    with ThreadPoolExecutor(2) as pool:
        for _ in range(30):
            signed = envelope(amount="1.00")
            top_up = pool.submit(ana.top_up, signed, ana.approve(signed))
            settled = pool.submit(till.settle, signed["id"])
            outcome = top_up.result().status, settled.result().data["status"]
            assert outcome in [(200, "completed"), (410, "failed")]
            paid += outcome[0] == 200
    assert replicas[0].balance("ana") == f"{1000 - paid}.00"


def test_a_push_reaches_the_streams_of_every_replica_once_and_in_one_order(replicas):
    first, second = replicas
    first.add_account("ana", PASSWORD)
    till = Terminal(first).register(Person(first, "ana"))
    address = own_address(first)
    addresses = {replica: address.replace(first.url, replica.url) for replica in replicas}
    till.set_push(address).data
    with Stream(addresses[first]) as here, Stream(addresses[second]) as there:
        first.command("device", "lock", till.id)
        assert here.push() == there.push() == {"type": "orders"}
        sent = race(replicas, lambda r: [publish(addresses[r], b"x")["id"] for _ in range(10)])
        heard = [[stream.line()["id"] for _ in range(80)] for stream in [here, there]]
    assert heard[0] == heard[1] and sorted(heard[0]) == sorted(sum(sent, []))

    second.command("alert", "send", "Missed", "--device", till.id)
    first.stop(signal.SIGKILL)
    with Stream(addresses[second], heard[0][-1]) as resumed:
        assert resumed.push()["message"] == "Missed"
    first.restart()
    assert poll(addresses[first]) == poll(addresses[second]) and len(poll(address)) == 82


def test_the_ledger_is_exact_though_a_replica_is_killed_under_load(replicas):
    """Each account pays from two tills at once, and runs out of money before the end."""
    doomed, survivor = replicas
    tills = []
    for user in ["ana", "bo", "cy", "di"]:
        tills += [one := Device(doomed, user, balance="50.00"), other := copy.copy(one)]
        other.id = one.id[::-1]
        for till in [one, other]:
            till.register().data
    progress, cut_off = threading.Semaphore(0), []

    def work(till):
        told = {}
        for number in range(30):
            signed = envelope(amount="1.01")
            till.backend = replicas[number % 2]
            try:
                answer = till.pay(signed)
            except (OSError, http.client.HTTPException):
                cut_off.append(signed["id"])
                till.backend = survivor
                answer = till.pay(signed)
            assert answer.status in (200, 402), answer.body
            told[signed["id"]] = answer.body["data"]["transactionId"], answer.body["data"]["status"]
            progress.release()
        return told

    with ThreadPoolExecutor(len(tills)) as pool:
        results = pool.map(work, tills)
        for _ in range(60):
            assert progress.acquire(timeout=60)
        doomed.stop(signal.SIGKILL)
        told = {key: outcome for result in results for key, outcome in result.items()}
    ledger = survivor.payments()
    assert cut_off and len(ledger) == 240
    assert {entry["key"]: (entry["id"], entry["status"]) for entry in ledger} == told
    for user in ["ana", "bo", "cy", "di"]:
        paid = [Decimal(e["amount"]) for e in ledger if (e["user"], e["status"]) == (user, "completed")]
        assert (sum(paid), survivor.balance(user)) == (Decimal("49.49"), "0.51")


def test_text_with_nul_finds_nothing_and_breaks_nothing(replicas):
    server = replicas[0]
    server.add_account("ana", PASSWORD)
    assert [login(server, name).status for name in ["ana\0", "\0", "ana\1"]] == [401] * 3
    assert call(server, "POST", "/auth/mobile/challenge", {"deviceFingerprint": "a\0b"}).status == 404


@only_postgresql
def test_a_lost_database_is_a_503_and_mends_itself(postgresql, replicas):
    first, second = replicas
    ana = Device(first, "ana")
    ana.register().data
    ana.pay(envelope(amount="1.00")).data
    waiting = envelope(amount="2.00")
    token = ana.approve(waiting)
    address = own_address(second)
    with Stream(address) as stream:
        postgresql.crash()
        try:
            for answer in [ana.top_up(waiting, token), call(first, "GET", "/healthz")]:
                assert (answer.refusal, answer.headers["Retry-After"]) == ((503, "UNAVAILABLE"), "1")
        finally:
            postgresql.start()
        # This replica has not yet noticed that its connections are dead.
        assert at(second, ana).top_up(waiting, token).data["balance"] == 997
        assert ana.top_up(waiting, token).data["balance"] == 997
        publish(address.replace(second.url, first.url), b"back")
        assert stream.message() == "back"
    while "listening to the database again" not in second.log.read_text():
        assert call(second, "GET", "/healthz").status == 200


def test_of_several_hosts_the_primary_is_found_before_and_after_a_failover(tmp_path, postgresql):
    with PostgreSQL(postgresql.programs) as primary, PostgreSQL(primary.programs, primary) as standby:
        hosts = ",".join(f"{quote(str(one.folder), safe='')}:5432" for one in (standby, primary))
        with Backend(tmp_path, database=f"postgres://postgres@{hosts}/postgres") as server:
            ana = Device(server, "ana")
            ana.register().data
            ana.pay(envelope(amount="1.00")).data
            waiting = envelope(amount="2.00")
            token = ana.approve(waiting)
            address = own_address(server)
            with Stream(address) as stream:
                written = primary.run("SELECT pg_current_wal_flush_lsn()")
                while not standby.run(f"SELECT pg_last_wal_receive_lsn() >= '{written}'"):
                    time.sleep(0.05)
                primary.crash()
                assert ana.top_up(waiting, token).refusal == (503, "UNAVAILABLE")
                standby.run("SELECT pg_promote()")
                assert ana.top_up(waiting, token).data["balance"] == 997
                publish(address, b"back")
                assert stream.message() == "back"


def attempt(*arguments, **environment):
    line = [PROGRAM, "account", "list", *arguments]
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    return done.returncode, done.stdout + done.stderr


@only_postgresql
def test_a_database_that_does_not_fit_is_refused(tmp_path, postgresql, database):
    assert "is empty" in attempt("--database", database)[1]
    with Backend(tmp_path, database=database) as server:
        pass
    for change, cause in [
        ("UPDATE thumblatch_schema SET version = 999", "newer"),
        ("DROP TABLE thumblatch_schema", "another program"),
    ]:
        sql(server, change)
        assert cause in server.failure("serve", "--rp-id", "localhost", "--listen", "127.0.0.1:0")["message"]
    latin = postgresql.new_database("ENCODING LATIN1 TEMPLATE template0")
    for name, cause in [(latin, "UTF-8"), ("absent", "does not exist")]:
        code, text = attempt("--database", postgresql.url(name))
        assert (code, cause in text) == (1, True), text


def test_the_password_is_never_shown_and_need_not_be_on_the_command_line(tmp_path, postgresql):
    password = "hunter@2/hunter"
    postgresql.run(f"CREATE ROLE till LOGIN PASSWORD '{password}'")
    name = postgresql.new_database("OWNER till")
    with Backend(tmp_path, database=postgresql.url(name, "till:" + quote(password, safe=""))) as server:
        server.add_account("ana", PASSWORD)
    assert "hunter" not in server.log.read_text()

    (tmp_path / "pgpass").write_text(f"*:*:*:till:{password}\n")
    (tmp_path / "pgpass").chmod(0o600)
    url = postgresql.url(name, "till")
    assert attempt("--database", url)[0] == 1
    assert attempt("--database", url, PGPASSWORD=password)[0] == 0
    assert attempt("--database", f"{url}&passfile={tmp_path}/pgpass")[0] == 0

    wrong = postgresql.url(name, "till:hunter")
    for arguments, cause in [
        (["--database", wrong], "authentication failed"),
        (["--database", postgresql.url(name, "till:" + password)], "percent-encode"),
        (["--database", postgresql.url(name, "till:hunter%zz")], "malformed"),
        (["--database", wrong.replace("@", "").replace("&port=5432", "")], "malformed"),
        (["--database", wrong.replace("postgres:", "postgre:")], "malformed"),
        (["--database", f"host={postgresql.folder} password=hunter"], "malformed"),
        (
            ["--database", f"postgres://?host={quote(str(postgresql.folder), safe='')}&password=p@hunter"],
            "malformed",
        ),
        (["--databse=" + wrong], "right after --database"),
        ([wrong], "right after --database"),
    ]:
        code, text = attempt(*arguments)
        assert (code != 0, cause in text, "hunter" in text) == (True, True, False), text
