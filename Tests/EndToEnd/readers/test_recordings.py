"""The built agent on libfprint's real drivers, with recordings of real readers in place of the hardware.

The drivers that this machine's libfprint lacks are skipped. scripts/check-drivers runs them on Debian 13.
"""

import re
from pathlib import Path

import pytest

from support.agent import PINS
from support.readers import NoReader
from support.recordings import MODELS, RecordedReader, h
from support.system_bus import FPRINTD, wait_until

pytest_plugins = ["support.system_bus"]

# The first version of libfprint with each of the newer drivers.
NEWER = {"egismoc": (1, 94, 7), "focaltech_moc": (1, 94, 7), "realtek": (1, 94, 7)}
CAPACITY = {"egismoc": 10, "elanmoc": 10, "focaltech_moc": 10, "fpcmoc": 10, "goodixmoc": 20}
IMAGE_DRIVERS = {"uru4000", "upektc_img"}


def library_version():
    library = next(Path("/usr/lib").glob("*/libfprint-2.so.2")).read_bytes()
    return tuple(map(int, re.search(rb"libfprint version (\d+)\.(\d+)\.(\d+)", library).groups()))


@pytest.fixture
def plug_in(make_agent):
    """Gives an agent in the technician's session, in which ana has no finger yet."""
    readers = []

    def plug(driver):
        if library_version() < NEWER.get(driver, ()):
            pytest.skip("this libfprint has no such driver")
        agent = make_agent(hardware=NoReader, reader={"allow_virtual": "no"}).set_up()
        agent.hire("ana", finger=False)
        readers.append((agent, RecordedReader(agent, driver)))
        agent.restart().unlock("tess")
        return agent

    yield plug
    for agent, reader in readers:
        agent.stop()
        reader.close()


def survives_a_cancel(driver):
    """The others damage their own memory then, and crash by chance at any later step."""
    return driver != "realtek" and (driver != "fpcmoc" or library_version() >= (1, 94, 6))


def stale(agent):
    return [finger["reason"] for finger in agent.status("ana")["enrollment"].get("needs_enrollment", [])]


def enroll(agent, *flags):
    call = agent.begin("enroll", "ana", "right-index", "--consent", *flags)
    if agent.reader.model.driver in IMAGE_DRIVERS:
        return call.finish("ana")
    # A chip does not report each touch that it takes.
    call.wait_for("touch")
    agent.reader.keep_touching()
    call.ignore_touches()
    agent.reader.lift()
    return call


def armed_prompt(agent, *command):
    call = agent.begin(*command)
    call.wait_for("touch")
    agent.reader.wait_until_armed()
    return call


def cancel_prompt(agent):
    call = armed_prompt(agent, "unlock", "ana")
    agent.run("prompt", "cancel", call.events[0]["id"]).ok
    assert call.ignore_touches().code == "cancelled"


@pytest.mark.parametrize("driver", MODELS)
def test_enroll_unlock_a_resting_finger_a_cancel_and_a_fault(plug_in, driver):
    agent = plug_in(driver)
    reader = agent.status()["reader"]
    assert reader["state"] == "ready", agent.log
    assert (reader["state"], reader["driver"], reader["simulated"]) == ("ready", driver, False)
    assert reader["match_on_chip"] == (driver not in IMAGE_DRIVERS)
    assert reader.get("capacity") == CAPACITY.get(driver)
    assert reader["search_limit"] == (10_000 if driver in IMAGE_DRIVERS else CAPACITY.get(driver, 50))
    enroll(agent).ok
    assert agent.run("unlock", "ana", fingers=["ana"]).ok["method"] == "finger"

    # The finger that unlocks stays down, and must not answer the next request.
    call = armed_prompt(agent, "unlock", "ana")
    agent.reader.rest()
    assert call.finish().ok["method"] == "finger"
    check_that_the_resting_finger_does_not_pay(agent)

    if survives_a_cancel(driver):
        cancel_prompt(agent)

    call = armed_prompt(agent, "unlock", "ana")
    agent.reader.fall_silent()
    assert call.wait_for("reader")["state"] == "failed"
    assert call.finish(["ana"]).ok["method"] == "finger" and "miss" not in call.kinds
    if not survives_a_cancel(driver):
        cancel_prompt(agent)
    assert agent.misses("ana") == 0


