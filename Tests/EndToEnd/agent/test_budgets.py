"""An app that is stuck in a loop harms only itself."""

import base64
import errno
import itertools
import socket
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from support.accounts import ANA, PASSWORD, pay, payment, sign_in, token
from support.agent import APPS, PINS
from support.faketime import Clock
from support.stock import OPEN
from support.wire import Wire, message

pytest_plugins = ["support.accounts", "support.steps"]

OTHER_APP = (61011, APPS)
DAY = 86_400


class App(Wire):
    def code(self, method, **parameters):
        """None if the call succeeds."""
        reply = self.call(method, **parameters)
        return reply["parameters"]["code"] if "error" in reply else None

    def until_refused(self, *calls):
        """Goes round the calls, and returns how many succeeded."""
        for count, (method, parameters) in enumerate(itertools.cycle(calls)):
            if code := self.code(method, **parameters):
                assert code == "rate_limited"
                return count


@pytest.fixture
def make_app(app_user):
    with ExitStack() as stack:
        yield lambda agent, user=app_user: stack.enter_context(App(agent, user))


def text(data):
    return base64.b64encode(data).decode()


def entries(agent, *events):
    return agent.run("audit", "show", *(f"--event={event}" for event in events)).ok["entries"]


def check_named(agent, user, budget):
    """In `status`, in `doctor`, and once in the log."""
    (excess,) = agent.status()["over_budget"]
    assert (excess["user"], excess["budget"]) == (user[0], budget)
    (check,) = [check for check in agent.ask("Doctor").ok["checks"] if check["name"] == "budget"]
    assert check["state"] == "warning" and f"Unix user {user[0]} " in check["detail"]
    assert [(each["user"], each["detail"]) for each in entries(agent, "rate_limited")] == [(user[0], budget)]


@contextmanager
def looping(apps, method, parameters=lambda: {}):
    """Each app calls without pause. It yields the count of each outcome, once the loop is well under way."""
    outcomes, stop, running = Counter(), threading.Event(), threading.Event()

    def loop():
        while not stop.is_set():
            for app in apps:
                app.sendall(message(method, **parameters()))
            outcomes.update(app.reply()["parameters"].get("code") for app in apps)
            if outcomes.total() > 20:
                running.set()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        running.wait()
        yield outcomes
    finally:
        stop.set()
        thread.join()


def test_making_and_deleting_keys_cannot_wear_the_tpm_out(make_agent, make_app, app_user):
    agent = make_agent(anchor="tpm").set_up()
    loop = [("CreateKey", {"name": "k", **OPEN}), ("DeleteKey", {"name": "k"})]

    def writes_until_refused():
        before, app = agent.status()["vault"]["anchor_writes"], make_app(agent)
        app.code("CreateKey", name="k", **OPEN)
        app.until_refused(*reversed(loop))
        return agent.status()["vault"]["anchor_writes"] - before

    # Replacing a secret under another rule revokes too, and is quicker.
    app = make_app(agent)
    for number in range(481):
        assert app.code("PutSecret", name="s", data="", exportable=number % 2 == 0, **OPEN) is None
    assert 40 <= writes_until_refused() <= 42
    assert writes_until_refused() == 0
    check_named(agent, app_user, "tpm_writes")
    # What costs the TPM nothing still works.
    assert app.code("PutSecret", name="s", data=text(b"new"), exportable=True, **OPEN) is None
    refusal = app.call("DeleteKey", name="k")["parameters"]
    assert refusal["code"] == "rate_limited" and 0 < refusal["retry_after"] <= 3600
    assert [make_app(agent, OTHER_APP).code(method, **values) for method, values in loop] == [None, None]

    agent.kill()
    clock = Clock(agent)
    assert writes_until_refused() <= 14
    clock.skip(DAY)
    assert "over_budget" not in agent.status()
    assert 46 <= writes_until_refused() <= 50

    # What an item's schedule does is its app's doing too.
    clock.skip(3600)
    app = make_app(agent)
    assert app.code("CreateKey", name="restless", rotate_every="1s", **OPEN) is None
    while "schedule is put off" not in agent.log:
        clock.skip(1)
        app.code("ListKeys", owner="device")
    assert len(entries(agent, "rotated")) <= 2


