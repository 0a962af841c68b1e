"""Versions, retirement, expiry and the schedule."""

from datetime import datetime, timedelta

from support import crypto
from support.agent import APPS
from support.clock import restart_at
from support.tpm import both_anchors

OPEN = ("--owner", "device", "--proof", "none")


def versions(info):
    return [version["version"] for version in info["versions"]]


def days(start, end):
    return round((datetime.fromisoformat(end) - datetime.fromisoformat(start)) / timedelta(days=1))


@both_anchors
def test_old_versions_work_until_they_are_retired(till, anchor):
    till.run("key", "create", "pen", "--reuse", "session").ok
    till.run("key", "create", "inbox", "--use", "decrypt", "--reuse", "session").ok
    signatures, messages, keys = {}, {}, {}
    for version in (1, 2, 3):
        for name in ("pen", "inbox") if version > 1 else ():
            rotated = till.run("key", "rotate", name).ok
            assert (rotated["version"], rotated["hardware"]) == (version, anchor == "tpm")
        keys[version] = till.run("key", "public", "pen").data
        signatures[version] = till.scratch_file(till.run("key", "sign", "pen", stdin="text").data)
        messages[version] = crypto.encrypt(b"text", crypto.public_key(till, "inbox"))
    assert len(set(keys.values())) == 3

    def check(*alive):
        listed = till.run("key", "info", "pen").ok["versions"]
        assert {v["version"]: v["public_key"].encode() for v in listed} == {v: keys[v] for v in alive}
        for version in keys:
            calls = [
                till.run("key", "public", "pen", "--version", version),
                till.run("key", "verify", "pen", "--signature", signatures[version], stdin="text"),
                till.run("key", "decrypt", "inbox", stdin=messages[version]),
            ]
            if version in alive:
                assert [call.ok["version"] for call in calls] == [version] * 3
                assert (calls[0].data, calls[2].data) == (keys[version], b"text")
            else:
                assert [call.code for call in calls] == ["not_found", "bad_signature", "cannot_decrypt"]

    check(1, 2, 3)
    for name in ("pen", "inbox"):
        assert till.run("key", "retire", name, "--version", 3).code == "not_permitted"
        assert till.run("key", "retire", name, "--version", 4).code == "not_found"
        till.run("key", "retire", name, "--version", 2).ok
    till.restart().run("unlock", "ana", fingers="ana").ok
    check(1, 3)
    for name in ("pen", "inbox"):
        till.run("key", "retire", name).ok
    check(3)
    assert versions(till.run("key", "rotate", "pen").ok) == [3, 4]


def test_a_key_at_its_limit_of_versions_loses_none_and_doctor_says_so(till):
    till.run("key", "create", "k", *OPEN, "--rotate-every", "30d").ok
    for _ in range(63):
        till.ask("RotateKey", name="k").ok
    refused = till.run("key", "rotate", "k")
    assert refused.code == "too_large" and "64 versions" in refused.error["message"]
    (check,) = (check for check in till.run("doctor").ok["checks"] if check["name"] == "schedule")
    assert check["state"] == "warning" and "key retire" in check["remedy"]
    till.run("key", "retire", "k", "--version", 1).ok
    assert versions(till.run("key", "rotate", "k").ok) == list(range(2, 66))


@both_anchors
def test_the_running_agent_announces_and_keeps_each_appointment(till):
    watcher = till.watch()
    till.run("key", "create", "brief", "--expires", "2s").ok
    notice = watcher.wait_for("expiring", item="brief", operator="ana")
    watcher.wait_for("expired", item="brief")
    info = till.run("key", "info", "brief").ok
    assert (info["state"], info["expires"]) == ("expired", notice["at"])
    refused = till.run("key", "sign", "brief")
    assert (refused.code, refused.kinds) == ("expired", [])

    till.run("key", "create", "turning", *OPEN, "--rotate-every", "2s").ok
    till.run("lock").ok
    for _ in range(2):
        assert "operator" not in watcher.wait_for("rotation_due", item="turning")
        watcher.wait_for("rotated", item="turning")
    assert till.run("key", "sign", "turning").ok["version"] >= 3


