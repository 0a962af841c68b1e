"""A kill, a power cut or a failed write at every step of a commit, and of the repair after it."""

import errno
import itertools

import pytest

from support.images import Image, PowerCuts
from support.steps import distinct_numbers, unless_thorough_only_on
from support.stock import (
    copy_database,
    enter,
    has_her_finger,
    is_revoked,
    put_database,
    read_lasting,
    revoke,
    stock,
    unlock,
    vault_error,
)
from support.tpm import both_anchors

pytest_plugins = ["support.steps"]
pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def stepper(agent, make_stepper):
    stepper = make_stepper(agent)
    stock(agent)
    return stepper


def killing(agent):
    return lambda step: agent.process.kill() or errno.EIO


def failing_from(stepper, number, until_then=lambda step: None):
    """As a disk or a TPM that breaks for good. Returns the steps."""
    return stepper.count(lambda reached, step: errno.EIO if reached >= number else until_then(step))


def check_failure(answer, step):
    assert answer.code == ("vault_unavailable" if step.command else "storage_failed"), step


def is_revoked_for_good(agent, earlier):
    """Once the vault shows the change, the database from before it must no longer open."""
    read_lasting(agent).ok
    if not has_her_finger(agent):
        current = copy_database(agent)
        put_database(agent, earlier)
        assert vault_error(agent)["code"] == "vault_stale"
        put_database(agent, current)
    return is_revoked(agent)


@both_anchors
def test_a_kill_at_each_step_of_a_commit(agent, stepper):
    start, outcomes = Image.of(agent), []
    for number in itertools.count(1):
        enter(start.boot(agent), "tess").ok
        earlier = copy_database(agent)
        steps = stepper.at(number, killing(agent))
        answer = revoke(agent)
        stepper.watch()
        agent.kill()
        outcomes.append(is_revoked_for_good(agent.start(), earlier))
        if len(steps) < number:
            break
        assert answer.code == "agent_unreachable"
    answer.ok
    assert sum(step.writes_slot for step in steps) == 2
    assert {"write vault.db-wal", "sync vault.db-wal", "sync vault.db"} < set(map(repr, steps))
    assert outcomes == sorted(outcomes) and not outcomes[0] and outcomes[-1]


@both_anchors
def test_a_power_cut_at_each_step_of_a_commit(agent, stepper):
    earlier = copy_database(agent)
    with PowerCuts(agent) as cuts:
        stepper.watch(cuts.before)
        revoke(agent).ok
        stepper.watch()
        acknowledged = cuts.now()
    outcomes = {
        image: is_revoked_for_good(image.boot(agent), earlier) for image in {*cuts.images, *acknowledged}
    }
    assert set(outcomes.values()) == {False, True}
    assert all(outcomes[image] for image in acknowledged)


@pytest.mark.parametrize("lasts", [False, True], ids=["once", "from then on"])
@both_anchors
def test_a_failure_at_each_step_of_a_commit(agent, stepper, lasts):
    start, outcomes = Image.of(agent), set()
    enter(start.boot(agent), "tess").ok
    whole = stepper.watch()
    revoke(agent).ok
    stepper.watch()
    for number in distinct_numbers(whole) if lasts else range(1, len(whole) + 1):
        enter(start.boot(agent), "tess").ok
        earlier = copy_database(agent)
        steps = failing_from(stepper, number) if lasts else stepper.at(number, lambda step: errno.EIO)
        answer = revoke(agent)
        stepper.watch()
        # The agent goes on without a restart, and what it then shows is what it has on disk.
        revoked = is_revoked_for_good(agent, earlier)
        agent.kill()
        assert has_her_finger(agent.start()) != revoked
        if answer.code:
            check_failure(answer, steps[number - 1])
            outcomes.add(revoked)
        else:
            # A removal goes on without the note for the chip, and SQLite without a sync of the directory.
            failed = repr(steps[number - 1])
            assert revoked and (failed == "sync state" or "chip-erasures" in failed)
    assert outcomes == {False, True}


@both_anchors
def test_no_commit_goes_past_slots_that_are_behind(agent, stepper):
    """It would replace the link, the only way from those slots to the keybag."""
    stepper.watch(lambda step: errno.EIO if step.writes_slot else None)
    assert revoke(agent).code and unlock(agent, "tess").code and unlock(agent, "ana").code
    agent.kill()
    stepper.watch()
    assert is_revoked(agent.start())