def test_only_an_earlier_expiry_wears_the_tpm(make_agent, make_app):
    agent = make_agent(anchor="tpm").set_up()
    app = make_app(agent)

    def writes(expires):
        before = agent.status()["vault"]["anchor_writes"]
        assert app.code("PutSecret", name="token", data="", expires=expires, **OPEN) is None
        return agent.status()["vault"]["anchor_writes"] - before

    dates = ["2090-01-01", "2090-01-02", "never", "2090-01-01", "1h", "2h"]
    assert [writes(date) for date in dates] == [0, 0, 0, 2, 2, 0]


def test_wrong_pins_wear_the_tpm_only_within_half_of_their_apps_budget(make_agent, make_app):
    agent = make_agent(anchor="tpm").set_up()
    app = make_app(agent)
    for number in range(248):
        assert app.code("PutSecret", name="s", data="", exportable=number % 2 == 0, **OPEN) is None
    before = agent.status()["vault"]["anchor_writes"]
    for _ in range(8):
        assert app.code("Unlock", name="tess", pin="not-their-pin") == "wrong_pin"
        assert app.code("Unlock", name="tess", pin=PINS["tess"]) is None
    assert agent.status()["vault"]["anchor_writes"] - before in (6, 8)
    assert app.code("DeleteSecret", name="s") is None
    assert "over_budget" not in agent.status()


def test_repeated_uses_are_one_entry_and_no_write(shop, make_stepper, make_app):
    stepper, app = make_stepper(shop), make_app(shop)
    shop.run("unlock", "ana", fingers="ana").ok
    uses = {"GetSecret": {"name": "s"}, "Sign": {"name": "k", "data": text(b"same")}, "GetToken": {}}
    assert app.code("PutSecret", name="s", data=text(b"first"), **OPEN) is None
    assert app.code("CreateKey", name="k", **OPEN) is None

    def use(times):
        assert {app.code(method, **uses[method]) for _ in range(times) for method in uses} == {None}

    use(1)
    steps = stepper.watch()
    use(200)
    assert steps == [] and "over_budget" not in shop.status()

    shop.restart()
    logged = Counter()
    for entry in entries(shop, "release", "sign", "token"):
        if entry["item"] in ("secret:s", "key:k") or entry["event"] == "token":
            logged[entry["event"], entry.get("repeats")] += 1
    assert logged == {(event, times): 1 for event in ("release", "sign", "token") for times in (None, 200)}
    key = shop.scratch_file(shop.run("audit", "key").data)
    shop.run("audit", "verify", "--public-key", key, stdin=shop.run("audit", "export").data).ok


def test_what_is_no_repeat_gets_an_entry(till, make_app, app_user):
    till.configure(lock={"idle": "never"})
    clock = Clock(till)
    till.run("unlock", "ana", fingers="ana").ok
    app = make_app(till)

    def releases(item):
        return [each.get("repeats") for each in entries(till, "release") if each.get("item") == item]

    till.run("secret", "put", "guarded", "--reuse=0").ok
    for value in (b"first", b"second"):
        till.run("secret", "get", "guarded", fingers=["ana"]).ok
        assert app.code("PutSecret", name="s", data=text(value), **OPEN) is None
        assert app.code("GetSecret", name="s") is None
    assert releases("secret:guarded") == releases("secret:s") == [None, None]
    assert [app.code("GetSecret", name="s") for _ in range(5)] == [None] * 5
    clock.skip(3600)
    assert [app.code("GetSecret", name="s") for _ in range(3)] == [None] * 3
    assert releases("secret:s") == [None, None, 6]

    # The count that was still in memory must not bring the name back.
    till.run("erase", "app", app_user[0]).ok
    till.restart()
    assert releases("secret:s") == []


def test_counts_of_repeats_outlast_a_failed_write_and_a_reopening(agent, make_stepper, make_app):
    stepper, preloaded = make_stepper(agent), agent.environment["LD_PRELOAD"]
    clock = Clock(agent)
    agent.environment["LD_PRELOAD"] += f":{preloaded}"
    clock.restart()
    app = make_app(agent)
    assert app.code("PutSecret", name="s", data="", **OPEN) is None
    clock.restart()
    app = make_app(agent)
    assert [app.code("GetSecret", name="s") for _ in range(6)] == [None] * 6
    clock.skip(3600)
    stepper.watch(lambda step: errno.EIO if step.path else None)
    assert app.code("GetSecret", name="s") == "storage_failed"
    stepper.watch()

    # The agent opens the vault again when it finds another file in its place.
    subprocess.run(["cp", "-p", agent.state / "vault.db", agent.state / "copy"], check=True)
    (agent.state / "copy").replace(agent.state / "vault.db")
    # The commit that finds it fails, which is this one unless background work came first.
    assert app.code("GetSecret", name="s") is None or app.code("GetSecret", name="s") is None
    assert entries(agent, "release")[-1]["repeats"] == 6