@both_anchors
def test_expiry_is_announced_outlasts_a_clock_set_back_and_is_lifted_by_renewal(till, app_user):
    made = till.run("key", "create", "month", *OPEN, "--use", "decrypt", "--expires", "30d").ok
    assert days(made["created"], made["expires"]) == 30
    dated = ("--expires", made["expires"])
    till.run("key", "create", "dated", *OPEN, *dated).ok
    till.run("secret", "put", "dated", *OPEN, *dated, stdin="old").ok
    message = till.run("key", "encrypt", "month", stdin="text").data
    signature = till.scratch_file(till.run("key", "sign", "dated").data)

    def notices(user=None):
        """What a new watcher is told before the event of an unlock."""
        watcher = till.begin("watch", user=user)
        watcher.wait_for("watching")
        till.unlock("ana")
        watcher.wait_for("unlocked")
        return sorted((event["event"], event["item"]) for event in watcher.events if "item" in event)

    restart_at(till, 22)
    assert notices() == []
    restart_at(till, 24)
    assert notices() == [("expiring", "dated"), ("expiring", "dated"), ("expiring", "month")]
    assert notices(user=(61011, APPS)) == []
    assert till.run("key", "decrypt", "month", stdin=message).data == b"text"

    restart_at(till, 31)
    while len(till.run("audit", "show", "--event", "expired").ok["entries"]) < 3:
        pass
    till.restart()
    for command in ("key decrypt month", "key encrypt month", "key sign dated", "secret get dated"):
        assert till.run(*command.split(), stdin=message).code == "expired"
    till.run("key", "verify", "dated", "--signature", signature).ok

    restart_at(till, 32)
    assert days(made["created"], till.run("key", "rotate", "month").ok["expires"]) == 62
    assert till.run("key", "decrypt", "month", stdin=message).data == b"text"
    for command in (("key", "rotate", "dated"), ("secret", "put", "dated", "--owner", "device")):
        refused = till.run(*command, stdin="new")
        assert refused.code == "expired" and "--expires" in refused.error["message"]
        assert till.run(*command, "--expires", "1d", stdin="new").ok["state"] == "ready"
    assert till.run("secret", "get", "dated").data == b"new"


def test_a_clock_that_was_never_set_decides_no_date(till):
    till.run("key", "create", "dated", *OPEN, "--expires", "30d").ok
    restart_at(till, -20000)
    for flags in (("--expires", "30d"), ("--rotate-every", "30d")):
        assert till.run("key", "create", "k", *OPEN, *flags).code == "clock_unset"
    assert [till.run("key", command, "dated").code for command in ("sign", "rotate")] == ["clock_unset"] * 2
    till.run("key", "create", "k", *OPEN).ok
    till.run("key", "sign", "k").ok
    assert till.restart().run("key", "sign", "dated").ok["version"] == 1


def test_rotations_that_were_missed_while_off_count_as_one(till):
    made = till.run("key", "create", "k", *OPEN, "--rotate-every", "30d", "--expires", "365d").ok
    assert (made["rotate_every"], days(made["created"], made["next_rotation"])) == ("30d", 30)
    restart_at(till, 100)
    while versions(info := till.run("key", "info", "k").ok) == [1]:
        pass
    assert (versions(info), info["expires"]) == ([1, 2], made["expires"])
    assert days(made["created"], info["next_rotation"]) == 130


def test_a_clock_that_was_once_far_ahead_loses_nothing(till):
    till.run("secret", "put", "s", *OPEN, "--expires", "365d", stdin="value").ok
    till.run(
        "key", "create", "dated", *OPEN, "--expires", till.run("secret", "list").ok["secrets"][0]["expires"]
    ).ok
    till.run("key", "create", "k", *OPEN, "--rotate-every", "30d").ok
    restart_at(till, 3650)
    while len(till.run("audit", "show", "--event", "expired", "--event", "rotated").ok["entries"]) < 3:
        pass
    till.restart()
    assert till.run("secret", "get", "s").code == "expired"
    assert "expires" not in till.run("secret", "renew", "s", "--expires", "never").ok
    assert till.run("secret", "get", "s").data == b"value"
    assert till.run("key", "rotate", "dated").ok["state"] == "ready"
    while versions(info := till.run("key", "info", "k").ok) != [1, 2, 3]:
        pass
    assert days(info["created"], info["next_rotation"]) == 30


def test_retiring_nothing_writes_nothing(till):
    till.run("key", "create", "k", *OPEN).ok
    before = till.status()["vault"]["anchor_writes"]
    till.run("key", "retire", "k").ok
    assert till.status()["vault"]["anchor_writes"] == before
