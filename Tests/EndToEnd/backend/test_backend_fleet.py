"""Join codes, the roster and devices' reports at thumblatch-backend, with independent devices."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.backend import PROGRAM, Backend
from support.backend_client import PASSWORD, Device, age, envelope, login, sql, stored
from support.backend_fleet import Member, chained, join_code
from support.backend_keys import Person, Terminal, new_key, own_address, poll

pytest_plugins = ["support.backend_stores"]

INVALID, NOT_JOINED = (403, "JOIN_CODE_INVALID"), (403, "DEVICE_NOT_JOINED")


def health(server, device):
    (entry,) = server.command("device", "health", device.id)["devices"]
    return entry


def shown(server, *arguments):
    line = [PROGRAM, "--database", server.database, *arguments]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def test_a_code_lets_one_device_in(server, tmp_path):
    code, till = shown(server, "join-code", "add", "--name", "Till 7").strip(), Member(server)
    assert till.try_join(code, till.joining(code, key=new_key())).refusal == (403, "VERIFICATION_FAILED")
    other_fleet = code.replace(code.split(".")[1], "0" * 32)
    assert till.try_join(other_fleet).refusal == INVALID
    assert server.command("device", "list")["devices"] == []

    assert till.join(code).fleet == code.split(".")[1]
    assert Member(server).try_join(code).refusal == INVALID
    cancelled, late = server.command("join-code", "add"), join_code(server, "--lifetime", "1h")
    server.command("join-code", "cancel", cancelled["id"])
    assert "cancelled" in Member(server).try_join(cancelled["code"]).message
    age(server, "join_codes", 86_400)
    assert "expired" in Member(server).try_join(late).message
    # As after a lost answer.
    till.join(code)
    codes = server.command("join-code", "list")["codes"]
    assert [(each["state"], each.get("device")) for each in codes] == [
        ("spent", till.id),
        ("cancelled", None),
        ("expired", None),
    ]
    assert server.failure("join-code", "cancel", codes[0]["id"])["code"] == "already_exists"
    assert code not in server.failure("join-code", "cancel", code)["message"]
    assert server.failure("join-code", "add", "--lifetime", "91d")["code"] == "invalid_request"
    assert code.split(".")[2].encode() not in stored(server)
    till.register(Device(server, "ana"))
    assert health(server, till)["name"] == "Till 7"

    server.command("device", "revoke", till.id)
    fresh = join_code(server)
    for answer in (till.try_join(fresh), till.call("GET", "/roster")):
        assert answer.refusal == (403, "DEVICE_REVOKED")

    with Backend(tmp_path / "second", database=server.database) as second, ThreadPoolExecutor(8) as pool:
        for code in (fresh, join_code(server), join_code(server)):
            rivals = [(rival, rival.joining(code)) for rival in map(Member, [server, second] * 4)]
            answers = pool.map(lambda pair: pair[0].try_join(None, pair[1]).status, rivals)
            assert sorted(answers) == [200] + [403] * 7
    assert len(server.command("device", "list")["devices"]) == 4


def test_only_devices_that_joined_are_accepted(server):
    ana, earlier = Device(server, "ana"), envelope(amount="1.00")
    ana.register().data
    token = ana.approve(earlier)
    ana.top_up(earlier, token).data
    old = Terminal(server).register(ana)
    for method, path in (("GET", "/roster"), ("PUT", "/health"), ("POST", "/audit")):
        assert old.call(method, path).refusal == NOT_JOINED
    server.command("account", "set-pin", "ana", "--pin-file", "-", stdin="123456")
    person = Person.ready(server, "ana")

    server.restart("--joined-only")
    by_pin = {"amount": 1, "recipientPhone": "0801", "pin": "123456"}
    for answer in (
        Terminal(server).try_register(person),
        ana.verify(ana.assertion(envelope())),
        ana.call("POST", "/user/topup", by_pin, {"Idempotency-Key": "by-pin"}),
        person.approve(person.initiate().data),
    ):
        assert answer.refusal == NOT_JOINED
    ana.top_up(earlier, token).data
    server.command("device", "lock", old.id)
    assert [order["type"] for order in old.orders()] == ["lock"]

    member = Member(server)
    member.id, member.key = old.id, old.key
    member.join().register(person)
    ana.pay(envelope(amount="2.00")).data
    person.approve(person.initiate().data).data
    assert server.balance("ana") == "997.00"


def test_the_roster_and_its_leavers(server):
    till, address = Member(server).join(), own_address(server)
    till.set_push(address).data
    ana, bo = Device(server, "ana@example.com"), Device(server, "bo")
    ana.register().data
    key = Person.ready(server, "ana@example.com")
    unjoined = Terminal(server).register(ana)
    versions = [till.roster()["version"]]
    for change in (
        ("add", "Ána <b>", "--account", "ANA@example.com"),
        ("add", "Bo", "--role", "technician"),
        ("set", "ána <B>", "--name", "Ana", "--role", "manager"),
    ):
        versions.append(server.command("roster", *change)["version"])
    for code, *change in (
        ("already_exists", "add", "ANA"),
        ("already_exists", "set", "Bo", "--name", "ana"),
        ("already_exists", "add", "cy", "--account", "ana@example.com"),
        ("not_found", "add", "cy", "--account", "nobody"),
        ("not_found", "leave", "Anna"),
        ("invalid_request", "add", "cy\x1b[2J"),
        ("invalid_request", "add", "cy", "--role", "boss"),
        ("invalid_request", "set", "Bo"),
    ):
        assert server.failure("roster", *change)["code"] == code, change
    roster = till.roster()
    assert versions == sorted(set(versions))
    assert roster["version"] == versions[-1] == till.call("GET", "/orders").data["roster"]
    assert (roster["format"], roster["fleet"]) == (1, till.fleet)
    ((account,),) = sql(server, "SELECT id FROM accounts WHERE name = 'ana@example.com'")
    assert [{**person, "id": None} for person in roster["people"]] == [
        {"id": None, "name": "Ana", "role": "manager", "account": account},
        {"id": None, "name": "Bo", "role": "technician"},
    ]
    assert "roster" not in unjoined.call("GET", "/orders").data
    while len(pushes := poll(address, "all")) < 3:
        pass
    assert [push["message"] for push in pushes] == ['{"type":"orders"}'] * 3

    left = server.command("roster", "leave", "ana")
    assert till.roster()["people"][0]["left"] == left["version"]
    assert ana.call("GET", "/user/purchases").status == 401 and not key.works()
    for answer in (login(server, "ana@example.com"), key.finish_login(key.start_login().data)):
        assert answer.refusal == (403, "ACCOUNT_DISABLED")
    assert login(server, "ana@example.com", "wrong").status == 401
    assert [(order["type"], order["account"]) for order in unjoined.orders()] == [
        ("sign_out", "ana@example.com")
    ]
    assert "left at" in server.failure("roster", "leave", "ana")["message"]
    bo.call("GET", "/user/purchases").data

    # With no account named, it is the one of their name, and a namesake does not inherit it.
    assert 'Disabled the account "bo", and ended 1 login.' in shown(server, "roster", "leave", "bo")
    server.command("roster", "add", "bo")
    assert login(server, "bo").refusal == (403, "ACCOUNT_DISABLED")
    back = server.command("roster", "add", "Ana", "--account", "ana@example.com")["person"]
    assert back["id"] != left["person"]["id"]
    login(server, "ana@example.com", PASSWORD).data
    assert [bool(each.get("revoked")) for each in server.command("key", "list")["keys"]] == [True, True]
    assert len(shown(server, "roster", "list").splitlines()) == 5


def test_audit_logs_are_kept_for_a_year_or_as_long_as_was_set(server):
    till, silent = Member(server).join(), Member(server).join()
    entries = chained([{"event": "lock"}] * 3)

    def kept_after(days, *flags):
        """As if that many more days had passed, in each of which the till sent 3 MB."""
        sql(
            server,
            f"UPDATE audit_hours SET hour = hour - {days * 24}, received = received - {days * 86_400_000}",
        )
        sql(server, f"UPDATE audit_logs SET position = position + {days * 3_000_000}")
        server.restart(*flags)
        return [server.command("device", "audit", each.id)["entries"] for each in (till, silent)]

    for each in (till, silent):
        each.hand_in(entries[:1]).data
    assert kept_after(365) == [entries[:1], entries[:1]]
    till.hand_in(entries[1:2]).data
    assert kept_after(0) == [entries[:2], entries[:1]]
    assert kept_after(2, "--keep-audit", "400d") == [entries[:2], entries[:1]]
    assert kept_after(0, "--keep-audit", "366d") == [entries[1:2], []]
    assert kept_after(0, "--keep-audit", "1d") == [[], []]
    till.hand_in(entries[2:]).data
    log = server.command("device", "audit", till.id)
    assert (log["entries"], log["breaks"]) == (entries[2:], [])


def test_health_and_audit_logs(server):
    till, person = Member(server).join(), server.command("roster", "add", "Ana")
    assert till.report(reader="failed", queued=3, technicians=0).data == {"sequence": 0, "hash": ""}
    for wrong in ({"queued": -1}, {"reader": "\x1b[2J"}, {"version": "9" * 65}, {"anchor": None}):
        assert till.report(**wrong).refusal == (400, "INVALID_REQUEST")

    def log():
        result = server.command("device", "audit", till.id, "--last", "1000")
        return result["entries"], [(each["fault"], each["entry"]) for each in result["breaks"]]

    events = [
        ("miss", "finger"),
        ("miss", "pin"),
        ("proof", "finger"),
        ("release", "finger"),
        ("proof", "finger"),
    ]
    records = [{"event": "rostered", "subject": "op1", "detail": person["person"]["id"]}]
    records += [
        {"event": event, "method": method, "operator": "op1", "purpose": "\0\x1b[2J"}
        for event, method in events
    ]
    # It had turned over before the device joined.
    entries = chained(records, after={"sequence": 10, "hash": "gone"})
    with ThreadPoolExecutor(4) as pool:
        for answer in pool.map(lambda _: till.hand_in(entries[:4], first=11), range(4)):
            assert answer.data == {"sequence": 14, "hash": entries[3]["hash"]}
    for batch in (entries[2:], entries[:1]):
        assert till.hand_in(batch, first=11).data["sequence"] == 16
    assert log() == (entries, [])
    entry = health(server, till)
    assert (entry["misses"], entry["touches"], entry["lastEntry"]) == (1, 3, 16)
    assert (entry["health"]["reader"], entry["health"]["queued"], entry["hasRoster"]) == ("failed", 3, False)
    assert "lacks this roster, no technician" in shown(server, "device", "health")
    text = shown(server, "device", "audit", till.id)
    assert text.count("Ana") == 6 and "\x1b" not in text

    more = chained([{"event": "lock"}] * 3, after=entries[-1])
    for answer in (
        till.hand_in(more, key=new_key()),
        till.hand_in([more[0] | {"event": "proof"}, *more[1:]]),
        till.hand_in([more[0], more[2]]),
        till.hand_in(more[:2], sealed=more[2]),
    ):
        assert answer.refusal == (403, "VERIFICATION_FAILED")
    assert till.hand_in([{"sequence": 2**63 - 1, "hash": ""}]).refusal == (400, "INVALID_REQUEST")
    breaks = [("bad_seal", 0), ("edited", 17), ("edited", 19), ("rewritten", 17)]
    assert (log()[0], sorted(log()[1])) == (entries, breaks)

    fork = chained([{"event": "started"}], after=entries[3])
    later = chained([{"event": "lock", "sequence": 30}, {"event": "lock", "sequence": 40}], after=fork[0])
    for batch, first in ((entries[:4] + fork, 11), (later[:1], 11), (later[1:], 40)) * 2:
        till.hand_in(batch, first=first).data
    breaks += [("rolled_back", 15), ("dropped", 30), ("unlinked", 40)]
    assert (log()[0], sorted(log()[1])) == (entries + fork + later, sorted(breaks))
    assert "audit log broken" in shown(server, "device", "health", till.id)

    # As if a device that has gone wrong had sent 3 GiB since.
    sql(server, f"UPDATE audit_logs SET position = position + {3 << 30}")
    newest = chained([{"event": "lock"}], after=later[-1])
    till.hand_in(newest).data
    assert (log()[0], len(log()[1])) == (newest, len(breaks))