def test_counts_of_repeats_are_charged_to_their_app(till, make_app):
    clock, app = Clock(till), make_app(till)
    assert app.code("CreateKey", name="k", **OPEN) is None
    signatures = [("Sign", {"name": "k", "data": text(b"%d" % number)}) for number in range(1000)]
    for method, parameters in signatures[:300] * 2:
        assert app.code(method, **parameters) is None

    # Two hours give back 200 of the 301 entries, and the 300 counts are then written.
    clock.skip(7200)
    large = {"name": "s", "data": text(bytes(1 << 20)), **OPEN}
    assert [app.code("PutSecret", **large) for _ in range(54)] == [None] * 54
    assert 4000 - 401 - 54 * 65 - 1 <= app.until_refused(*signatures[300:]) < 110


def test_no_loop_pushes_payments_out_of_the_log_or_stops_them(shop, make_app, app_user):
    app = make_app(shop)
    assert app.code("CreateKey", name="k", **OPEN) is None
    large = {"name": "s", "data": text(bytes(1 << 20)), **OPEN}
    assert [app.code("PutSecret", **large) for _ in range(60)] == [None] * 60
    signatures = [("Sign", {"name": "k", "data": text(b"%d" % number)}) for number in range(200)]
    assert 4000 - 60 * 65 - 1 <= app.until_refused(*signatures) < 110
    for method, parameters in [
        ("PutSecret", large),
        ("RenewSecret", {"name": "s"}),
        ("RotateKey", {"name": "k"}),
        ("GetToken", {"refresh": True}),
        ("Login", {"user": ANA, "password": PASSWORD}),
    ]:
        assert make_app(shop).until_refused((method, parameters)) <= 1, method
    check_named(shop, app_user, "log_entries")
    assert make_app(shop, OTHER_APP).code("CreateKey", name="k", **OPEN) is None
    token(shop, user=app_user)
    assert shop.run(*payment(), fingers=["ana"], user=app_user).ok["outcome"] == "approved"


def test_a_lock_loop_keeps_nobody_out_and_loses_no_lock(agent, make_app, app_user, admin_user):
    clock = Clock(agent)
    app = make_app(agent)
    agent.unlock("tess")
    with looping([app], "Lock") as outcomes:
        for _ in range(12):
            agent.run("unlock", "tess", pin=PINS["tess"], user=admin_user).ok
        agent.run("operator", "unblock", "ana", user=admin_user).ok
        check_named(agent, app_user, "locks")

        # Any other user's lock works at once.
        agent.run("lock", user=OTHER_APP).ok
        assert agent.status()["state"] == "locked"
        agent.run("unlock", "ana", fingers="ana", user=OTHER_APP).ok
    assert outcomes["rate_limited"] and app.code("Lock") == "rate_limited"
    assert agent.status()["state"] == "unlocked"
    clock.skip(10)
    assert agent.status()["state"] == "locked"
    assert [each["user"] for each in entries(agent, "lock")[-3:]] == [app_user[0], OTHER_APP[0], app_user[0]]


def test_a_loop_of_wrong_pins_ends_and_others_pins_still_work(agent, make_app, app_user, admin_user):
    clock = Clock(agent)
    agent.unlock("tess")
    names = [f"clerk{number}" for number in range(11)]
    for name in names:
        agent.ask("AddOperator", name=name, new_pin="their-pin").ok
    app = make_app(agent)
    codes = [app.code("Unlock", name=name, pin="not-their-pin") for name in names for _ in range(3)]
    assert codes == ["wrong_pin"] * 31 + ["rate_limited"] * 2
    assert agent.misses(names[-1], "pin") == 1
    check_named(agent, app_user, "wrong_pins")
    agent.run("unlock", "tess", pin=PINS["tess"], user=admin_user).ok
    agent.run("unlock", "ana", fingers="ana", user=app_user).ok

    # At the app itself, a PIN works that was not missed, was unblocked, or was last missed five minutes ago.
    assert app.code("Unlock", name="tess", pin=PINS["tess"]) is None
    refusal = app.call("Unlock", name=names[-1], pin="their-pin")["parameters"]
    assert refusal["code"] == "rate_limited" and 0 < refusal["retry_after"] <= 300
    agent.run("operator", "unblock", names[0], user=admin_user).ok
    assert app.code("Unlock", name=names[0], pin="their-pin") is None
    clock.skip(300)
    assert app.code("Unlock", name=names[1], pin="their-pin") is None