def check_that_the_resting_finger_does_not_pay(agent):
    call = agent.begin("verify", "--reason", "Pay", "--proof", "finger")
    call.wait_for("retry", reason="remove_finger")
    assert "touch" not in call.kinds
    agent.reader.lift()
    assert call.finish(["ana"]).ok["method"] == "finger"


@pytest.mark.parametrize("driver", ["fpcmoc", "goodixmoc"])
def test_a_touch_that_a_chip_had_not_reported_when_standby_ended_answers_nothing_else(plug_in, driver):
    if not survives_a_cancel(driver):
        pytest.skip("this libfprint's driver may crash after a cancel")
    agent = plug_in(driver)
    enroll(agent).ok
    agent.run("unlock", "ana", pin=PINS["ana"]).ok
    call = armed_prompt(agent, "unlock", "--standby")
    agent.run("prompt", "cancel", call.events[0]["id"]).ok
    assert call.ignore_touches().code == "cancelled"
    # A listing takes its turn after the scan has ended, so the scan gets no word of the finger.
    agent.ask("Doctor").ok
    agent.reader.rest()
    check_that_the_resting_finger_does_not_pay(agent)


def test_a_fault_between_the_verdict_and_the_lift_is_no_lift(plug_in):
    agent = plug_in("uru4000")
    enroll(agent).ok
    call, watcher = armed_prompt(agent, "unlock", "ana"), agent.watch()
    agent.reader.rest()
    assert call.finish().ok["method"] == "finger"
    agent.reader.fall_silent()
    watcher.wait_for("reader", state="failed")
    watcher.wait_for("reader", state="ready")
    check_that_the_resting_finger_does_not_pay(agent)


@pytest.mark.parametrize(
    ("driver", "activating", "disarming"),
    [("uru4000", "c0040700", "40044e0070"), ("upektc_img", "400c000100", "4369616f070101")],
)
def test_a_cancel_while_an_image_reader_activates_disarms_it(plug_in, driver, activating, disarming):
    agent = plug_in(driver)
    heard = len(agent.reader.heard)
    with agent.reader.paused():
        call = agent.begin("enroll", "ana", "right-index", "--consent")
        agent.reader.wait_until_told(lambda name: name.hex().startswith(activating), after=heard)
        agent.run("prompt", "cancel", call.wait_for("prompt")["id"]).ok
        assert call.finish().code == "cancelled"
    agent.reader.wait_until_told(lambda name: name.hex().startswith(disarming), after=heard)


@pytest.mark.parametrize(("driver", "mended_in"), [("fpcmoc", (1, 94, 6)), ("realtek", None)])
def test_the_agent_outlives_a_driver_that_frees_an_error_twice_at_each_cancel(plug_in, driver, mended_in):
    agent = plug_in(driver)
    if mended_in and library_version() >= mended_in:
        assert "driver" not in agent.checks()
        return
    assert ("1.94.6" if mended_in else "No version") in agent.checks()["driver"]["remedy"]
    # Without caches of freed blocks, the crash comes every time and not only by chance.
    uncached = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"
    agent.environment |= {"G_SLICE": "always-malloc", "GLIBC_TUNABLES": uncached}
    agent.restart().unlock("tess")
    enroll(agent).ok
    first, cancels = agent.reader.processes, 0
    while agent.reader.processes == first and cancels < 30:
        cancel_prompt(agent)
        cancels += 1
    assert agent.reader.processes > first
    assert agent.status()["operator"] == "tess"
    assert agent.run("unlock", "ana", fingers=["ana"]).ok["method"] == "finger"
    assert agent.misses("ana") == 0