def cuts_in_repair(agent, stepper, cuts):
    """Starts the agent. Returns the images up to its last write to a slot, and the steps up to there."""
    cuts.images, cuts.count = {}, 0
    steps = stepper.watch(cuts.before)
    read_lasting(agent.start()).ok
    stepper.watch()
    last = max(number for number, step in enumerate(steps, 1) if step.writes_slot)
    return [image for image, number in cuts.images.items() if number <= last], steps[: last + 1]


@unless_thorough_only_on("file")
def test_the_repair_never_lets_the_slots_get_ahead_of_the_disk(agent, stepper):
    """The agent is killed with a commit in the page cache alone. Then the power fails."""
    with PowerCuts(agent) as cuts:

        def kill_at_the_last_sync(step):
            # The first sync of the log is for its header, if the log was empty.
            is_last = step.call == "sync" and list(map(repr, steps)).count("write vault.db-wal") > 1
            return killing(agent)(step) if is_last else cuts.before(step)

        steps = stepper.watch(kill_at_the_last_sync)
        assert revoke(agent).code == "agent_unreachable"
        agent.kill()
        stepper.watch()
        images, _ = cuts_in_repair(agent, stepper, cuts)
    assert {is_revoked(image.boot(agent)) for image in images} == {False, True}


@pytest.mark.parametrize("slot", [0, 1], ids=["slot A", "slot B"])
@unless_thorough_only_on("tpm")
def test_a_power_cut_or_a_failure_at_each_step_of_repairing_a_destroyed_slot(agent, stepper, slot):
    torn = []
    stepper.watch(lambda step: torn.append(Image.of(agent).torn_at(step)) if step.writes_slot else None)
    revoke(agent).ok
    stepper.watch()
    with PowerCuts(torn[slot].restore(agent)) as cuts:
        images, repair = cuts_in_repair(agent, stepper, cuts)
    for image in images:
        assert is_revoked(image.boot(agent))
    for number in distinct_numbers(repair):
        torn[slot].restore(agent)
        steps = stepper.at(number, lambda step: errno.EIO)
        assert read_lasting(agent.start()).code in (None, "storage_failed", "vault_unavailable")
        stepper.watch()
        assert len(steps) >= number and is_revoked(agent)


def test_a_guess_stays_counted_without_the_log_if_the_power_fails_before_the_new_vault_key(agent, stepper):
    unlock(agent, "ana").ok
    images = []
    stepper.watch(lambda step: images.append(Image.of(agent)) if repr(step) == "write vault.db-wal" else None)
    assert agent.ask("Unlock", name="ana", pin="a wrong guess").code == "wrong_pin"
    stepper.watch()
    # The last moment at which the anchor is as before, and the log shows that the guess was wrong.
    slots = {file for file in images[0].disk if file[0].parent.name == "anchor"}
    last = [image for image in images if slots <= image.disk][-1]
    without_log = frozenset(file for file in last.disk if file[0].name != "vault.db-wal")
    assert last._replace(disk=without_log).boot(agent).misses("ana", "pin") == 1


@unless_thorough_only_on("tpm")
def test_a_pin_is_judged_only_once_its_miss_would_survive_a_power_cut(agent, stepper):
    start = Image.of(agent)
    for number in itertools.count(1):
        enter(start.boot(agent), "tess").ok
        with PowerCuts(agent) as cuts:
            steps = failing_from(stepper, number, until_then=cuts.before)
            answer = agent.ask("Unlock", name="ana", pin="a wrong guess")
            agent.kill()
            stepper.watch()
            images = cuts.now()
        if answer.code == "wrong_pin":
            break
        assert answer.code in ("storage_failed", "vault_unavailable")
    assert sum(step.writes_slot for step in steps[: number - 1]) == 2
    assert {image.boot(agent).misses("ana", "pin") for image in images} == {1}
    # Nor does the disk from before the guess give it back.
    start._replace(tpm=Image.of(agent).tpm).boot(agent)
    assert (vault_error(agent) or {}).get("code") == ("vault_stale" if agent.tpm.process else None)