def test_an_app_cannot_keep_cancelling_prompts_or_keep_the_reader_to_itself(till, make_app, app_user):
    app, codes = make_app(till), []
    for _ in range(11):
        asker = make_app(till, OTHER_APP)
        asker.sendall(message("Verify", more=True, reason="Open the drawer", use_pin=True))
        prompt = asker.reply()["parameters"]["id"]
        codes.append(app.code("CancelPrompt", id=prompt))
    assert codes == [None] * 10 + ["rate_limited"]
    check_named(till, app_user, "cancels")

    # The other app has by now asked ten times in vain, so its prompt gives way.
    till.run("verify", "--reason", "Refund", fingers=["ana"], user=app_user).ok
    assert asker.reply()["parameters"]["code"] == "cancelled"


def test_the_first_to_stand_by_pays_for_cancelling_the_standby_of_others(till, make_app):
    app, codes = make_app(till), []
    for _ in range(11):
        for asker in (make_app(till), make_app(till, OTHER_APP)):
            asker.sendall(message("Unlock", more=True, standby=True))
            prompt = asker.reply()["parameters"]["id"]
        codes.append(app.code("CancelPrompt", id=prompt))
    assert codes == [None] * 10 + ["rate_limited"]


def test_a_loop_does_not_use_up_the_devices_requests_at_the_backend(connect, own_backend, make_app, app_user):
    shop = connect(own_backend)
    sign_in(shop).ok
    assert make_app(shop).until_refused(("ListDevices", {})) >= 1000
    check_named(shop, app_user, "backend_calls")
    assert shop.run(*payment(), fingers=["ana"], user=app_user).ok["outcome"] == "approved"


def test_a_loop_of_payments_that_nobody_approves_leaves_the_account_to_others(shop, make_app, app_user):
    sale = {"id": "stuck", "amount": "1.00", "currency": "NGN", "payee": "08012345678", "timeout": 0.001}
    app, codes = make_app(shop), Counter()
    while not codes["rate_limited"]:
        codes[app.code("Approve", **sale)] += 1
        assert codes.total() < 300, codes
    assert codes["timed_out"] >= 200
    check_named(shop, app_user, "payment_tries")
    assert app.code("Authorize", **sale) in ("rate_limited", "timed_out")
    assert shop.run(*payment(), fingers=["ana"], user=OTHER_APP).ok["outcome"] == "approved"


def test_unread_events_are_limited_for_all_of_a_users_connections_together(till, make_app):
    app, deaf, others = make_app(till), make_app(till), make_app(till, OTHER_APP)
    assert app.code("PutSecret", name="large", data=text(bytes(1 << 20)), **OPEN) is None
    unread = [make_app(till) for _ in range(15)]
    for wire in unread:
        wire.sendall(message("GetSecret", name="large"))
        assert wire.recv(1, socket.MSG_PEEK)
    for watcher in (deaf, others):
        watcher.sendall(message("Watch", more=True))
        assert watcher.reply()["parameters"]["event"] == "watching"
    for _ in range(200):
        assert app.code("Verify", reason="日" * 512, use_pin=True, timeout=0.001) == "timed_out"

    def count_events(watcher):
        return sum(1 for _ in itertools.islice(iter(watcher.reply, None), 400))

    assert count_events(deaf) < 400 == count_events(others)


def test_a_flood_of_writes_does_not_get_between_the_steps_of_a_payment(shop, make_app):
    numbers = itertools.count()
    apps = [make_app(shop) for _ in range(16)]
    assert apps[0].code("CreateKey", name="k", **OPEN) is None
    with looping(apps, "Sign", lambda: {"name": "k", "data": text(b"%d" % next(numbers))}) as outcomes:
        pay(shop).ok
    assert set(outcomes) == {None}
    events = [entry["event"] for entry in entries(shop)]
    signed = events.index("approval")
    proved = signed - events[signed::-1].index("proof")
    # Without the queue, all 16 connections would have a turn after each step.
    assert events[proved : events.index("settled")].count("sign") < 8
