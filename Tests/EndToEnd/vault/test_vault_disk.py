"""A full disk and a read-only one: a small tmpfs where it can be mounted, and failed calls everywhere."""

import errno
import os

import pytest

from support.disk import RESERVE
from support.stock import OPEN, enter, is_revoked, read_lasting, stock, unlock
from support.tpm import both_anchors

pytest_plugins = ["support.disk", "support.steps"]
pytestmark = both_anchors


@pytest.fixture
def cramped(disk, make_agent):
    agent = make_agent(agent={"state_dir": disk.path / "state"}).set_up()
    agent.hire("ana")
    stock(agent)
    return agent


def guess(agent):
    return agent.ask("Unlock", name="ana", pin="a wrong guess")


def check_diagnosis(agent):
    agent.run("lock").ok
    assert agent.status()["state"] == "locked"
    doctor = agent.ask("Doctor").ok
    checks = {check["name"]: check for check in doctor["checks"]}
    assert not doctor["healthy"] and checks["disk"]["state"] == "failed" and checks["disk"]["remedy"]
    assert checks["sign"]["state"] == "ok"


def check_nobody_is_judged(agent):
    for answer in (guess(agent), unlock(agent, "ana"), agent.run("unlock", "ana"), read_lasting(agent)):
        assert answer.code == "storage_failed", answer
    assert agent.status()["vault"]["error"]["code"] == "storage_failed"
    check_diagnosis(agent)


def test_on_a_full_disk_the_reserve_lets_people_in_and_counts_their_misses(cramped, disk):
    reserve = disk.path / "state" / "reserve"
    assert reserve.stat().st_blocks * 512 == RESERVE
    disk.fill()
    assert cramped.ask("PutSecret", name="large", data=bytes(50_000), **OPEN).code == "storage_failed"
    assert reserve.stat().st_size == RESERVE
    while reserve.stat().st_size == RESERVE:
        read_lasting(cramped).ok
    disk.fill()
    assert cramped.ask("PutSecret", name="small", data=b"x", **OPEN).code == "storage_failed"
    assert guess(cramped).code == "wrong_pin"
    cramped.kill()
    assert cramped.start().misses("ana", "pin") == 1
    assert cramped.run("unlock", "ana", fingers=["stranger", "ana"]).kinds.count("miss") == 1
    check_diagnosis(cramped)

    disk.empty()
    read_lasting(cramped).ok
    assert reserve.stat().st_size == RESERVE
    assert not is_revoked(cramped)


def test_apps_get_half_of_the_reserve_and_with_all_of_it_gone_a_guess_is_counted_or_refused(cramped, disk):
    reserve = disk.path / "state" / "reserve"
    while (answer := disk.fill() or read_lasting(cramped)).code is None:
        pass
    assert (answer.code, reserve.stat().st_size) == ("storage_failed", RESERVE // 2)
    while reserve.stat().st_size == RESERVE // 2:
        disk.fill()
        enter(cramped, "tess").ok
    assert read_lasting(cramped).code == "storage_failed"

    os.truncate(reserve, 0)
    disk.fill()
    codes = [guess(cramped).code for _ in range(2)]
    assert set(codes) <= {"wrong_pin", "storage_failed"}
    check_diagnosis(cramped)
    cramped.kill()
    assert cramped.start().misses("ana", "pin") == codes.count("wrong_pin")
    while (answer := disk.fill() or enter(cramped, "tess")).code is None:
        cramped.run("lock").ok
    assert (answer.code, cramped.status()["state"]) == ("storage_failed", "locked")
    disk.empty()
    assert not is_revoked(cramped)


def test_started_on_a_read_only_disk_it_judges_nobody_until_the_disk_is_writable(cramped, disk):
    cramped.stop()
    disk.remount("ro")
    check_nobody_is_judged(cramped.start())
    disk.remount("rw")
    assert cramped.misses("ana", "pin") == 0
    assert not is_revoked(cramped)


@pytest.mark.parametrize("cause", [errno.EROFS, errno.ENOSPC], ids=errno.errorcode.get)
def test_when_every_write_fails_nobody_is_judged(agent, make_stepper, cause):
    stepper = make_stepper(agent)
    stock(agent)
    stepper.watch(lambda step: cause if step.path else None)
    check_nobody_is_judged(agent)
    stepper.watch()
    assert agent.misses("ana", "pin") == 0
    assert not is_revoked(agent)


@pytest.mark.parametrize("cause", [errno.ENOSPC, errno.EDQUOT], ids=errno.errorcode.get)
def test_the_reserve_is_drawn_on_wherever_the_lack_of_room_shows(agent, make_stepper, cause):
    """Some file systems report it only at the sync, or need room even to overwrite a slot."""
    stepper = make_stepper(agent)
    stock(agent)
    reserve = agent.state / "reserve"
    for place, role in (
        ("write vault.db", "manager"),
        ("sync vault.db-wal", "operator"),
        ("write slot-a", "manager"),
    ):
        read_lasting(agent).ok
        stepper.watch(
            lambda step, place=place: (
                cause if repr(step) == place and reserve.stat().st_size == RESERVE else None
            )
        )
        agent.ask("SetRole", name="ana", role=role).ok


def test_an_unblock_that_cannot_be_stored_lifts_nothing(agent, make_stepper):
    stepper = make_stepper(agent)
    for _ in range(2):
        assert agent.run("unlock", "ana", pin="wrong-pin").code == "wrong_pin"
    agent.unlock("tess")
    stepper.watch(lambda step: errno.EROFS if step.path else None)
    assert agent.run("operator", "unblock", "ana").code == "storage_failed"
    stepper.watch()
    assert agent.misses("ana", "pin") == 2
    agent.run("operator", "unblock", "ana").ok
    assert agent.misses("ana", "pin") == 0 == agent.restart().misses("ana", "pin")