def test_the_agent_outlives_goodixmoc_closing_a_silent_reader_and_sees_that_it_cleared_the_chip(plug_in):
    agent = plug_in("goodixmoc")
    enroll(agent).ok
    call, first = armed_prompt(agent, "unlock", "ana"), agent.reader.processes
    agent.reader.holds_finger = False
    agent.reader.fall_silent()
    call.wait_for("reader", state="failed")
    while "no longer holds" not in call.wait_for("fault")["message"]:
        pass
    assert call.kinds.count("touch") == 1
    agent.run("prompt", "pin", call.events[0]["id"], "ana", pin=PINS["ana"]).ok
    assert call.finish().ok["method"] == "pin" and agent.misses("ana") == 0
    assert stale(agent) == ["lost"]
    if library_version() < (1, 94, 10):
        assert agent.reader.processes == first + 1 and "1.94.10" in agent.checks()["driver"]["remedy"]


def test_a_finger_that_a_chip_without_a_list_has_lost_is_named_and_can_be_enrolled_again(plug_in):
    agent = plug_in("synaptics")
    enroll(agent).ok
    # A verify is answered with "no such record".
    agent.reader.overrides[h("a765")] = [(0x81, h("0000fe01670201f8"))]
    call = agent.begin("unlock", "ana")
    assert "Enroll it again" in call.wait_for("fault")["message"]
    agent.run("prompt", "cancel", call.events[0]["id"]).ok
    assert call.finish().code == "cancelled"
    assert stale(agent) == ["lost"] and "ana" in agent.checks()["fingers"]["detail"]

    enroll(agent, "--reset").ok
    agent.reader.overrides.clear()
    assert stale(agent) == [] and agent.misses("ana") == 0
    assert agent.run("unlock", "ana", fingers=["ana"]).ok["method"] == "finger"


@pytest.mark.parametrize("driver", ["fpcmoc", "goodixmoc", "synaptics", "uru4000"])
def test_a_reader_that_may_not_be_opened_is_named_with_the_cause(plug_in, driver):
    agent = plug_in(driver)
    agent.reader.is_permitted = False
    reader = agent.restart().status()["reader"]
    assert reader["state"] == "failed" and "cannot be opened" in reader["detail"]
    assert "Access denied" in reader["detail"] and agent.checks()["reader"]["state"] == "failed"
    watcher = agent.watch()
    agent.reader.is_permitted = True
    watcher.wait_for("reader", state="ready")


def test_on_realtek_an_empty_chip_and_a_missing_record_are_no_faults(plug_in):
    agent = plug_in("realtek")
    assert agent.checks()["chip"]["state"] == "ok"
    enroll(agent).ok
    agent.reader.holds_finger = False
    agent.run("operator", "remove", "ana").ok
    reader = agent.status()["reader"]
    assert reader["state"] == "ready" and "pending_erasures" not in reader
    assert "Faults in a row" not in agent.log


def test_a_prompt_outlasts_the_minute_after_which_egismoc_gives_up(plug_in):
    agent = plug_in("egismoc")
    enroll(agent).ok
    call = armed_prompt(agent, "unlock", "ana")
    agent.reader.time_out_once()
    assert call.finish(["ana"]).ok["method"] == "finger"
    assert not {"reader", "fault", "miss"} & set(call.kinds)


def test_fprintd_is_named_for_a_reader_that_cannot_even_be_probed(plug_in, make_bus):
    agent = plug_in("fpcmoc")
    bus = make_bus(agent).start()
    bus.start_fprintd()
    agent.reader.is_permitted = False
    watcher = agent.restart().watch()
    wait_until(lambda: "fprintd is running" in agent.status()["reader"]["detail"])
    agent.reader.is_permitted = True
    bus.stop(FPRINTD)
    watcher.wait_for("reader", state="ready")
