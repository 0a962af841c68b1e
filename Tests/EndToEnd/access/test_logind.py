"""Sleep, screen locks and fprintd, as the agent hears of them on a bus of the test's own."""

from support.agent import PINS
from support.preload import Sleeper
from support.readers import ImageReader, ShutReader
from support.system_bus import FPRINTD, LOGIND, MANAGER, wait_until

pytest_plugins = ["support.system_bus"]


def check(agent, name):
    return next((check for check in agent.ask("Doctor").ok["checks"] if check["name"] == name), None)


def test_sleep_waits_until_the_device_is_locked_and_the_reader_closed(make_agent, make_bus):
    agent = make_agent(hardware=ImageReader).set_up()
    agent.hire("ana")
    bus = make_bus(agent).start().start_logind()
    agent.restart().unlock("ana")
    watcher = agent.watch()
    call = agent.begin("verify", "--reason", "Void")
    call.wait_for("touch")

    bus.sleep()
    assert not agent.reader.is_open
    status = agent.status()
    assert (status["state"], status["reader"]["state"]) == ("locked", "absent")
    assert "sleep" in status["reader"]["detail"]
    assert (watcher.wait_for("locked")["reason"], call.finish().code) == ("suspend", "cancelled")

    bus.wake()
    watcher.wait_for("reader", state="absent")
    watcher.wait_for("reader", state="ready")
    assert check(agent, "logind")["state"] == "ok"
    assert agent.run("unlock", fingers=["ana"]).ok["operator"] == "ana"
    assert agent.misses("ana") == 0


def test_only_a_longer_sleep_than_suspend_locks_with_or_without_logind(agent, make_bus):
    sleeper, bus = Sleeper(agent), make_bus(agent).start().start_logind()
    agent.restart(lock={"suspend": "1m", "idle": "never"}).unlock("ana")
    watcher = agent.watch()
    call = agent.begin("verify", "--reason", "Void", "--timeout", "2m")
    call.wait_for("touch")
    bus.sleep()
    sleeper.sleep(50)
    bus.wake()
    assert call.finish(["ana"]).ok["method"] == "finger" and "miss" not in call.kinds

    bus.sleep()
    sleeper.sleep(61)
    bus.wake()
    assert watcher.wait_for("locked")["reason"] == "suspend"

    bus.stop()
    agent.unlock("ana")
    sleeper.sleep(61)
    assert agent.run("verify", "--reason", "Void").code == "locked"
    assert watcher.wait_for("locked")["reason"] == "suspend"


def test_lock_locks_and_unlock_releases_nothing(agent, make_bus):
    bus = make_bus(agent).start().start_logind()
    bus.logind("DBus.Mock.AddSession", "c1", "seat0", "1000", "kiosk", "true")
    agent.restart().unlock("ana")
    agent.run("secret", "put", "token", stdin=b"token").ok
    wait_until(lambda: bus.delays_sleep)
    watcher = agent.watch()
    bus.logind("login1.Session.Lock", path="/session/c1")
    watcher.wait_for("locked")

    call = agent.begin("unlock", "ana")
    call.wait_for("touch")
    bus.logind("login1.Session.Unlock", path="/session/c1")
    # Signals come in order, so the end of this prompt shows that the Unlock before it was passed over.
    bus.logind("login1.Session.Lock", path="/session/c1")
    assert call.finish().code == "cancelled"
    assert agent.run("secret", "get", "token").code == "locked"
    agent.run("unlock", "ana", pin=PINS["ana"]).ok
    assert watcher.wait_for("unlocked")["method"] == "pin"

    # The same signal from another service on the bus is not logind's.
    bus.start_fprintd()
    emit = "org.freedesktop.DBus.Mock.EmitSignal", MANAGER, "PrepareForSleep", "b", "[<true>]"
    bus.call(FPRINTD, "/net/reactivated/Fprint/Manager", *emit)
    bus.stop(FPRINTD)
    wait_until(lambda: not check(agent, "fprintd"))
    assert (agent.status()["state"], bus.delays_sleep) == ("unlocked", 1)


def test_the_bus_and_logind_may_start_late_restart_or_refuse(make_agent, make_bus):
    def trouble(words):
        wait_until(lambda: words in check(agent, "logind")["detail"])
        assert check(agent, "logind")["state"] == "warning"

    agent = make_agent()
    bus, watcher = make_bus(agent), agent.watch()
    trouble("cannot be reached")
    bus.start()
    trouble("not running")
    for lost in [(LOGIND,), ("bus", LOGIND)]:
        bus.start_logind().sleep()
        watcher.wait_for("reader", state="absent")
        bus.stop(*lost)
        watcher.wait_for("reader", state="ready")

    bus.start().start_logind().sleep()
    refusal = "'raise dbus.exceptions.DBusException(\"Access denied\")'"
    bus.logind("DBus.Mock.AddMethod", MANAGER, "Inhibit", "ssss", "h", refusal)
    bus.announce_sleep(False)
    trouble("Access denied")
    watcher.wait_for("reader", state="ready")
    bus.announce_sleep(True)
    watcher.wait_for("reader", state="absent")


def test_a_running_fprintd_is_named_when_the_reader_cannot_be_opened(make_agent, make_bus):
    agent = make_agent(hardware=ShutReader).set_up()
    bus = make_bus(agent).start()
    agent.restart().unlock("tess")
    wait_until(lambda: "not running" in check(agent, "logind")["detail"])
    assert "fprintd" not in str(check(agent, "reader")) and not check(agent, "fprintd")

    bus.start_fprintd()
    wait_until(lambda: "fprintd is running" in agent.status()["reader"]["detail"])
    assert "fprintd is running" in agent.enroll("tess", "left-index", ()).error["message"]
    assert "mask --now fprintd" in check(agent, "reader")["remedy"]
    assert check(agent, "fprintd")["state"] == "warning"

    watcher = agent.watch()
    agent.reader.let_open()
    bus.stop(FPRINTD)
    wait_until(lambda: not check(agent, "fprintd"))
    if agent.status()["reader"]["state"] != "ready":
        watcher.wait_for("reader", state="ready")
    agent.enroll("tess", "left-index", "tess").ok
